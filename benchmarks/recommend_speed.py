"""Hybrid PLSA's iteration beside scikit-learn's NMF, and the default's fit beside one of ALS."""

import warnings
from statistics import median

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import taglore
from benchmarks import liking
from benchmarks.common import CITEULIKE, LASTFM, header, row, timed
from benchmarks.listeners import counts
from taglore.models import HybridPLSA

N_TOPICS, N_ITERATIONS, N_RUNS = 80, 100, 3


def run(sets):
    taglore.fit(taglore.demo_data(), "recommend")  # compiles the kernel
    _iterations(taglore.read(sets / LASTFM))
    print()
    header("data", "threads", "`taglore.fit`, s", "ALS with 512 factors, s", "against ALS")
    for name, folder in ("Last.fm", LASTFM), ("CiteULike-a", CITEULIKE):
        task = liking.random_fifth(taglore.read(sets / folder), seed=0)
        data = task.data()
        for threads in (1, 2):
            runs = [
                (
                    timed(taglore.fit, data, "recommend", threads=threads)[0],
                    timed(liking.fitted_als, task, (512, 50, 10), threads=threads)[0],
                )
                for _ in range(N_RUNS)
            ]
            ours, theirs = map(median, zip(*runs, strict=True))
            row(name, threads, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×")


def _iterations(whole):
    """With α = ½ the model is NMF of the two tables side by side, under the KL loss."""
    data = taglore.Folksonomy(whole.taggings["item", "tag"], whole.interactions[liking.PAIR])
    items = liking.random_fifth(whole, seed=0).items
    tables = [counts(data.interactions, items, "user"), counts(data.taggings, items, "tag")]
    for table in tables:
        table.resize(len(items), table.shape[1])
    matrix = sparse.hstack(tables, format="csr", dtype="float32")
    header("threads", "taglore, ms", "scikit-learn, ms", "against it", "log-likelihoods")
    for threads in (1, 2):
        ours = HybridPLSA(n_topics=N_TOPICS, n_sweeps=N_ITERATIONS, threads=threads)
        settings = {"solver": "mu", "beta_loss": "kullback-leibler", "init": "random", "tol": 0}
        peer = NMF(N_TOPICS, max_iter=N_ITERATIONS, random_state=0, **settings)
        runs = []
        for _ in range(N_RUNS):
            with threadpool_limits(threads), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                seconds, item_factors = timed(peer.fit_transform, matrix)
            runs.append((timed(ours.fit, data)[0], seconds))
        times = [1e3 * median(seconds) / N_ITERATIONS for seconds in zip(*runs, strict=True)]
        fits = (
            2 * ours.trace_["log_likelihood"][-1] / matrix.sum(),
            _log_likelihood(matrix, item_factors, peer.components_),
        )
        cells = *(f"{ms:.1f}" for ms in times), f"{times[1] / times[0]:.1f}×"
        row(threads, *cells, ", ".join(f"{fit:.3f}" for fit in fits))


def _log_likelihood(matrix, item_factors, context_factors):
    """Of the item given the user or tag, for each observation."""
    cells = matrix.tocoo()
    joint = np.einsum("cz,zc->c", item_factors[cells.row], context_factors[:, cells.col])
    of_context = item_factors.sum(axis=0) @ context_factors
    return np.average(np.log(joint / of_context[cells.col]), weights=cells.data)
