"""What the benchmarks share: the options of a run, timing, and a sampler's log joint."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import gammaln

import taglore

LASTFM, DELICIOUS = "hetrec2011-lastfm-2k", "hetrec2011-delicious-2k-subset"
CITEULIKE, GOODBOOKS, MOVIELENS = "citeulike-a", "goodbooks-10k", "ml-latest-small"
N_RUNS = 3  # of whatever is timed; the tables give the median
ALPHA, BETA, ETA = 0.1, 0.1, 0.01
FIXED_PRIORS = {"alpha": ALPHA, "eta": ETA, "learn_priors": False}

# A child's peak memory starts at its parent's, so commands are started from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Options:
    """What a run measures, and with what."""

    folder: Path  # of the data sets
    default: bool = True  # `taglore.fit`
    models: bool = True  # the published models on their own
    peers: bool = True
    quick: bool = False  # the first seed only
    threads: int | None = None
    cache: Path | None = None  # of fitted models, for the benchmarks that only time questions

    def seeds(self, n=3):
        return range(1 if self.quick else n)

    def read(self, name):
        return taglore.read(self.folder / name)

    def fit(self, data, jobs, seed=0, **settings):
        return taglore.fit(data, jobs, seed=seed, threads=self.threads, **settings)

    @contextmanager
    def model_file(self, name, make_data, jobs=None):
        """The path of a default model, which is fitted only if the cache lacks it."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(self.cache or scratch, f"{name}.lore")
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                self.fit(make_data(), jobs).save(path)
            yield path

    def fit_model(self, kind, data, seed=0, **settings):
        return kind(seed=seed, threads=self.threads, **settings).fit(data)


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


def zipf_triples(n_rows, n_items, n_users, n_tags):
    """Independent draws with Zipf tails, which leaves the tag counts as spread out as can be."""
    random = np.random.default_rng(0)

    def draw(n_values, exponent):
        weights = np.arange(1, n_values + 1) ** -exponent
        values = random.choice(n_values, n_rows, p=weights / weights.sum())
        values[:n_values] = np.arange(n_values)  # so that each occurs
        return random.permutation(values)

    return pl.DataFrame(
        {"user": draw(n_users, 0.8), "item": draw(n_items, 0.8), "tag": draw(n_tags, 1.0)}
    )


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
