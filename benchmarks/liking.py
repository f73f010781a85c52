"""Held-out interactions as the judge of recommendations, and the peers that it judges."""

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

import taglore
from benchmarks.listeners import positions

PAIR = ["user", "item"]
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class Task:
    """Rank for each user with something `wanted`. What is `given` is known of them, and seen."""

    def __init__(self, whole, train, wanted, given=None, among=None):
        self.train, self.among = train, among
        self.given = train if given is None else given
        self.items = pl.concat([whole.interactions["item"], whole.taggings["item"]]).unique().sort()
        self.users = wanted.join(self.given, on="user", how="semi")["user"].unique().sort()
        self.wanted = self.matrix(wanted, self.users)
        # Taggings go in without their users, who would give away what was held out.
        self.taggings = whole.taggings["item", "tag"]

    def data(self):
        return taglore.Folksonomy(self.taggings, self.train)

    def matrix(self, table, users=None, *, counted=False):
        """[user, item]. Counts are weighed as taglore weighs them."""
        users = table["user"].unique().sort() if users is None else users
        table = table.filter(pl.col("user").is_in(users.implode()))
        root = pl.col("count") ** 0.25
        weight = root / root.mean().over("user") if counted else pl.repeat(1.0, pl.len())
        cells = positions(table["user"], users), positions(table["item"], self.items)
        values = table.select(weight).to_series().to_numpy().astype(np.float32)
        return sparse.csr_matrix((values, cells), shape=(len(users), len(self.items)))

    def of_scores(self, scores):
        """nDCG@10 of [user, item]."""
        scores = np.array(np.broadcast_to(scores, self.wanted.shape), np.float32, order="C")
        scores[self.matrix(self.given, self.users).nonzero()] = -np.inf
        if self.among is not None:
            scores[:, ~self.items.is_in(self.among.implode()).to_numpy()] = -np.inf
        best = np.argpartition(-scores, 10, axis=1)[:, :10]
        order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
        return self._of_lists(np.take_along_axis(best, order, axis=1))

    def of_answer(self, answer):
        return self._of_lists(positions(answer["item"], self.items).reshape(-1, 10))

    def asking(self, model):
        if self.given is self.train:
            return self.of_answer(model.recommend(self.users, among=self.among))
        lists = self.users.to_frame().join(self.given.group_by("user").agg("item"), on="user")
        items = lists.sort("user")["item"].to_list()
        return self.of_answer(model.recommend(items=items, on_unknown="fallback"))

    def _of_lists(self, lists):
        hits = self.wanted[np.arange(len(lists))[:, None], lists].toarray()
        ideal = DISCOUNTS.cumsum()[np.minimum(self.wanted.getnnz(axis=1), 10) - 1]
        return float(np.mean(hits @ DISCOUNTS / ideal))


def random_fifth(whole, seed):
    is_held = np.random.default_rng(seed).random(len(whole.interactions)) < 0.2
    return Task(whole, whole.interactions.filter(~is_held), whole.interactions.filter(is_held))


def popularity(task):
    return np.asarray(task.matrix(task.train).sum(axis=0))


def ease(task, ridge, *, counted=False):
    """Steck's closed form, exactly. By Woodbury's identity the inverse is over the users."""
    train = task.matrix(task.train, counted=counted)
    gram = (train @ train.T).toarray() + ridge * np.eye(train.shape[0], dtype=np.float32)
    half = train.T @ np.linalg.inv(gram)
    diagonal = 1 - np.asarray(train.T.multiply(half).sum(axis=1)).ravel()
    return task.matrix(task.given, task.users, counted=counted) @ half @ train / diagonal


def fitted_als(task, settings, *, counted=False, threads=0):
    with threadpool_limits(1, "blas"):  # as implicit asks
        model = AlternatingLeastSquares(*settings, random_state=0, num_threads=threads)
        model.fit(task.matrix(task.train, counted=counted), show_progress=False)
    return model


def als(task, settings, *, counted=False):
    model = fitted_als(task, settings, counted=counted)
    return als_scores(task, model, counted=counted)


def als_scores(task, model, *, counted=False):
    if task.given is task.train:
        users = model.user_factors[positions(task.users, task.train["user"].unique().sort())]
    else:
        given = task.matrix(task.given, task.users, counted=counted)
        with threadpool_limits(1, "blas"):
            users = model.recalculate_user(np.arange(len(task.users)), given)
    return users @ model.item_factors.T


def tag_neighbours(task):
    """The user's items vote for their nearest by cosine of TF-IDF, under several settings."""
    tags = task.taggings["tag"].rank("dense").to_numpy().astype(np.int32) - 1
    cells = positions(task.taggings["item"], task.items), tags
    shape = len(task.items), tags.max() + 1
    counts = sparse.csr_matrix((np.ones(len(tags), np.float32), cells), shape=shape)
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    blocks = {n_neighbours: [] for n_neighbours in (20, 100, 500)}
    for start in range(0, shape[0], 2000):
        cosines = (weights[start : start + 2000] @ weights.T).toarray()
        ranked = np.sort(cosines, axis=1)
        for n_neighbours, found in blocks.items():
            found.append(sparse.csr_matrix(cosines * (cosines >= ranked[:, [-n_neighbours]])))
    sizes = np.asarray(counts.sum(axis=1)).T
    for found in blocks.values():
        votes = (task.matrix(task.given, task.users) @ sparse.vstack(found)).toarray()
        for power in (0, 0.25, 0.5):  # a much tagged item is a likelier choice
            yield votes * sizes**power
