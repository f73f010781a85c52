"""A sweep of each feature scoring model, beside the unconstrained model of the same size."""

from statistics import median

import numpy as np
import polars as pl
import tomotopy
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import taglore
from benchmarks import peers
from benchmarks.common import ALPHA, ETA, LASTFM, header, row, timed
from taglore import synthetic
from taglore.models import CPFSM, FFSM, PFSM

N_RUNS, N_TAGS, N_ITEM_TAGS = 3, 200, 5


def run(sets):
    header("data", "model", "taglore, ms", "peer at 1 / 2 threads, ms", "against each")
    for name, data in (
        ("D2", synthetic.purchases().data),
        ("Last.fm", _leading_tags(taglore.read(sets / LASTFM))),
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
            runs = [
                (
                    timed(model.fit, data)[0] / n_sweeps,
                    *(peer(rows, n_tags, n_peer_sweeps, t) / n_peer_sweeps for t in (1, 2)),
                )
                for _ in range(N_RUNS)
            ]
            ours, *theirs = (1e3 * median(times) for times in zip(*runs, strict=True))
            row(
                f"{name}: {n_tags} tags, {len(rows):,} interactions",
                type(model).__name__,
                f"{ours:.2f}",
                " / ".join(f"{ms:,.1f}" for ms in theirs),
                " / ".join(f"{ms / ours:.1f}×" for ms in theirs),
            )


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
