"""The chance that a post has each tag, from its item or its user.

Scores are square roots, whose sum favours the tags that several signals agree on.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import TAGGERS, TAGGINGS, Need
from taglore.data.sparse_rows import highest_with_ties, rows_of
from taglore.models import ITM
from taglore.ranking.scorer import ALL, Batch, DenseScorer, Query
from taglore.signals.cooccurrence import Vector
from taglore.signals.signal import Context, Signal, State
from taglore.signals.text import KeywordKNN, nearest_vote

_DECAY = 0.5  # the power of its age by which a use fades, as in the base-level learning equation
_SUBJECT_TAGS = 20
_UNSEEN_POSTS, _UNSEEN_SIMILARITY = 0.5, 0.1  # so that a few posts make nothing certain


class _PostSignal(Signal, DenseScorer):
    needs: tuple[Need, ...] = (TAGGINGS,)

    def score_all(self, batch: Batch) -> Scores:
        return np.sqrt(batch.cached(self.chances))

    @abstractmethod
    def chances(self, batch: Batch) -> Scores:
        """[query, tag]."""


class ItemTags(_PostSignal):
    id, label = "item_tags", "item's tags"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._keywords = context.signal(KeywordKNN) if context.has_signal(KeywordKNN) else None

    def chances(self, batch: Batch) -> Scores:
        rows = np.zeros((len(batch), len(self.catalog.data.tags)), np.float32)
        for row, query in zip(rows, batch, strict=True):
            if query.item is not None:
                np.put(row, *matrices.row_of(self.shares, query.item))
        return rows

    def subjects(self, batch: Batch) -> list[Vector]:
        """Tags with TF-IDF weights: the item's leading ones, or a guess at them from its text."""
        chances, found = batch.cached(self.chances), []
        if self._keywords and not (is_tagged := chances.any(axis=1, keepdims=True)).all():
            chances = np.where(is_tagged, chances, np.square(self._keywords.score(batch, ALL)))
        for row in chances:
            tags = highest_with_ties(row, _SUBJECT_TAGS)
            weights = (np.sqrt(row[tags]) * self.catalog.tag_rarity[tags]).astype(np.float32)
            found.append((tags, weights / np.sqrt(np.square(weights).sum())))
        return found

    @cached_property
    def shares(self) -> csr_array:
        """[item, tag]: the share of the item's posts that have it, had there been one more."""
        counts = self.catalog.tag_counts
        n_posts = np.maximum(counts.max(axis=1).toarray(), self.catalog.n_taggers)
        return matrices.scaled(counts, rows=1 / (n_posts + 1))


class ItemKNN(_PostSignal):
    """The vote of the items with the most similar tags."""

    id, label = "item_knn", "similar items"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._own = context.signal(ItemTags)

    def chances(self, batch: Batch) -> Scores:
        rows = []
        for query, (tags, weights) in zip(batch, batch.cached(self._own.subjects), strict=True):
            cosines = rows_of(self._by_tag, tags).summed(weights).astype(np.float32)
            cosines[query.items] = 0
            rows.append(nearest_vote(cosines, self._own.shares))
        return np.array(rows)

    @cached_property
    def _by_tag(self) -> csr_array:
        return self.catalog.tag_weights.T.tocsr()


class ITMTags(_PostSignal):
    id, label, is_evidence = "topic_tags", "topics", False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._scorer = context.fitted(ITM).tags

    def chances(self, batch: Batch) -> Scores:
        return self._scorer.score(batch, ALL)


class UserTags(_PostSignal):
    """The share of the user's posts that have the tag, half of it weighted by recency."""

    id, label, needs = "user_tags", "user's tags", (TAGGERS,)

    def chances(self, batch: Batch) -> Scores:
        rows = np.zeros((len(batch), len(self.catalog.data.tags)), np.float32)
        for row, query in zip(rows, batch, strict=True):
            if query.user is not None:
                _, recency, posts, tags = query.cached(self.posts)
                for weights in np.ones_like(recency), recency:
                    row += _vote(weights, posts, tags, len(row), _UNSEEN_POSTS) / 2
        return rows

    def posts(self, query: Query) -> tuple[Positions, Scores, Positions, Positions]:
        """The item and recency of each of the user's posts; and each tagging's post and tag."""
        (users, *columns), user = self._uses, query.user or 0
        rows = slice(*users.searchsorted(np.array([user, user + 1], users.dtype)))
        items, tags, recency = (column[rows] for column in columns)
        distinct, firsts, posts = np.unique(items, return_index=True, return_inverse=True)
        return distinct, recency[firsts], posts, tags

    @cached_property
    def _uses(self) -> list[np.ndarray]:
        """By user: each tagging's item and tag, and how little it had faded by their latest."""
        taggings = self.catalog.data.taggings
        time = pl.col("time") if "time" in taggings else pl.lit(None, pl.Datetime)
        user = pl.col("user") if "user" in taggings else pl.lit(None, pl.UInt32)
        uses = taggings.select("item", "tag", user=user, time=time).drop_nulls("user")
        uses = uses.with_columns(pl.col("time").max().over("user", "item")).unique()
        days = (pl.col("time").max().over("user") - pl.col("time")).dt.total_seconds() / 86_400
        age = days.fill_null(days.max().over("user")).fill_null(0)  # undated counts as oldest
        uses = uses.select("user", "item", "tag", recency=(age + 1) ** -_DECAY)
        return [column.to_numpy() for column in uses.sort(pl.all())]


class UserPosts(_PostSignal):
    """The vote of the user's posts, by their items' similarity to this one."""

    id, label, needs = "user_posts", "user's similar posts", (TAGGERS,)

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._own, self._users = context.signal(ItemTags), context.signal(UserTags)

    def chances(self, batch: Batch) -> Scores:
        rows = np.zeros((len(batch), len(self.catalog.data.tags)), np.float32)
        for row, query, subject in zip(rows, batch, batch.cached(self._own.subjects), strict=True):
            if query.user is not None:
                np.put(row, *subject)
                items, _, posts, tags = query.cached(self._users.posts)
                similarity = np.square(rows_of(self.catalog.tag_weights, items).times(row))
                row[:] = _vote(similarity, posts, tags, len(row), _UNSEEN_SIMILARITY)
        return rows


def _vote(weights: Scores, posts: Positions, tags: Positions, n_tags: int, unseen: float) -> Scores:
    return (np.bincount(tags, weights[posts], n_tags) / (weights.sum() + unseen)).astype(np.float32)
