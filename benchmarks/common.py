"""Tables, timing and one scoring function for every sampler."""

import os
import subprocess
import time

import numpy as np
import polars as pl
from scipy.special import gammaln

ALPHA, BETA, ETA = 0.1, 0.1, 0.01
FIXED_PRIORS = {"alpha": ALPHA, "eta": ETA, "learn_priors": False}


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
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    with process.stderr:
        messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} failed: {messages.decode()}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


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
