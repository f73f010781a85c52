"""Evidence on every tag of every item, from other items.

Each is a *log lift* [cell]: the logarithm of how often the tag is seen, over how often it would be
by chance. A little is added to both, so it is 0 where nothing could be expected.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.data import matrices

Doubles = NDArray[np.float64]

_DOUBT = 1.0
_N_NEIGHBOURS, _CHAMPIONS, _ROWS_AT_ONCE = 100, 200, 500


def neighbours(catalog: Catalog, vectors: csr_array) -> csr_array:
    """[item, item], of those with tags: the nearest by cosine, weighted to sum to their number.

    That is their effective number, in which the far ones count for little.
    """
    vectors = matrices.scaled(vectors, rows=catalog.item_sizes > 0)
    vectors.eliminate_zeros()
    vectors = matrices.narrowed(matrices.unit_rows(vectors))
    # Only a column's strongest items are sought through it, or the work would be quadratic.
    champions, blocks = _strongest(vectors.T.tocsr(), _CHAMPIONS), []
    for start in range(0, vectors.shape[0], _ROWS_AT_ONCE):
        cosines = csr_array(vectors[start : start + _ROWS_AT_ONCE] @ champions)
        rows = np.repeat(np.arange(cosines.shape[0]) + start, np.diff(cosines.indptr))
        cosines.data[cosines.indices == rows] = 0
        blocks.append(_strongest(cosines, _N_NEIGHBOURS).power(2))
    weights = csr_array(sparse.vstack(blocks, format="csr"))
    squares = np.maximum(weights.power(2).sum(axis=1), 1e-30)
    return matrices.scaled(weights, rows=weights.sum(axis=1) / squares)


def among_neighbours(trusts: csr_array, nearest: csr_array) -> Doubles:
    """`trusts` is [item, tag], and counts each cell from 0 to 1."""
    n_voters, has_say = nearest.sum(axis=1), nearest.sum(axis=0)
    says, lifts = trusts.T @ has_say.astype(np.float64), [np.empty(0)]
    for start in range(0, trusts.shape[0], _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        if (cells := trusts[block].tocoo()).nnz:
            seen = csr_array(nearest[block] @ trusts)[cells.row, cells.col]
            own = has_say[block][cells.row].astype(np.float64)
            usual = (says[cells.col] - own * cells.data) / np.maximum(has_say.sum() - own, 1e-6)
            expected = n_voters[block][cells.row] * usual.clip(0, 1)
            lifts.append(np.log((seen + _DOUBT) / (expected + _DOUBT)))
    return np.concatenate(lifts)


def beside_other_tags(catalog: Catalog, trusts: csr_array) -> Doubles:
    """The mean over the item's other tags, of the lift among the other items that have each."""
    from taglore.kernels.cooccurrence import add_log_lifts

    usual = trusts.sum(axis=0).astype(np.float64) / np.count_nonzero(catalog.item_sizes)
    sums, scratch = np.zeros(trusts.nnz), np.zeros(len(usual))
    add_log_lifts(_rows(trusts), _rows(trusts.T.tocsr()), usual, _DOUBT, scratch, sums)
    return sums / (trusts.sum(axis=1)[catalog.cell_items] - trusts.data + _DOUBT / 2)


def _strongest(matrix: csr_array, n: int) -> csr_array:
    """Each row's n highest cells, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > n):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -n)[:-n]] = 0
    matrix.eliminate_zeros()
    return matrix


def _rows(matrix: csr_array) -> tuple[NDArray[Any], NDArray[Any], Doubles]:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return starts, columns, matrix.data.astype(np.float64)
