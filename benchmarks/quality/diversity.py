"""What `diversity` costs in accuracy, and gains in variety."""

import numpy as np
import polars as pl
from sklearn.preprocessing import normalize

from benchmarks.quality import next_items
from benchmarks.quality.liking import NDCG
from benchmarks.quality.listeners import positions
from benchmarks.store import DEFAULT, result

LEVELS = (0, 0.3, 0.5, 0.7)


def run(options):
    for data, tasks in next_items.futures(options):
        task = next(iter(tasks.values()))
        lore = options.fit(task.data(), "recommend")
        # Likeness by all the users, held-out rows and all.
        everything = pl.concat([task.train["user", "item"], task.future["user", "item"]]).unique()
        audience = normalize(task.matrix(everything).T.tocsr())
        for level in LEVELS:
            answer = task.answer(lore, diversity=level)
            lists = positions(answer["item"], task.items).reshape(-1, 10)
            likeness = [((audience[one] @ audience[one].T).sum() - 10) / 90 for one in lists]
            figures = {
                NDCG: task.of_answer(answer),
                "items shown": answer["item"].n_unique(),
                "likeness": np.mean(likeness),
            }
            yield result(DEFAULT, figures, data=data, case=str(level))
