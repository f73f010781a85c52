"""A sweep of each feature scoring model, beside the unconstrained model of the same size."""

import numpy as np
import polars as pl
import tomotopy
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import taglore
from benchmarks import peers
from benchmarks.common import ALPHA, ETA, LASTFM, N_RUNS, timed
from benchmarks.store import result
from taglore import synthetic
from taglore.models import CPFSM, FFSM, PFSM

N_TAGS, N_ITEM_TAGS = 200, 5


def run(options):
    for name, data in (
        ("D2", synthetic.purchases().data),
        ("Last.fm", _leading_tags(options.read(LASTFM))),
    ):
        n_tags, rows = data.taggings["tag"].n_unique(), data.interactions
        priors = {"alpha": ALPHA, "beta": ETA, "chains": 1}
        for model, n_sweeps, peer, n_peer_sweeps in (
            (FFSM(missing_weight=0.1, regularization=3, chains=1), 100, _als, 10),
            (PFSM(**priors), 1000, _lda, 100),
            (CPFSM(**priors, warm_sweeps=0), 100, _ctm, 2),
        ):
            model.n_sweeps = 1
            model.fit(data)  # compiles the kernels
            model.n_sweeps = n_sweeps
            for number in range(N_RUNS):
                sweeps = {"taglore": timed(model.fit, data)[0] / n_sweeps}
                for method, threads in ("peer", 1), ("peer, 2 threads", 2):
                    sweeps[method] = peer(rows, n_tags, n_peer_sweeps, threads) / n_peer_sweeps
                for method, seconds in sweeps.items():
                    labels = {"data": name, "case": type(model).__name__, "run": number}
                    yield result(method, {"ms": 1e3 * seconds}, **labels)


def _leading_tags(whole):
    """Each artist's most used among the commonest tags, since the peers are dense in them."""
    common = whole.taggings["tag"].value_counts().sort("count", "tag").tail(N_TAGS)
    uses = whole.taggings.join(common, on="tag", how="semi").group_by("item", "tag").len()
    kept = uses.sort("item", "len", "tag").group_by("item").tail(N_ITEM_TAGS)["item", "tag"]
    heard = whole.interactions.join(kept, on="item", how="semi")["user", "item"]
    return taglore.Folksonomy(kept.join(heard, on="item", how="semi"), heard)


def _als(rows, n_factors, n_sweeps, threads):
    cells = [rows[name].rank("dense").to_numpy().astype(np.int32) - 1 for name in ("user", "item")]
    matrix = sparse.csr_matrix((np.ones(len(rows), np.float32), cells))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(n_factors, 30, 10, iterations=n_sweeps, num_threads=threads)
        return timed(model.fit, matrix, show_progress=False)[0]


def _documents(rows):
    return peers.documents(rows.select(item=pl.col("user"), tag=pl.col("item")))


def _lda(rows, n_topics, n_sweeps, threads):
    return peers.run_tomotopy(_documents(rows), n_topics, n_sweeps, threads)[0]


def _ctm(rows, n_topics, n_sweeps, threads):
    model = tomotopy.CTModel(k=n_topics, eta=ETA, seed=1)
    for words in _documents(rows)["words"]:
        model.add_doc(words.to_list())
    peers.tomotopy_train(model, 0, threads)
    return timed(peers.tomotopy_train, model, n_sweeps, threads)[0]
