"""Hybrid PLSA's iteration beside scikit-learn's NMF, and the default's fit beside one of ALS."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import taglore
from benchmarks.common import CITEULIKE, LASTFM, N_RUNS, timed
from benchmarks.quality import liking, recommenders
from benchmarks.quality.listeners import counts
from benchmarks.store import result
from taglore.models import HybridPLSA

N_TOPICS, N_ITERATIONS = 80, 100


def run(options):
    taglore.fit(taglore.demo_data(), "recommend")  # compiles the kernel
    yield from _iterations(options.read(LASTFM))
    for name, folder in ("Last.fm", LASTFM), ("CiteULike-a", CITEULIKE):
        task = liking.random_fifth(options.read(folder), seed=0)
        data = task.data()
        for threads in (1, 2):
            for number in range(N_RUNS):
                for method, (seconds, _) in {
                    "`taglore.fit`": timed(taglore.fit, data, "recommend", threads=threads),
                    "ALS": timed(recommenders.fitted_als, task, 512, 50, 10, threads=threads),
                }.items():
                    yield result(method, {"seconds": seconds}, data=name, case=threads, run=number)


def _iterations(whole):
    """With α = ½ the model is NMF of the two tables side by side, under the KL loss."""
    data = taglore.Folksonomy(whole.taggings["item", "tag"], whole.interactions[liking.PAIR])
    items = liking.random_fifth(whole, seed=0).items
    tables = [counts(data.interactions, items, "user"), counts(data.taggings, items, "tag")]
    for table in tables:
        table.resize(len(items), table.shape[1])
    matrix = sparse.hstack(tables, format="csr", dtype="float32")
    for threads in (1, 2):
        ours = HybridPLSA(n_topics=N_TOPICS, n_sweeps=N_ITERATIONS, threads=threads)
        settings = {"solver": "mu", "beta_loss": "kullback-leibler", "init": "random", "tol": 0}
        peer = NMF(N_TOPICS, max_iter=N_ITERATIONS, random_state=0, **settings)
        for number in range(N_RUNS):
            with threadpool_limits(threads), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                seconds, item_factors = timed(peer.fit_transform, matrix)
            own_seconds, _ = timed(ours.fit, data)
            for method, elapsed, fit in (
                ("PLSA", own_seconds, 2 * ours.trace_["log_likelihood"][-1] / matrix.sum()),
                ("NMF", seconds, _log_likelihood(matrix, item_factors, peer.components_)),
            ):
                measures = {"ms": 1e3 * elapsed / N_ITERATIONS, "log likelihood": fit}
                yield result(method, measures, data="Last.fm", case=threads, run=number)


def _log_likelihood(matrix, item_factors, context_factors):
    """Of the item given the user or tag, for each observation."""
    cells = matrix.tocoo()
    joint = np.einsum("cz,zc->c", item_factors[cells.row], context_factors[:, cells.col])
    of_context = item_factors.sum(axis=0) @ context_factors
    return np.average(np.log(joint / of_context[cells.col]), weights=cells.data)
