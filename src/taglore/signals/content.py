"""Similarity of items by their tags, topics, latent users and popularity."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import index
from taglore.data.matrices import Positions, Scores, row_of, unit_rows
from taglore.data.needs import SHARED_AUDIENCE, TAGGINGS
from taglore.models import ITM
from taglore.ranking.reasons import tags_in_common
from taglore.ranking.scorer import Candidates, Query, Reasons
from taglore.signals.cooccurrence import (
    ItemSimilarity,
    SharedLikes,
    SharedTaggers,
    SparseSimilarity,
)
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, State
from taglore.signals.svd import truncated_svd
from taglore.signals.words import WordCosine

_LSA_DIMENSIONS, _USER_DIMENSIONS, _UNSEEN_USERS = 200, 100, 3
_ROUNDING = 0.002  # what rounding can make of a cosine of 0
_SLIGHT_SHARE = 0.01


class TagCosine(SparseSimilarity):
    """The cosine of the tags' TF-IDF weights."""

    id, label, needs = "tag_cosine", "tags", (TAGGINGS,)
    ignores = ()

    @property
    def rows(self) -> csr_array:
        return self.catalog.tag_weights

    def abstains(self, query: Query) -> bool:
        return query.text is not None and not len(query.tags)

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return tags_in_common(self.catalog, query, answers)

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        return self.products(row_of(self.catalog.weighted(tags), 0), candidates)


class TopicOverlap(SparseSimilarity):
    """The Bhattacharyya coefficient of ITM's topic shares, averaged over the chains.

    It ranks much as the Jensen-Shannon divergence does, and is a sparse dot product.
    """

    id, label, needs = "topic_overlap", "topics", (TAGGINGS,)
    ignores, is_evidence = (), False  # unrelated tags share a topic where topics are few
    has_candidates = False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._itm = context.fitted(ITM)

    @index
    def rows(self) -> csr_array:
        topics = self._itm.posterior.topics
        return _root_shares(topics.summed_counts, topics.codes, len(self.catalog.data.items))

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        roots = _root_shares(self._itm.posterior.fold_in(tags)[:, None], np.zeros(1, np.uint32), 1)
        return self.products(row_of(roots, 0), candidates)


class LSA(ItemSimilarity):
    """Latent semantic analysis of the tags that two or more items have: cosines, where positive."""

    id, label, needs = "lsa", "latent tags", (TAGGINGS,)
    ignores, has_candidates = (), False

    @classmethod
    def fit(cls, context: FitContext) -> State:
        weights = context.catalog.tag_weights
        _, axes = truncated_svd(weights[:, _shared_tags(weights)], _LSA_DIMENSIONS, context.seed)
        return {"axes": np.ascontiguousarray(axes.T, np.float16)}

    @index
    def vectors(self) -> NDArray[np.int16]:
        return self._embedded(self.catalog.tag_weights)

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return self._cosines(self.vectors[item], candidates)

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        return self._cosines(self._embedded(self.catalog.weighted(tags))[0], candidates)

    def _cosines(self, vector: NDArray[np.int16], candidates: Candidates) -> Scores:
        cosines = matrices.cosines(vector, self.vectors[candidates])
        return np.minimum(cosines, 1) * (cosines > _ROUNDING)

    def _embedded(self, tag_weights: csr_array) -> NDArray[np.int16]:
        """An item with no shared tag gets zeros."""
        weights = tag_weights[:, self._shared]
        used = np.unique(weights.indices)
        rows = weights[:, used] @ self.state["axes"][used].astype(np.float32)
        return matrices.whole_rows(rows).astype(np.int16)

    @cached_property
    def _shared(self) -> Positions:
        return _shared_tags(self.catalog.tag_weights)


class LatentUsers(ItemSimilarity):
    """The same for the items' users, so that two items need share none. Few users count less."""

    id, label, needs = "latent_users", "latent users", (SHARED_AUDIENCE,)
    is_evidence = has_candidates = False

    @classmethod
    def fit(cls, context: FitContext) -> State:
        catalog = context.catalog
        rows = unit_rows(matrices.scaled(catalog.audience, columns=(1 + catalog.n_items) ** -0.5))
        weighted = matrices.scaled(rows, rows=np.log1p(catalog.n_users))
        _, axes = truncated_svd(weighted, _USER_DIMENSIONS, context.seed)
        vectors = matrices.whole_rows(rows @ axes.T)
        vectors *= np.sqrt(catalog.n_users / (catalog.n_users + _UNSEEN_USERS))[:, None]
        return {"vectors": np.rint(vectors).astype(np.int16)}

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return self.to_each(np.array([item]), candidates)[0]

    def to_each(self, items: Positions, candidates: Candidates) -> Scores:
        vectors = self.state["vectors"]
        return matrices.cosines(vectors[items], vectors[candidates]).clip(0, 1)


class PopularityMatch(ItemSimilarity):
    """How near two items are in popularity, on a log scale; or 0 if nothing is known of either."""

    id, label = "popularity_match", "renown"
    is_evidence = has_candidates = False

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._by_users = context.has_signal(SharedTaggers) or context.has_signal(SharedLikes)
        self._words = context.signal(WordCosine) if context.has_signal(WordCosine) else None

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        own = self._levels[item]
        nearness: Scores = 1 - np.abs(own - self._levels[candidates])
        return nearness * (self._is_known[candidates] & (own > 0))

    @cached_property
    def _levels(self) -> Scores:
        sizes = self.catalog.n_users if self._by_users else self.catalog.item_sizes
        levels = np.log1p(sizes, dtype=np.float32)
        return np.divide(levels, max(levels.max(), 1), out=levels)

    @cached_property
    def _is_known(self) -> matrices.Mask:
        n_words = np.diff(self._words.rows.indptr) if self._words else 0
        return self._levels + self.catalog.item_sizes + n_words > 0


def _shared_tags(tag_weights: csr_array) -> Positions:
    return np.flatnonzero(np.bincount(tag_weights.indices) > 1)


def _root_shares(by_chain: NDArray[Any], codes: NDArray[np.uint32], n_codes: int) -> csr_array:
    """From [chain, row, topic] to [code, chain and topic], less the slight shares."""
    least = _SLIGHT_SHARE * by_chain[0].sum(axis=1, dtype=np.float32)[:, None]
    if by_chain.dtype.kind == "u":  # comparing in the counts' own type is much faster
        least = np.ceil(least).astype(by_chain.dtype)
    parts = []
    for counts in by_chain:
        cells = np.flatnonzero(counts >= np.minimum(least, counts.max(axis=1, keepdims=True)))
        rows, columns = np.divmod(cells, counts.shape[1])
        roots = np.sqrt(counts.ravel()[cells], dtype=np.float32)
        parts.append(csr_array((roots, (codes[rows], columns)), shape=(n_codes, counts.shape[1])))
    return unit_rows(csr_array(sparse.hstack(parts, format="csr")))
