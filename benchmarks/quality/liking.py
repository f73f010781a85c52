"""Held-out interactions as the judge of recommendations."""

import numpy as np
import polars as pl
from scipy import sparse

import taglore
from benchmarks.quality.listeners import positions

NDCG = "nDCG@10"
PAIR = ["user", "item"]
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class Task:
    """Rank for each user with something `wanted`. What is `given` is known of them, and seen."""

    def __init__(self, whole, train, wanted, given=None, among=None, *, taggers=False):
        self.train, self.among = train, among
        self.given = train if given is None else given
        self.items = pl.concat([whole.interactions["item"], whole.taggings["item"]]).unique().sort()
        self.users = wanted.join(self.given, on="user", how="semi")["user"].unique().sort()
        self.wanted = self.matrix(wanted, self.users)
        # Taggings go in without their users, who would give away what was held out.
        self.taggings = whole.taggings["item", "tag"]
        if taggers:  # or with them, less the held-out pairs
            held = whole.interactions.join(train, on=PAIR, how="anti")
            self.taggings = whole.taggings.join(held, on=PAIR, how="anti")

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

    def seen(self):
        return self.matrix(self.given, self.users).nonzero()

    def of_scores(self, scores):
        """nDCG@10 of [user, item]."""
        scores = np.array(np.broadcast_to(scores, self.wanted.shape), np.float32, order="C")
        scores[self.seen()] = -np.inf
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


def held_out_fifth(whole, seed):
    return np.random.default_rng(seed).random(len(whole.interactions)) < 0.2


def random_fifth(whole, seed, *, counts=True, taggers=False):
    rows, is_held = whole.interactions, held_out_fifth(whole, seed)
    rows = rows if counts else rows[PAIR]
    return Task(whole, rows.filter(~is_held), rows.filter(is_held), taggers=taggers)
