"""Similarity of items by their tags, topics, words and popularity."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.catalog import index
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import Positions, Scores, row_of, unit_rows
from taglore.data.needs import TAGGINGS, TEXTS
from taglore.models import ITM
from taglore.ranking.reasons import shared_columns
from taglore.ranking.scorer import Candidates, Query, Reason, Reasons
from taglore.signals.cooccurrence import (
    ItemSimilarity,
    SharedLikes,
    SharedTaggers,
    SparseSimilarity,
)
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, State

_LSA_DIMENSIONS = 200
# Dot products of integer vectors this long are exact in float32, in any order of summing. So a
# score is the same among any candidates, whatever BLAS does.
_VECTOR_LENGTH = 4000
_SLIGHT_SHARE = 0.01
_WORDS_AN_ITEM = 50  # its weightiest, so that the model stays small


class TagCosine(SparseSimilarity):
    """The cosine of the tags' TF-IDF weights."""

    id, label, needs = "tag_cosine", "tags", (TAGGINGS,)
    ignores = ()

    @property
    def rows(self) -> csr_array:
        return self.catalog.tag_weights

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        return self.products(row_of(self.catalog.weighted(tags), 0), candidates)


class TopicOverlap(SparseSimilarity):
    """The Bhattacharyya coefficient of ITM's topic shares, averaged over the chains.

    It ranks much as the Jensen-Shannon divergence does, and is a sparse dot product.
    """

    id, label, needs = "topic_overlap", "topics", (TAGGINGS,)
    ignores = ()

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

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        return self._itm.similarity.reasons(query, answers)


class LSA(ItemSimilarity):
    """Latent semantic analysis of the tags that two or more items have: cosines, where positive."""

    id, label, needs = "lsa", "latent tags", (TAGGINGS,)
    ignores = ()

    @classmethod
    def fit(cls, context: FitContext) -> State:
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        weights = context.catalog.tag_weights
        shared = weights[:, _shared_tags(weights)]
        if not (size := min(_LSA_DIMENSIONS, min(shared.shape) // 2)):
            return {"axes": np.zeros((shared.shape[1], 1), np.float16)}
        with threadpool_limits(1):
            *_, axes = randomized_svd(shared, size, n_iter=4, random_state=context.seed % 2**32)
        return {"axes": np.ascontiguousarray(axes.T, np.float16)}

    @index
    def vectors(self) -> NDArray[np.int16]:
        return self._embedded(self.catalog.tag_weights)

    def to_item(self, item: int, candidates: Candidates) -> Scores:
        return self._cosines(self.vectors[item], candidates)

    def to_tags(self, tags: Positions, candidates: Candidates) -> Scores:
        return self._cosines(self._embedded(self.catalog.weighted(tags))[0], candidates)

    def _cosines(self, vector: NDArray[np.int16], candidates: Candidates) -> Scores:
        products = self.vectors[candidates].astype(np.float32) @ vector.astype(np.float32)
        return np.clip(products / np.float32(_VECTOR_LENGTH**2), 0, 1)

    def _embedded(self, tag_weights: csr_array) -> NDArray[np.int16]:
        """An item with no shared tag gets zeros."""
        weights = tag_weights[:, self._shared]
        used = np.unique(weights.indices)
        rows = weights[:, used] @ self.state["axes"][used].astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        # Rounding noise must not be stretched to full length.
        rows *= np.float32(_VECTOR_LENGTH) / np.where(lengths > 1e-3, lengths, np.inf)
        return np.rint(rows, out=rows).astype(np.int16)

    @cached_property
    def _shared(self) -> Positions:
        return _shared_tags(self.catalog.tag_weights)


class WordCosine(SparseSimilarity):
    """The cosine of the TF-IDF weights of titles and texts, which need no tags or users."""

    id, label, needs = "word_cosine", "words", (TEXTS,)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if context.parent:  # no split holds texts out
            return context.parent.states.get(cls.id)
        lexicon = Lexicon.of(context.catalog.data, "english", min_df=2, max_df=1, of_tagged=False)
        if not lexicon.counts.nnz:
            return None
        weights = matrices.tf_idf(lexicon.counts, matrices.rarity(lexicon.counts))
        rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        by_weight = np.lexsort((-weights.data, rows))
        weights.data[by_weight[np.arange(weights.nnz) - weights.indptr[rows] >= _WORDS_AN_ITEM]] = 0
        weights.eliminate_zeros()
        return {"weights": unit_rows(weights), "words": lexicon.words.names.to_frame()}

    @property
    def rows(self) -> csr_array:
        return self.state["weights"]

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        profile, words = np.zeros(self.rows.shape[1], np.float32), self.state["words"].to_series()
        np.put(profile, *matrices.rows_of(self.rows, query.items)[1:])
        shared = shared_columns(self.rows, profile, answers)
        return [[Reason("word", None, words[code]) for code in codes] for codes in shared]


class PopularityMatch(ItemSimilarity):
    """How near two items are in popularity, on a log scale; or 0 if nothing is known of either."""

    id, label = "popularity_match", "renown"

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
