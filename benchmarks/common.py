"""Tables, timing and one scoring function for every sampler."""

import subprocess
import sys
import time

import numpy as np
import polars as pl
from scipy.special import gammaln

LASTFM, DELICIOUS = "hetrec2011-lastfm-2k", "hetrec2011-delicious-2k-subset"
CITEULIKE, GOODBOOKS = "citeulike-a", "goodbooks-10k"
ALPHA, BETA, ETA = 0.1, 0.1, 0.01
FIXED_PRIORS = {"alpha": ALPHA, "eta": ETA, "learn_priors": False}

# A child's peak memory starts at its parent's, so commands are started from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
SEEDS = (0, 1, 2)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def timed(function, *args, **kwargs):
    """Seconds, and the result."""
    started = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - started, result


def run_process(*command):
    """Seconds, and peak resident memory in MB."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    finished = subprocess.run(launch, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{command} failed: {finished.stderr}")
    seconds, kibibytes = map(float, finished.stdout.split())
    return seconds, kibibytes * 1024 / 1e6


def log_joint(tokens, n_topics, n_interests=1):
    """A token's share of log p(tags, topics, interests), under the fixed priors."""

    def term(rows, column, prior, n_columns):
        cells = tokens.group_by(*rows, column).len()
        totals = cells.group_by(rows).agg(pl.col("len").sum())
        return _log_rising(prior, cells["len"]) - _log_rising(prior * n_columns, totals["len"])

    context = ["topic", "interest"] if n_interests > 1 else ["topic"]
    total = term(["item"], "topic", ALPHA, n_topics)
    total += term(context, "tag", ETA, tokens["tag"].n_unique())
    if n_interests > 1:
        total += term(["user"], "interest", BETA, n_interests)
    return total / len(tokens)


def _log_rising(base, counts):
    return float(np.sum(gammaln(base + counts.to_numpy()) - gammaln(base)))
