"""HDP beside tomotopy's: nanoseconds a token a sweep, and likelihood of a held-out tenth.

Both start from 100 topics with η fixed. Ours is capped at the number that tomotopy ends with, so
that the likelihoods compare. Our time is the whole of `fit`; tomotopy's is its sweeps alone.
"""

from collections import defaultdict
from statistics import median

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import taglore
from benchmarks import peers
from benchmarks.common import ETA, LASTFM, header, row, timed
from taglore.models import HDP

SWEEPS, START = 500, 100
REPEATS = 3
_CONCENTRATIONS = (0.5, 1, 2, 4, 8, 16)


def run(sets):
    taggings = taglore.read(sets / LASTFM).taggings
    coded = taggings.select(pl.col("item", "tag").rank("dense") - 1).sample(
        fraction=1, shuffle=True, seed=0
    )
    held_out, train = coded[: len(coded) // 10], coded[len(coded) // 10 :]
    held_out = held_out.filter(pl.col(c).is_in(train[c].implode()) for c in ("item", "tag"))
    data = taglore.Folksonomy(train)
    HDP(n_sweeps=30).fit(data)  # compiles the kernels

    def ours(**settings):
        seconds, model = timed(HDP(n_topics=START, n_sweeps=SWEEPS, **settings).fit, data)
        return seconds, model.assignments().cast({"item": int, "tag": int})

    header("threads", "sampler", "ns", "against tomotopy", "topics", "held-out log likelihood")
    for threads in (1, 2):
        figures = defaultdict(list)
        for seed in range(REPEATS):  # in turns, so that a slow spell hits all alike
            runs = {"tomotopy": peers.run_tomotopy_hdp(train, START, SWEEPS, threads, seed)}
            how = {"threads": threads, "seed": seed}
            cap = runs["tomotopy"][1]["topic"].n_unique()
            runs["taglore"] = ours(max_topics=cap, eta=ETA, learn_priors=False, **how)
            runs["taglore, priors learned and no such cap"] = ours(**how)
            for name, (seconds, tokens) in runs.items():
                ns = seconds / SWEEPS / len(train) * 1e9
                figures[name].append((ns, tokens["topic"].n_unique(), _score(tokens, held_out)))
        medians = {
            name: list(map(median, zip(*rows, strict=True))) for name, rows in figures.items()
        }
        for name, (ns, n_topics, score) in medians.items():
            speed_up = medians["tomotopy"][0] / ns
            row(threads, name, f"{ns:.0f}", f"{speed_up:.1f}×", n_topics, f"{score:.3f}")


def _score(tokens, held_out):
    """A held-out token's mean log probability under a final state, at its best concentration."""

    def counts(column):
        cells = (tokens[column].to_numpy(), tokens["topic"].to_numpy())
        return csr_array((np.ones(len(tokens)), cells))

    by_item, by_tag = counts("item"), counts("tag")
    weights = (by_item > 0).sum(axis=0) / by_item.nnz
    of_items, of_tags = (
        c[held_out[n].to_numpy()].toarray() for c, n in ((by_item, "item"), (by_tag, "tag"))
    )
    chances = (of_tags + ETA) / (by_tag.sum(axis=0) + ETA * tokens["tag"].n_unique())
    return max(
        np.log(
            ((of_items + mu * weights) * chances).sum(axis=1) / (of_items.sum(axis=1) + mu)
        ).mean()
        for mu in _CONCENTRATIONS
    )
