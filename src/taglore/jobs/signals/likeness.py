"""Cheap measures of how alike items are, each from 0 to 1 and linear in memory."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.ranking import Positions, Scores
from taglore.data.corpus import Codes
from taglore.data.matrices import unit_rows
from taglore.models.itm.posterior import Mixtures

Axes = NDArray[np.float16]  # [shared tag, dimension]

_LATENT_DIMENSIONS = 200
_SLIGHT_SHARE = 0.01
_UNSEEN_PEOPLE, _COINCIDENCE = 3, 0.9
# Dot products of integer vectors this long are exact in float32, in any order of summing. So a
# batch equals the single calls bit for bit, whatever BLAS does.
_EMBEDDING_LENGTH = 4000


class Signal(Protocol):
    def scores(self, items: Positions) -> Scores:
        """[item given, every item]."""


class SparseProduct:
    """Dot products of the rows of a sparse matrix."""

    def __init__(self, rows: csr_array) -> None:
        self._rows = rows

    def scores(self, items: Positions) -> Scores:
        return self.against(self._rows[items])

    def against(self, rows: csr_array) -> Scores:
        return (rows @ self._columns).toarray()

    @cached_property
    def _columns(self) -> csr_array:
        return self._rows.T.tocsr()


class SharedPeople:
    """Cosine of the people who chose each item, discounted so that a lone one proves little."""

    def __init__(self, marks: csr_array) -> None:
        self._shared = SparseProduct(marks)
        self._scale = 1 / np.sqrt(np.diff(marks.indptr) + _UNSEEN_PEOPLE, dtype=np.float32)

    def scores(self, items: Positions) -> Scores:
        shared = np.maximum(self._shared.scores(items) - np.float32(_COINCIDENCE), 0)
        return shared * self._scale[items, None] * self._scale


class LatentCosine:
    """Cosines of items' tag weights along some axes, where positive."""

    def __init__(self, tag_weights: csr_array, axes: Axes) -> None:
        self._shared, self._axes = _shared_tags(tag_weights), axes.astype(np.float32)
        self._rows = self._embedded(tag_weights)

    def scores(self, items: Positions) -> Scores:
        return self._cosines(self._rows[items])

    def against(self, tag_weights: csr_array) -> Scores:
        return self._cosines(self._embedded(tag_weights))

    def _cosines(self, rows: Scores) -> Scores:
        products = rows @ self._rows.T
        products /= np.float32(_EMBEDDING_LENGTH**2)
        return np.clip(products, 0, 1, out=products)

    def _embedded(self, tag_weights: csr_array) -> Scores:
        """An item with no shared tag gets zeros."""
        rows = tag_weights[:, self._shared] @ self._axes
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        # Rounding noise must not be stretched to full length.
        rows *= np.float32(_EMBEDDING_LENGTH) / np.where(lengths > 1e-3, lengths, np.inf)
        return np.rint(rows, out=rows)


class Renown:
    """How near two items are in popularity, on a log scale. That of an unknown one says nothing."""

    def __init__(self, sizes: NDArray[np.number]) -> None:
        levels = np.log1p(sizes, dtype=np.float32)
        self._levels = levels / max(levels.max(), 1)

    def scores(self, items: Positions) -> Scores:
        own = self._levels[items, None]
        return (1 - np.abs(own - self._levels)) * (own > 0)


class TopicOverlap(SparseProduct):
    """The Bhattacharyya coefficient of items' topic shares, averaged over the chains.

    It ranks much as the Jensen-Shannon divergence does, and is a sparse dot product.
    """

    def __init__(self, topics: Mixtures, n_items: int) -> None:
        super().__init__(_root_shares(topics.summed_counts, topics.codes, n_items))

    def against_counts(self, counts: NDArray[np.float64]) -> Scores:
        """For one item's [chain, topic]."""
        return self.against(_root_shares(counts[:, None], np.zeros(1, np.uint32), 1))


def latent_axes(tag_weights: csr_array, seed: int) -> Axes:
    """Latent semantic analysis of the tags that items share."""
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    shared = tag_weights[:, _shared_tags(tag_weights)]
    n_dimensions = min(_LATENT_DIMENSIONS, min(shared.shape) // 2)
    if n_dimensions == 0:
        return np.zeros((shared.shape[1], 1), np.float16)
    with threadpool_limits(1):
        *_, axes = randomized_svd(shared, n_dimensions, n_iter=4, random_state=seed % 2**32)
    return np.ascontiguousarray(axes.T, np.float16)


def _shared_tags(tag_weights: csr_array) -> Positions:
    return np.flatnonzero(np.bincount(tag_weights.indices) > 1)


def _root_shares(by_chain: NDArray[Any], codes: Codes, n_codes: int) -> csr_array:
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
