"""The quality of an updated model, beside that of a full fit of the same rows.

The last rows are the latest taggings and, as listens have no time, a random share of those.
"""

from functools import partial

import numpy as np
import polars as pl

import taglore
from benchmarks.common import LASTFM
from benchmarks.store import DEFAULT, result
from taglore.data.folksonomy import unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.evaluation.comparing import _exams
from taglore.evaluation.exams import Splits
from taglore.evaluation.marking import mark
from taglore.runtime.runtime import Runtime

LAST = 0.05
NIGHTS, EACH_NIGHT = 20, 0.015


def run(options):
    data = unwrap(options.read(LASTFM))
    for seed in options.seeds() if options.default else ():
        exams = _exams(data, None, Splits(data, by_time=False, seed=seed))
        for train in dict.fromkeys(exam.train for exam in exams):
            own = [exam for exam in exams if exam.train is train]
            models = dict(_models(options, train.data, [exam.job for exam in own], seed))
            for exam in own:
                scores = {name: _ndcg(exam, model) for name, model in models.items()}
                full = scores.pop("full fit")
                changes = {f"{name}, %": 100 * (score / full - 1) for name, score in scores.items()}
                measures = {"full fit": full, "one update": scores["one update"]} | changes
                yield result(DEFAULT, measures, case=exam.name, run=seed)


def _models(options, train, jobs, seed):
    rows = wrap(train)

    def updated(old):
        """Not through `update`, so that the questions' codes still hold."""
        lineage = Lineage(unwrap(old.data), train)
        return old._learned.updated(lineage, Means(options.threads), refit=False)

    yield "full fit", options.fit(rows, jobs, seed)._learned
    yield "one update", updated(options.fit(part(rows, 0, 1 - LAST), jobs, seed))
    if not options.quick:
        yield "another seed", options.fit(rows, jobs, seed + 1)._learned
        model = options.fit(part(rows, 0, 1 - NIGHTS * EACH_NIGHT), jobs, seed)
        for left in range(NIGHTS - 1, 0, -1):
            model = model.update(part(rows, 0, 1 - left * EACH_NIGHT), threads=options.threads)
        yield "twenty updates", updated(model)


def _ndcg(exam, model):
    return dict(mark(exam, partial(exam.scores, model.jobs[exam.job]), 10, None))["nDCG@10"].score


def part(data, start, end):
    """The rows between two shares of the way through, with the descriptions of their items."""
    tables = []
    for table in data.taggings, data.interactions:
        table = table[np.random.default_rng(0).permutation(len(table))]
        table = table.sort("time", maintain_order=True) if "time" in table else table
        tables.append(table[int(start * len(table)) : int(end * len(table))])
    used = pl.concat([table["item"] for table in tables]).implode()
    return taglore.Folksonomy(*tables, data.items.filter(pl.col("item").is_in(used)))
