"""An update beside a full fit, in time and in quality.

The last rows are the latest taggings and, as listens have no time, a random share of those.
"""

from collections import defaultdict
from functools import partial

import numpy as np
import polars as pl

import taglore
from benchmarks.common import LASTFM, SEEDS, header, row, timed
from taglore.data.folksonomy import unwrap, wrap
from taglore.data.lineage import Lineage
from taglore.evaluation.comparing import _exams
from taglore.evaluation.exams import Splits
from taglore.evaluation.marking import mark
from taglore.training.means import Means

LAST = 0.05
NIGHTS, EACH_NIGHT = 20, 0.015


def run(sets, name=LASTFM):
    data = taglore.read(sets / name)
    speed(data)
    print()
    quality(data)


def speed(data):
    demo = taglore.demo_data()
    taglore.fit(part(demo, 0, 1 - LAST)).update(demo)  # compiles the kernels
    before = taglore.fit(part(data, 0, 1 - LAST))
    full, _ = timed(taglore.fit, data)
    header("work", "seconds", "of a full fit")
    row("full fit", f"{full:.1f}", "")
    for mode, given in ("add", part(data, 1 - LAST, 1)), ("replace", data):
        seconds, _ = timed(before.update, given, mode=mode)
        row(f"update, {mode}", f"{seconds:.1f}", f"{seconds / full:.2f}")


def quality(data):
    runs = defaultdict(list)
    for seed in SEEDS:
        for question, scores in _scores(data, seed):
            runs[question].append(scores)
    header("nDCG@10", "full fit", "another seed", "one update", f"{NIGHTS} updates")
    for question, scores in runs.items():
        full, *others = np.transpose(scores)
        changes = (100 * (other / full - 1) for other in others)
        spreads = (f"{c.mean():+.1f}% ({c.min():+.1f} to {c.max():+.1f})" for c in changes)
        row(question, f"{full.mean():.3f}", *spreads)


def _scores(data, seed):
    """Each question's nDCG@10 for a full fit, another, one update, and the nightly updates."""
    exams = _exams(unwrap(data), None, Splits(unwrap(data), by_time=False, seed=seed))
    for train in dict.fromkeys(exam.train for exam in exams):
        own = [exam for exam in exams if exam.train is train]
        fit = partial(taglore.fit, jobs=[exam.job for exam in own], seed=seed)
        rows = wrap(train.data)
        nightly = fit(part(rows, 0, 1 - NIGHTS * EACH_NIGHT))
        for left in range(NIGHTS - 1, 0, -1):
            nightly = nightly.update(part(rows, 0, 1 - left * EACH_NIGHT))
        rivals = [fit(rows)._learned, fit(rows, seed=seed + 1)._learned]
        for old in fit(part(rows, 0, 1 - LAST)), nightly:
            # Not through `update`, so that the exam's codes still hold.
            lineage = Lineage(unwrap(old.data), train.data)
            rivals.append(old._learned.updated(lineage, Means(), refit=False))
        for exam in own:
            methods = (partial(exam.scores, rival.jobs[exam.job]) for rival in rivals)
            yield exam.name, [dict(mark(exam, m, 10, None))["nDCG@10"].score for m in methods]


def part(data, start, end):
    """The rows between two shares of the way through, with the descriptions of their items."""
    tables = []
    for table in data.taggings, data.interactions:
        table = table[np.random.default_rng(0).permutation(len(table))]
        table = table.sort("time", maintain_order=True) if "time" in table else table
        tables.append(table[int(start * len(table)) : int(end * len(table))])
    used = pl.concat([table["item"] for table in tables]).implode()
    return taglore.Folksonomy(*tables, data.items.filter(pl.col("item").is_in(used)))
