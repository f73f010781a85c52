"""Estimates of the chance that a post has each tag, from its item or its user."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Scores
from taglore.data import matrices
from taglore.jobs.signals.voting import nearest_vote

_DECAY = 0.5  # the power of its age by which a use fades, as in the base-level learning equation
_SUBJECT_TAGS = 20
_UNSEEN_POSTS, _UNSEEN_LIKENESS = 0.5, 0.1  # so that a few posts make nothing certain


class PostSignals:
    """Each takes `subjects` [draft, tag]: the item's own tags, or a guess at them from its text."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def own_tags(self, items: Sequence[int | None]) -> Scores:
        rows = np.zeros((len(items), len(self._catalog.data.tags)), np.float32)
        for row, item in zip(rows, items, strict=True):
            if item is not None:
                tags, chances = matrices.row_of(self._chances, item)
                row[tags] = chances
        return rows

    def similar_items(self, items: Sequence[int | None], subjects: Scores) -> Scores:
        cosines = csr_array(self._as_weights(subjects) @ self._by_tag)
        others = [-1 if item is None else item for item in items]
        cosines.data[cosines.indices == np.repeat(others, np.diff(cosines.indptr))] = 0
        return nearest_vote(cosines, self._chances)

    def of_users(self, users: Sequence[int | None], subjects: Scores) -> dict[str, Scores]:
        habits, alike = np.zeros_like(subjects), np.zeros_like(subjects)
        weights = self._as_weights(subjects).toarray()
        for row, user in enumerate(users):
            if user is not None:
                habits[row], alike[row] = self._of_user(user, weights[row])
        return {"user's tags": habits, "user's similar posts": alike}

    def _of_user(self, user: int, subject: Scores) -> tuple[Scores, Scores]:
        items, tags, recency = self._uses_by(user)
        distinct, firsts, post = np.unique(items, return_index=True, return_inverse=True)

        def vote(posts: Scores, abstaining: float) -> Scores:
            votes = np.bincount(tags, posts[post], len(subject))
            return (votes / (posts.sum() + abstaining)).astype(np.float32)

        ever, lately = np.ones(len(distinct), np.float32), recency[firsts]
        likeness = np.square(self._catalog.tag_weights[distinct] @ subject)
        habits = (vote(ever, _UNSEEN_POSTS) + vote(lately, _UNSEEN_POSTS)) / 2
        return habits, vote(likeness, _UNSEEN_LIKENESS)

    def _as_weights(self, subjects: Scores) -> csr_array:
        """The leading ones, to set against `tag_weights`."""
        n = min(_SUBJECT_TAGS, subjects.shape[1])
        least = np.partition(subjects, -n, axis=1)[:, [-n]]
        leading = csr_array(np.where(subjects >= least, np.sqrt(subjects), 0))
        return matrices.unit_rows(matrices.scaled(leading, columns=self._catalog.tag_rarity))

    def _uses_by(self, user: int) -> tuple[np.ndarray, ...]:
        users, *columns = self._uses
        rows = slice(*users.searchsorted(np.array([user, user + 1], users.dtype)))
        return tuple(column[rows] for column in columns)

    @cached_property
    def _uses(self) -> list[np.ndarray]:
        """By user: each tagging's item and tag, and how little it had faded by their latest."""
        taggings = self._catalog.data.taggings
        time = pl.col("time") if "time" in taggings else pl.lit(None, pl.Datetime)
        user = pl.col("user") if "user" in taggings else pl.lit(None, pl.UInt32)
        uses = taggings.select("item", "tag", user=user, time=time).drop_nulls("user")
        uses = uses.with_columns(pl.col("time").max().over("user", "item")).unique()
        days = (pl.col("time").max().over("user") - pl.col("time")).dt.total_seconds() / 86_400
        age = days.fill_null(days.max().over("user")).fill_null(0)  # undated counts as oldest
        uses = uses.select("user", "item", "tag", recency=(age + 1) ** -_DECAY)
        return [column.to_numpy() for column in uses.sort(pl.all())]

    @cached_property
    def _by_tag(self) -> csr_array:
        return self._catalog.tag_weights.T.tocsr()

    @cached_property
    def _chances(self) -> csr_array:
        """[item, tag]: the share of the item's posts that have it, had there been one more."""
        counts = self._catalog.tag_counts
        n_taggers = np.diff(matrices.taggers(self._catalog.data).indptr)
        n_posts = np.maximum(counts.max(axis=1).toarray(), n_taggers)
        return matrices.scaled(counts, rows=1 / (n_posts + 1))
