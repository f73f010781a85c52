"""Nanoseconds a token a sweep. Ours is the whole of `fit`; a peer's is its sweeps alone."""

from collections import defaultdict
from statistics import median

import taglore
from benchmarks import peers
from benchmarks.common import BETA, FIXED_PRIORS, LASTFM, header, log_joint, row, timed
from taglore.models import ITM, LDA

SWEEPS = 500  # as in the ITM paper
REPEATS = 3


def run(sets):
    data = taglore.Folksonomy(taggings=taglore.read(sets / LASTFM).taggings)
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

    header("work", "threads", "taglore", *rivals, "speed-up", "log joints, in that order")
    for threads in (1, 2):
        for n_topics in (80, 400):
            seconds, fits = defaultdict(list), {}
            for _ in range(REPEATS):  # in turns, so that a slow spell hits all alike
                runs = {"taglore": ours(LDA, n_topics=n_topics, threads=threads)}
                if n_topics == 80:
                    settings = {"n_interests": 40, "beta": BETA, "warm_sweeps": 0}
                    runs["ITM"] = ours(ITM, n_topics=80, threads=threads, **settings)
                runs |= {name: go(docs, n_topics, SWEEPS, threads) for name, go in rivals.items()}
                for name, (elapsed, tokens) in runs.items():
                    seconds[name].append(elapsed)
                    fits[name] = f"{log_joint(tokens, n_topics, 40 if name == 'ITM' else 1):.3f}"
            ns = {name: median(times) / SWEEPS / n_tokens * 1e9 for name, times in seconds.items()}
            names = ["taglore", *rivals]
            speed_up = min(ns[name] for name in rivals) / ns["taglore"]
            cells = (f"{ns[name]:.1f}" for name in names)
            row(
                f"LDA {n_topics}",
                threads,
                *cells,
                f"{speed_up:.2f}×",
                ", ".join(map(fits.get, names)),
            )
            if "ITM" in ns:
                cells = [f"{ns['ITM']:.1f}", f"{ns['tomotopy']:.1f}", *[""] * (len(rivals) - 1)]
                row(
                    "ITM 80 × 40",
                    threads,
                    *cells,
                    f"{ns['tomotopy'] / ns['ITM']:.2f}×",
                    fits["ITM"],
                )
