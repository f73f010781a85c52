"""EASE: ridge regression from items to items, solved anew for each query.

With A the matrix [item, user or tag], a profile x is scored as A (AᵀA + λI)⁻¹ Aᵀ x. That is Steck's
EASE without its zero diagonal, which scaling by popularity makes up for. Its dense inverse is never
formed: a few steps of conjugate gradients need only products with A, so memory follows the
non-zeros and only three settings are learned.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import Catalog, index
from taglore.data.matrices import Positions, Scores
from taglore.data.needs import AUDIENCE
from taglore.data.timeline import by_user, faded
from taglore.evaluation.holdouts import FEWEST_TO_LEARN_FROM, held_out_likes
from taglore.evaluation.metrics import climb, measure
from taglore.ranking.reasons import leading_causes
from taglore.ranking.scorer import ALL, Batch, Candidates, DenseScorer, Query, Reasons
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Signal, State

_DAMPING = 0.25  # the power of its size by which a busy user, item or tag is scaled down
_HALF_LIFE = 0.4  # a share of all events
_STEPS = 6  # further ones hardly change the first hundred items
_LINKED = np.float32(0.05)
_PROMINENT = 0.99  # the quantile of taggings from which an unchosen item counts in full
_TUNING_EXAMPLES, _TUNING_METRIC = 400, "nDCG@30"  # which is less noisy than at 10
_TUNING_WEIGHTS = np.float32(0.7), np.float32(0.18)  # of EASE and of popularity


class _Settings(NamedTuple):
    tags: float = 0.7  # their weight against the users
    ridge: float = 6.0  # λ
    tagging: float = matrices.TAGGING_WEIGHT  # how much tagging an item says that one likes it


class Ease(Signal, DenseScorer):
    id, label, needs = "ease", "regression", (AUDIENCE,)
    batch_size = 16  # enough to share the reading of a sparse matrix, and few enough for the cache

    @classmethod
    def fit(cls, context: FitContext) -> State:
        whole = context.origin and context.origin.whole
        tuned = context.parent or whole or (context.update and context.update.previous)
        if tuned and tuned.has_signal(cls):
            return tuned.states[cls.id]
        tags, ridge, tagging = _tuned(context.sample("user"))
        return {"tags": tags, "ridge": ridge, "tagging": tagging}

    def score_all(self, batch: Batch) -> Scores:
        gather, spread = self.feature_items, self.feature_items.T
        ridge = np.float32(self.state["ridge"])
        target = gather @ (batch.cached(self.profiles) * self.item_scale[:, None])
        scores = spread @ _solve(lambda z: gather @ (spread @ z) + ridge * z, target)
        return relative_to_best(scores.T * self._prominence, batch)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """The query's items or tags that share the most users and tags with each answer."""
        (own, strengths), features = query.liked(self.preferences), self.item_features
        causes = features[own]
        if len(query.tags):
            of_tags = csr_array(self._items_of_tags(query.tags).T) @ features
            causes = csr_array(sparse.vstack([causes, of_tags]))
        closeness = (matrices.unit_rows(causes) @ features[answers].toarray().T).T
        closeness[:, : len(own)] *= strengths
        return leading_causes(self.catalog, answers, own, query.tags, closeness)

    def profiles(self, batch: Batch) -> Scores:
        """x, [item, query]."""
        profiles = np.zeros((len(self.catalog.data.items), len(batch)), np.float32)
        for column, query in zip(profiles.T, batch, strict=True):
            np.put(column, *query.liked(self.history if query.repeats else self.preferences))
            if len(query.tags):
                column += self._items_of_tags(query.tags).sum(axis=1)
        return profiles

    @index
    def preferences(self) -> csr_array:
        """[user, item]."""
        return matrices.preferences(self.catalog.data, self.state["tagging"]).T.tocsr()

    @index
    def history(self) -> csr_array:
        """The same by how often and how lately, which says more of what they will have again."""
        if (events := self.catalog.events) is None:
            return self.preferences
        ages = events.select(pl.col("age") - pl.col("age").min().over("user")).to_series()
        return by_user(self.catalog.data, events, faded(ages, _HALF_LIFE))

    @index
    def item_features(self) -> csr_array:
        """A, without the users and tags that have a single item."""
        catalog, user_scale = self.catalog, _damped(np.diff(self.preferences.indptr) + 1)
        n_tagged = np.bincount(catalog.tag_weights.indices, minlength=len(catalog.data.tags))
        parts = [
            matrices.scaled(self.preferences.T.tocsr(), rows=self.item_scale, columns=user_scale),
            matrices.scaled(
                catalog.tag_weights,
                rows=1 / _damped(catalog.item_sizes + 1),  # more tags are surer tags
                columns=self.state["tags"] * _damped(np.maximum(n_tagged, 1)),
            ),
        ]
        features = csr_array(sparse.hstack(parts, format="csr"))
        links_items = np.bincount(features.indices, minlength=features.shape[1]) > 1
        return matrices.narrowed(features[:, links_items])

    @index
    def feature_items(self) -> csr_array:
        return self.item_features.T.tocsr()

    @cached_property
    def item_scale(self) -> Scores:
        n_users = np.bincount(self.preferences.indices, minlength=len(self.catalog.data.items))
        return _damped(n_users + 1)

    @cached_property
    def _prominence(self) -> Scores:
        """How much an item was tagged is the only sign of its audience, where nobody chose it."""
        sizes = self.catalog.item_sizes.astype(np.float32)
        if not (is_unchosen := (self.catalog.n_users == 0) & (sizes > 0)).any():
            return np.ones_like(sizes)
        large = np.quantile(sizes[is_unchosen], _PROMINENT).astype(np.float32)
        shares = np.where(is_unchosen, np.minimum(sizes / large, 1), 1)
        return np.power(shares, _DAMPING, dtype=np.float32)

    def _items_of_tags(self, tags: Positions) -> Scores:
        """[item, tag given], in columns as long as one item's."""
        return np.sqrt(self.catalog.uses(tags) / self.catalog.tag_sizes[tags])


