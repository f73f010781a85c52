"""The peers of `recommend`. Each is fitted to a task, and returns a function that scores one."""

from functools import partial

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy import linalg, sparse
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

from benchmarks.quality.liking import PAIR
from benchmarks.quality.listeners import positions

EASE = {"ridge": (5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120)}
EASE_WITH_TAGS = {"tags": (0.12, 0.25, 0.5, 1, 2, 4, 8), **EASE, "tf_idf": (True, False)}
ALS = {"confidence": (2, 5, 10, 40, 100, 250), "regularization": (10, 20, 50, 100, 200)}
TAG_KNN = {"neighbours": (20, 100, 500), "power": (0, 0.25, 0.5)}
# EASE inverts a matrix with a row for each user and tag, so it is tuned with fewer tags.
MOST_TAGS, MOST_TAGS_IN_TUNING = 5000, 2000


def for_tuning(peer):
    return partial(ease, most_tags=MOST_TAGS_IN_TUNING) if peer is ease else peer


def popularity(task):
    return lambda _: np.asarray(task.matrix(task.train).sum(axis=0))


def most_tagged(task):
    return lambda _: np.asarray(_tag_counts(task).sum(axis=1)).T


def ease(task, ridge, tags=0, tf_idf=False, tagged=0, most_tags=MOST_TAGS):
    """Steck's closed form. By Woodbury's identity the inverse is over the rows, not the items.

    With a weight for `tags`, each of the commonest tags is one more row, as a user is. Having
    tagged an item adds `tagged` to a user's cell.
    """

    def profiles(table, users):
        liked = task.matrix(table, users, counted="count" in table.columns)
        return (
            liked + tagged * task.matrix(task.taggings[PAIR].unique(), users) if tagged else liked
        )

    rows = profiles(task.train, task.train["user"].unique().sort())
    if tags:
        rows = sparse.vstack([rows, tags * tag_rows(task, tf_idf, most_tags)], "csr", np.float32)
    gram = (rows @ rows.T).toarray()
    gram[np.diag_indices_from(gram)] += ridge
    half = rows.T @ linalg.inv(gram, overwrite_a=True, assume_a="pos")
    diagonal = 1 - np.asarray(rows.T.multiply(half).sum(axis=1)).ravel()

    def scores(asked):
        given = profiles(asked.given, asked.users)
        found = given @ half @ rows / diagonal
        if tagged:  # an item that a user has only tagged counts as seen, as it does for taglore
            found[given.nonzero()] = -np.inf
        return found

    return scores


def fitted_als(task, factors, regularization, confidence, *, counted=False, threads=0):
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(
            factors, regularization, confidence, random_state=0, num_threads=threads
        )
        model.fit(task.matrix(task.train, counted=counted), show_progress=False)
    return model


def als(task, regularization, confidence, factors=512):
    counted = "count" in task.train.columns
    model = fitted_als(task, factors, regularization, confidence, counted=counted)

    def scores(asked):
        if asked.given is asked.train:
            users = model.user_factors[positions(asked.users, task.train["user"].unique().sort())]
        else:
            given = asked.matrix(asked.given, asked.users, counted=counted)
            with threadpool_limits(1, "blas"):
                users = model.recalculate_user(np.arange(len(asked.users)), given)
        return users @ model.item_factors.T

    return scores


def tag_knn(task, neighbours, power):
    """A user's items vote for their nearest by cosine of TF-IDF, times their taggings' `power`."""
    counts = _tag_counts(task)
    weights, blocks = TfidfTransformer(sublinear_tf=True).fit_transform(counts), []
    for start in range(0, len(task.items), 2000):
        cosines = (weights[start : start + 2000] @ weights.T).toarray()
        least = np.partition(cosines, -neighbours, axis=1)[:, [-neighbours]]
        blocks.append(sparse.csr_matrix(cosines * (cosines >= least)))
    near, sizes = sparse.vstack(blocks), np.asarray(counts.sum(axis=1)).T
    return lambda asked: (asked.matrix(asked.given, asked.users) @ near).toarray() * sizes**power


def _tag_counts(task):
    """[item, tag]."""
    tags = task.taggings.select(pl.col("tag").rank("dense") - 1)["tag"].to_numpy().astype(np.int32)
    cells, shape = (
        (positions(task.taggings["item"], task.items), tags),
        (len(task.items), tags.max() + 1),
    )
    return sparse.csr_matrix((np.ones(len(tags), np.float32), cells), shape=shape)


def tag_rows(task, tf_idf, most_tags):
    """[tag, item]: log counts or TF-IDF, scaled so that the mean square of a cell is 1."""
    counts = _tag_counts(task)
    weights = (
        TfidfTransformer(sublinear_tf=True).fit_transform(counts) if tf_idf else counts.log1p()
    )
    sizes = counts.getnnz(axis=0)
    commonest = np.argsort(-sizes, kind="stable")[: min(most_tags, np.count_nonzero(sizes > 1))]
    rows = weights[:, commonest].T
    return rows / np.sqrt(np.mean(rows.data**2))
