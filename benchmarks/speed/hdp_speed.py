"""HDP beside tomotopy's: nanoseconds a token a sweep, and likelihood of a held-out tenth.

Both start from 100 topics with η fixed. Ours is capped at the number that tomotopy ends with, so
that the likelihoods compare. Our time is the whole of `fit`; tomotopy's is its sweeps alone.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import taglore
from benchmarks import peers
from benchmarks.common import ETA, LASTFM, N_RUNS, timed
from benchmarks.store import result
from taglore.models import HDP

SWEEPS, START = 500, 100
_CONCENTRATIONS = (0.5, 1, 2, 4, 8, 16)


def run(options):
    taggings = options.read(LASTFM).taggings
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

    for threads in (1, 2):
        for seed in range(N_RUNS):
            runs = {"tomotopy": peers.run_tomotopy_hdp(train, START, SWEEPS, threads, seed)}
            how = {"threads": threads, "seed": seed}
            cap = runs["tomotopy"][1]["topic"].n_unique()
            runs["taglore"] = ours(max_topics=cap, eta=ETA, learn_priors=False, **how)
            runs["taglore, with learned priors and its usual cap"] = ours(**how)
            for name, (seconds, tokens) in runs.items():
                measures = {
                    "ns": seconds / SWEEPS / len(train) * 1e9,
                    "topics": tokens["topic"].n_unique(),
                    "log likelihood": _score(tokens, held_out),
                }
                yield result(name, measures, case=threads, run=seed)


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
