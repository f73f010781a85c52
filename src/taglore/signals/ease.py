"""EASE: ridge regression from items to items, solved anew for each query.

With A the matrix [item, user or tag], a profile x is scored as A z, where z = (AᵀA + λI)⁻¹ Aᵀ x.
That is Steck's EASE without its zero diagonal, which scaling by popularity makes up for. Its dense
inverse is never formed. Where A is small, a few steps of conjugate gradients give z.

Otherwise a query must not read all of A. Its leading singular vectors V, with the squared singular
values Λ, are stored, and AᵀA = V Λ Vᵀ + R. Then (R + λI) z = (I - V Λ (Λ + λI)⁻¹ Vᵀ) Aᵀ x. That is
solved only for the users and tags nearest to the profile. For the rest, R counts as a constant.
Last, the part of z along V is put right, since it is known exactly.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.linalg import norm
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import Catalog, index
from taglore.data.matrices import Positions, Scores, row_of
from taglore.data.needs import AUDIENCE
from taglore.data.sparse_rows import (
    highest,
    products_between,
    rows_of,
    some_rows,
    top_places,
    union,
)
from taglore.data.timeline import by_user, faded
from taglore.evaluation.holdouts import FEWEST_TO_LEARN_FROM, held_out_likes
from taglore.evaluation.metrics import climb, measure
from taglore.ranking.reasons import leading_causes
from taglore.ranking.scorer import ALL, Batch, Candidates, Query, Reasons
from taglore.signals.fitting import FitContext
from taglore.signals.relative import RelativeSignal, to_best
from taglore.signals.signal import Context, State
from taglore.signals.svd import truncated_svd

_DAMPING = 0.25  # the power of its size by which a busy user, item or tag is scaled down
_HALF_LIFE = 0.4  # a share of all events
_STEPS, _LOCAL_STEPS = 6, 2  # further ones hardly change the first hundred items
_SOLVED_WHOLE = 100_000  # cells and rows of A
_DIMENSIONS, _LOCAL_CELLS, _MOST_LOCAL_FEATURES, _COST_POWER = 32, 15_000, 1000, 0.4
_SHORTLISTED, _ITEMS_OF_A_TAG = (120, 80), 2000
_LINKED = np.float32(0.05)
_PROMINENT = 0.99  # the quantile of taggings from which an unchosen item counts in full
_TUNING_EXAMPLES, _TUNING_METRIC = 400, "nDCG@30"  # which is less noisy than at 10
_TUNING_WEIGHTS = np.float32(0.7), np.float32(0.18)  # of EASE and of popularity


class _Settings(NamedTuple):
    tags: float = 0.7  # their weight against the users
    ridge: float = 6.0  # λ
    tagging: float = matrices.TAGGING_WEIGHT  # how much tagging an item says that one likes it


class Profile(NamedTuple):
    """x. An item may come more than once."""

    items: Positions
    weights: Scores


class _Solution(NamedTuple):
    weights: Scores  # z
    shortlist: Positions | None = None


class Ease(RelativeSignal):
    id, label, needs = "ease", "regression", (AUDIENCE,)

    @classmethod
    def fit(cls, context: FitContext) -> State:
        whole = context.origin and context.origin.whole
        tuned = context.parent or whole or (context.update and context.update.previous)
        if tuned and tuned.has_signal(cls):
            settings = _Settings(*(tuned.states[cls.id][name] for name in _Settings._fields))
        else:
            settings = _tuned(context.sample("user"))
        if "recommend" in context.config.weights:  # a shortlist serves only if EASE has its weight
            return settings._asdict() | {"axes": None}
        return cls.fitted(context, settings, context.seed).state

    @classmethod
    def fitted(cls, context: Context, settings: _Settings, seed: int) -> "Ease":
        """Its `axes` are Λ^½ Vᵀ."""
        ease = cls(context, settings._asdict() | {"axes": None})
        if (features := ease.item_features).nnz + features.shape[0] > _SOLVED_WHOLE:
            values, vectors = truncated_svd(features, _DIMENSIONS, seed)
            ease.state["axes"] = np.ascontiguousarray(values[:, None] * vectors, np.float32)
        return ease

    @property
    def is_solved_whole(self) -> bool:
        return self.state["axes"] is None

    def candidates(self, query: Query) -> Positions | None:
        return self.shortlist(query)

    def shortlist(self, query: Query) -> Positions | None:
        return None if self.is_solved_whole else query.cached(self._solution).shortlist

    def unscaled(self, query: Query, items: Candidates) -> Scores:
        weights = query.cached(self._solution).weights
        return (query.cached(self.features_of, items) @ weights) * self._prominence[items]

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """The query's items or tags that share the most users and tags with each answer."""
        (own, strengths), features = query.liked(self.preferences), self.item_features
        factors = (strengths / self._lengths[own])[:, None]
        closeness = [products_between(features, own, answers) * factors]
        for items, weights in map(self._items_of_tag, query.tags.tolist()):
            sums = rows_of(features, items).summed(weights)
            closeness.append(rows_of(features, answers).times(sums / (norm(sums) or 1)))
        return leading_causes(self.catalog, answers, own, query.tags, np.vstack(closeness).T)

    def profile(self, query: Query) -> Profile:
        own = query.liked(self.history if query.repeats else self.preferences)
        parts = [own, *map(self._items_of_tag, query.tags.tolist())]
        return Profile(*map(np.concatenate, zip(*parts, strict=True)))

    def overlaps(self, query: Query) -> Scores:
        """Aᵀ x."""
        items, weights = query.cached(self.profile)
        sums = rows_of(self.item_features, items).summed(weights * self.item_scale[items])
        return sums.astype(np.float32)

    def features_of(self, query: Query, items: Candidates) -> csr_array:
        return some_rows(self.item_features, items)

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
        """A: the `linking_users`, and then the tags that have several items."""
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
    def linking_users(self) -> tuple[Positions, Scores]:
        """Those with several items, and the factors of their columns."""
        sizes = np.diff(self.preferences.indptr)
        return np.flatnonzero(sizes > 1), _damped(sizes[sizes > 1] + 1)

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

    @cached_property
    def _lengths(self) -> Scores:
        """Of A's rows, or 1 for an empty one."""
        lengths = np.sqrt(self.item_features.power(2).sum(axis=1))
        return np.where(lengths > 0, lengths, np.float32(1))

    @cached_property
    def _costs(self) -> tuple[Positions, Scores]:
        """The cells of A's columns, and a factor that puts the long ones at a disadvantage."""
        sizes = np.diff(self.feature_items.indptr).astype(np.intp)
        return sizes, np.power(sizes, -_COST_POWER, dtype=np.float32)

    @cached_property
    def _eigenvalues(self) -> Scores:
        return np.square(self.state["axes"]).sum(axis=1) + np.float32(1e-12)

    def _items_of_tag(self, tag: int) -> tuple[Positions, Scores]:
        """With weights as long as one item's."""
        items, uses = row_of(self.catalog.tag_items, tag)
        leading = top_places(uses, _ITEMS_OF_A_TAG)
        return items[leading], np.sqrt(uses[leading] / uses[leading].sum())

    def _solution(self, query: Query) -> _Solution:
        overlaps, ridge = query.cached(self.overlaps), np.float32(self.state["ridge"])
        if (axes := self.state["axes"]) is None:
            a, a_t = self.item_features, self.feature_items
            return _Solution(_solve(lambda z: a_t @ (a @ z) + ridge * z, overlaps, _STEPS))
        along_axes = axes @ overlaps / (self._eigenvalues + ridge)  # Λ^½ Vᵀ z
        target = overlaps - along_axes @ axes
        near = self._nearest_features(overlaps, target)
        gather, own_axes = self.feature_items[near], axes.take(near, axis=1)
        spread = gather.T

        def times(z: Scores) -> Scores:
            return gather @ (spread @ z) - (own_axes @ z) @ own_axes + ridge * z

        weights = target / (self._eigenvalues.min() + ridge)
        weights[near] = _solve(times, target[near], _LOCAL_STEPS)
        weights += ((along_axes - axes @ weights) / self._eigenvalues) @ axes
        # A plain vote finds the well-known items, which other signals favour.
        pools = []
        for votes, n in zip((weights[near], np.square(overlaps[near])), _SHORTLISTED, strict=True):
            scores = spread @ votes
            scores[query.seen] = 0
            pools.append(highest(scores, n))
        return _Solution(weights, union(pools))

    def _nearest_features(self, overlaps: Scores, target: Scores) -> Positions:
        """Those that the profile shares beyond chance, as many as `_LOCAL_CELLS` allows."""
        sizes, factors = self._costs
        (shared,) = (overlaps > 0).nonzero()
        merits = target[shared] * factors[shared]
        leading = top_places(merits, _MOST_LOCAL_FEATURES)
        near = shared[leading[np.argsort(-merits[leading], kind="stable")]]
        return near[: sizes[near].cumsum().searchsorted(_LOCAL_CELLS) + 1]


