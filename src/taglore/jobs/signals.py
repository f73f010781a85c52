"""Cheap measures of how alike items are, each from 0 to 1 and linear in memory."""

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.ranking import Positions, Scores
from taglore.data.matrices import unit_rows
from taglore.models.posterior import Mixtures

Embedding = NDArray[np.int16]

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
        return (self._rows[items] @ self._columns).toarray()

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
    """Cosines of the rows of an embedding, where positive."""

    def __init__(self, embedding: Embedding) -> None:
        self._rows = embedding.astype(np.float32)

    def scores(self, items: Positions) -> Scores:
        products = self._rows[items] @ self._rows.T
        products /= np.float32(_EMBEDDING_LENGTH**2)
        return np.clip(products, 0, 1, out=products)


class Renown:
    """How near two items are in popularity, on a log scale."""

    def __init__(self, sizes: NDArray[np.number]) -> None:
        levels = np.log1p(sizes, dtype=np.float32)
        self._levels = levels / max(levels.max(), 1)

    def scores(self, items: Positions) -> Scores:
        return 1 - np.abs(self._levels[items, None] - self._levels)


def topic_overlap(topics: Mixtures, n_items: int) -> SparseProduct:
    """The Bhattacharyya coefficient of items' topic shares, averaged over the chains.

    It ranks much as the Jensen-Shannon divergence does, and is a sparse dot product.
    """
    totals = topics.summed_counts[0].sum(axis=1, dtype=np.float32)
    least = np.ceil(_SLIGHT_SHARE * totals)[:, None].astype(topics.summed_counts.dtype)
    least = np.minimum(least, topics.summed_counts.max(axis=2, keepdims=True))
    by_chain = []
    for counts, threshold in zip(topics.summed_counts, least, strict=True):
        cells = np.flatnonzero(counts >= threshold)
        rows, columns = np.divmod(cells, counts.shape[1])
        roots = np.sqrt(counts.ravel()[cells], dtype=np.float32)
        shape = (n_items, counts.shape[1])
        by_chain.append(csr_array((roots, (topics.codes[rows], columns)), shape=shape))
    return SparseProduct(unit_rows(csr_array(sparse.hstack(by_chain, format="csr"))))


def latent_embedding(tag_weights: csr_array, seed: int) -> Embedding:
    """Latent semantic analysis of the items' tags. An item with no shared tag gets zeros."""
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    shared = tag_weights[:, np.flatnonzero(np.bincount(tag_weights.indices) > 1)]
    n_dimensions = min(_LATENT_DIMENSIONS, min(shared.shape) // 2)
    if n_dimensions == 0:
        return np.zeros((shared.shape[0], 1), np.int16)
    with threadpool_limits(1):
        *_, axes = randomized_svd(shared, n_dimensions, n_iter=4, random_state=seed % 2**32)
    rows = shared @ axes.T
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    # Rounding noise must not be stretched to full length.
    scaled = rows * (_EMBEDDING_LENGTH / np.where(lengths > 1e-3, lengths, np.inf))
    return np.asarray(np.rint(scaled), np.int16)
