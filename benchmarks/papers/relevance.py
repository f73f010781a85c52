"""The scoring paper's section 6.2 on MovieLens, with the genome's survey in place of its scores."""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import MOVIELENS
from benchmarks.papers.false_tags import methods
from benchmarks.quality.audit import Task
from benchmarks.quality.judged_tags import CELL, survey
from benchmarks.store import result

N_TRUE, N_FALSE = 3, (1, 3, 10)


def run(options):
    ratings = options.read(MOVIELENS).interactions.filter(pl.col("rating") > 3.5)
    likes = ratings.filter(pl.len().over("item") >= 10)["user", "item"]
    judged = survey(options).join(likes, "item", how="semi")
    true = _leading(judged.filter("is_right").sort("mean", descending=True, maintain_order=True))
    clean = taglore.Folksonomy(true, likes.join(true, "item", how="semi"))
    tasks = {f"{n} planted": Task(clean, N_TRUE, n, seed=0) for n in N_FALSE}
    false = _leading(judged.filter(~pl.col("is_right")).sort("mean", maintain_order=True))
    true, false = true.join(false, "item", how="semi"), false.join(true, "item", how="semi")
    clean = taglore.Folksonomy(true, likes.join(true, "item", how="semi"))
    mixed = taglore.Folksonomy(pl.concat([true, false]), clean.interactions)
    tasks[f"{N_TRUE} judged false"] = Task(clean, N_TRUE, 0, seed=0, data=mixed)
    for case, task in tasks.items():
        for (name, *_), scores in methods(task).items():
            figures = {"HR": task.measures(np.asarray(scores))[0], "films": len(task.items)}
            yield result(name, figures, case=case)


def _leading(cells):
    enough = cells.filter(pl.len().over("item") >= N_TRUE)
    return enough.group_by("item", maintain_order=True).head(N_TRUE)[CELL]