def linked_popularity(catalog: Catalog, links: Scores, items: Candidates) -> Scores:
    """Log popularity, as far as other signals link the items to the query."""
    logs = np.log(catalog.n_users[items] + 1, dtype=np.float32)
    return logs * np.minimum(links / _LINKED, 1)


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

    @lru_cache(2)
    def fitted(settings: _Settings) -> Ease:
        return Ease.fitted(context.on(train), settings, context.seed)

    def outcomes(settings: _Settings) -> Iterator[float]:
        ease = fitted(settings._replace(ridge=_Settings().ridge))
        ease.state["ridge"] = settings.ridge  # on which no matrix depends

        def blend(batch: Batch, candidates: Candidates) -> Scores:
            scores = ease.score(batch, candidates)
            popularity = to_best(linked_popularity(train, scores, candidates), ALL)
            return _TUNING_WEIGHTS[0] * scores + _TUNING_WEIGHTS[1] * popularity

        return (
            measure(_TUNING_METRIC, one.scores, one.relevant, len(one.example.relevant))
            for one in holdout.scored(blend, 1, 1, ease.candidates)
        )

    return climb(_Settings(), factors, outcomes, early_stopping=True)


def _damped(sizes: NDArray[np.number]) -> Scores:
    return np.power(sizes, -_DAMPING, dtype=np.float32)


def _solve(times: Callable[[Scores], Scores], target: Scores, n_steps: int) -> Scores:
    """Conjugate gradients."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target
    error = residual @ residual
    for _ in range(n_steps):
        image = times(direction)
        if not (curvature := direction @ image) > 0 or not error:
            break
        solution += (step := error / curvature) * direction
        residual -= step * image
        error, before = residual @ residual, error
        direction = residual + np.float32(error / before) * direction
    return solution
