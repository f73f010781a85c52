"""The quality of an updated model, beside that of a full fit of the same rows.

The last rows are the latest taggings and, as listens have no time, a random share of those.
"""

import numpy as np
import polars as pl

import taglore
from benchmarks.common import LASTFM
from benchmarks.store import DEFAULT, result
from taglore.comparison import holdouts_for
from taglore.data.catalog import Catalog
from taglore.data.folksonomy import unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.evaluation.holdouts import Splits
from taglore.evaluation.metrics import measured
from taglore.lore import trained_of
from taglore.runtime.runtime import Runtime
from taglore.tasks import task_named

LAST = 0.05
NIGHTS, EACH_NIGHT = 20, 0.015


def run(options):
    data = unwrap(options.read(LASTFM))
    for seed in options.seeds() if options.default else ():
        holdouts = holdouts_for(Catalog(data), None, Splits(data, seed))
        for train in dict.fromkeys(holdout.train for holdout in holdouts):
            own = {holdout: task for holdout, task in holdouts.items() if holdout.train is train}
            models = dict(_models(options, train.data, list(own.values()), seed))
            for holdout, task in own.items():
                (label,) = (v.label for v in task_named(task).variants if v.id == holdout.variant)
                scores = {name: _ndcg(holdout, one.tasks[task]) for name, one in models.items()}
                full = scores.pop("full fit")
                changes = {f"{name}, %": 100 * (score / full - 1) for name, score in scores.items()}
                measures = {"full fit": full, "one update": scores["one update"]} | changes
                yield result(DEFAULT, measures, case=label, run=seed)


def _models(options, train, jobs, seed):
    rows = wrap(train)

    def updated(old):
        """Not through `update`, so that the holdout's codes still hold."""
        lineage = Lineage(unwrap(old.data), train)
        return trained_of(old).updated(lineage, Runtime(options.threads), refit=False)

    yield "full fit", trained_of(options.fit(rows, jobs, seed))
    yield "one update", updated(options.fit(part(rows, 0, 1 - LAST), jobs, seed))
    if not options.quick:
        yield "another seed", trained_of(options.fit(rows, jobs, seed + 1))
        model = options.fit(part(rows, 0, 1 - NIGHTS * EACH_NIGHT), jobs, seed)
        for left in range(NIGHTS - 1, 0, -1):
            model = model.update(part(rows, 0, 1 - left * EACH_NIGHT), threads=options.threads)
        yield "twenty updates", updated(model)


def _ndcg(holdout, task):
    return dict(measured(holdout, task, 10, None))["nDCG@10"].score


def part(data, start, end):
    """The rows between two shares of the way through, with the descriptions of their items."""
    tables = []
    for table in data.taggings, data.interactions:
        table = table[np.random.default_rng(0).permutation(len(table))]
        table = table.sort("time", maintain_order=True) if "time" in table else table
        tables.append(table[int(start * len(table)) : int(end * len(table))])
    used = pl.concat([table["item"] for table in tables]).implode()
    return taglore.Folksonomy(*tables, data.items.filter(pl.col("item").is_in(used)))