def relative_to_best(scores: Scores, batch: Batch) -> Scores:
    """[query, item] from 0 to 1, which is for the best item that has not been seen."""
    rows = np.maximum(scores, 0, order="C")
    for row, query in zip(rows, batch, strict=True):
        row[query.seen] = 0
    rows /= np.maximum(rows.max(axis=1, keepdims=True), np.float32(1e-30))
    return rows


def linked_popularity(catalog: Catalog, links: Scores, batch: Batch) -> Scores:
    """Log popularity, for the items that other signals link to the query."""
    logs = np.log1p(catalog.n_users.astype(np.float32))
    return relative_to_best(logs * np.minimum(links / _LINKED, 1), batch)


def _tuned(context: FitContext) -> _Settings:
    holdout = held_out_likes(context.splits())
    if len(holdout.examples) < FEWEST_TO_LEARN_FROM:
        return _Settings()
    holdout = replace(holdout, examples=holdout.examples[-_TUNING_EXAMPLES:])
    train, factors = holdout.train, {"tags": 1.6, "ridge": 2.0, "tagging": 2.5}
    if context.catalog.data.taggings.is_empty():
        del factors["tags"]
    if train.data.interactions.is_empty() or not matrices.taggers(train.data).nnz:
        del factors["tagging"]

    def outcomes(settings: _Settings) -> list[float]:
        ease = Ease(context.on(train), settings._asdict())

        def blend(batch: Batch, candidates: Candidates) -> Scores:
            popularity = linked_popularity(train, scores := ease.score(batch, ALL), batch)
            return (_TUNING_WEIGHTS[0] * scores + _TUNING_WEIGHTS[1] * popularity)[:, candidates]

        scored = holdout.scored(blend, Ease.batch_size, context.runtime.threads)
        return [measure(_TUNING_METRIC, one.scores, one.relevant) for one in scored]

    return climb(_Settings(), factors, outcomes)


def _damped(sizes: NDArray[np.number]) -> Scores:
    return np.power(sizes, -_DAMPING, dtype=np.float32)


def _solve(times: Callable[[Scores], Scores], target: Scores) -> Scores:
    """Conjugate gradients, for each column on its own."""
    ones = csr_array(np.ones((1, len(target)), np.float32))

    def dots(left: Scores, right: Scores) -> Scores:
        # NumPy would sum a lone column in another order than one of many.
        return ones @ (left * right) + np.float32(1e-30)

    solution, residual, direction = np.zeros_like(target), target.copy(), target
    error = dots(residual, residual)
    for _ in range(_STEPS):
        image = times(direction)
        step = error / dots(direction, image)
        solution += step * direction
        residual -= step * image
        error, before = dots(residual, residual), error
        direction = residual + error / before * direction
    return solution
