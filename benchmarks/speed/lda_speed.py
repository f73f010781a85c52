"""Nanoseconds a token a sweep. Ours is the whole of `fit`; a peer's is its sweeps alone."""

from itertools import product

import taglore
from benchmarks import peers
from benchmarks.common import BETA, FIXED_PRIORS, LASTFM, N_RUNS, log_joint, timed
from benchmarks.store import result
from taglore.models import ITM, LDA

SWEEPS = 500  # as in the ITM paper


def run(options):
    data = taglore.Folksonomy(taggings=options.read(LASTFM).taggings)
    docs, n_tokens = peers.documents(data.taggings), len(data.taggings)
    ITM(n_sweeps=10).fit(data)  # compiles the kernels
    rivals = {"tomotopy": peers.run_tomotopy}
    if peers.has_mallet():
        rivals["MALLET"] = peers.run_mallet
    else:
        print("MALLET is not on the PATH, so it is left out.\n")

    def ours(model, **settings):
        seconds, fitted = timed(model(n_sweeps=SWEEPS, **FIXED_PRIORS, **settings).fit, data)
        return seconds, fitted.assignments()

    for threads, n_topics, number in product((1, 2), (80, 400), range(N_RUNS)):
        runs = {"LDA": ours(LDA, n_topics=n_topics, threads=threads)}
        if n_topics == 80:
            settings = {"n_interests": 40, "beta": BETA, "warm_sweeps": 0}
            runs["ITM"] = ours(ITM, n_topics=80, threads=threads, **settings)
        runs |= {name: go(docs, n_topics, SWEEPS, threads) for name, go in rivals.items()}
        for name, (seconds, tokens) in runs.items():
            measures = {
                "ns": seconds / SWEEPS / n_tokens * 1e9,
                "log joint": log_joint(tokens, n_topics, 40 if name == "ITM" else 1),
            }
            yield result(name, measures, data=f"{n_topics} topics", case=threads, run=number)
