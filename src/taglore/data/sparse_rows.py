"""A few rows of a sparse matrix, and short sorted lists of codes: what one query works with.

SciPy's indexing and NumPy's set routines each take 30 to 100 µs before they start on the data.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.matrices import Mask, Positions, Scores

_SHORT, _GROUPS_A_PLACE = 2000, 4
_MOST_DENSE_CELLS = 2**20


class SparseRows(NamedTuple):
    """Their cells, row after row. Sums are in float64, so their order is lost in the rounding."""

    lengths: Positions
    columns: NDArray[np.integer]
    values: NDArray[Any]
    n_columns: int

    @property
    def places(self) -> Positions:
        """For each cell, the place of its row."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def times(self, vector: NDArray[Any]) -> Scores:
        """Each row's dot product with a dense vector."""
        return self.row_sums(self.values * vector.take(self.columns)).astype(np.float32)

    def row_sums(self, by_cell: NDArray[Any]) -> NDArray[np.float64]:
        sums, is_filled = np.zeros(len(self.lengths)), self.lengths > 0
        starts = (self.lengths.cumsum() - self.lengths)[is_filled]
        sums[is_filled] = np.add.reduceat(by_cell, starts, dtype=np.float64)
        return sums

    def summed(self, weights: NDArray[np.floating]) -> NDArray[np.float64]:
        """The weighted sum of the rows, as a dense vector."""
        sums = np.bincount(self.columns, self.values * weights.repeat(self.lengths), self.n_columns)
        return sums.astype(np.float64, copy=False)  # which it is not if there are no cells

    def dense(self, order: Literal["C", "F"] = "C") -> NDArray[Any]:
        dense = np.zeros((len(self.lengths), self.n_columns), self.values.dtype, order)
        dense[self.places, self.columns] = self.values
        return dense


def some_rows(matrix: csr_array, rows: Positions | slice) -> csr_array:
    """For products, where those are long or many. Any slice stands for all the rows."""
    return matrix if isinstance(rows, slice) else matrix[rows]


def rows_of(matrix: csr_array, rows: NDArray[np.integer], most: int | None = None) -> SparseRows:
    """With the first `most` cells of each."""
    starts = matrix.indptr[rows].astype(np.intp)
    lengths = matrix.indptr[1:][rows] - starts
    if most is not None:
        lengths = np.minimum(lengths, most)
    cells = (starts + lengths - lengths.cumsum()).repeat(lengths)
    cells += np.arange(len(cells))
    return SparseRows(lengths, matrix.indices.take(cells), matrix.data.take(cells), matrix.shape[1])


def products_between(matrix: csr_array, some: Positions, few: Positions) -> Scores:
    """[some, few]: the dot products of their rows."""
    if len(few) * matrix.shape[1] > _MOST_DENSE_CELLS:
        return (matrix[some] @ matrix[few].T).toarray()
    return matrix[some] @ rows_of(matrix, few).dense("F").T


def n_cells(matrix: csr_array, rows: Positions) -> int:
    return int((matrix.indptr[1:][rows] - matrix.indptr[rows]).sum())


def nth_highest(scores: NDArray[Any], n: int) -> Any:
    """A partition is slow on a long array, above all with many equal values, so it gets few.

    The nth highest of some groups' maxima is a lower bound, which leaves little more than n.
    """
    if len(scores) > _SHORT and (size := len(scores) // (width := _GROUPS_A_PLACE * n + 256)) > 1:
        maxima = scores[: size * width].reshape(size, width).max(axis=0)
        least = np.partition(maxima, -n)[-n]
        if len(scores := scores[scores > least]) < n:
            return least
    return np.partition(scores, -n)[-n]


def top_places(scores: NDArray[Any], n: int) -> Positions:
    """In order, where the n highest are. Ties go to the earlier."""
    if n >= len(scores):
        return np.arange(len(scores))
    is_taken = scores > (least := nth_highest(scores, n))
    is_taken[(scores == least).nonzero()[0][: n - np.count_nonzero(is_taken)]] = True
    return is_taken.nonzero()[0]


def strongest(matrix: csr_array, n: int) -> csr_array:
    """With only the n highest values of each row, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > n).tolist():
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        kept = values[places := top_places(values, n)]
        values[:] = 0
        values[places] = kept
    matrix.eliminate_zeros()
    return matrix


def highest_with_ties(scores: NDArray[np.floating], n: int) -> Positions:
    """In order, where those above 0 are that reach the nth highest."""
    least = nth_highest(scores, n) if n < len(scores) else 0
    return (scores >= least if least > 0 else scores > 0).nonzero()[0]


def highest(scores: NDArray[np.floating], n: int) -> Positions:
    """The same, but at most n. Ties go to the earlier."""
    places = highest_with_ties(scores, n)
    return places[top_places(scores[places], n)] if len(places) > n else places


def union(lists: Iterable[NDArray[np.integer]]) -> Positions:
    """Sorted and distinct."""
    codes = np.concatenate([np.empty(0, np.intp), *lists])
    codes.sort()
    is_first = np.ones(len(codes), np.bool_)
    is_first[1:] = codes[1:] != codes[:-1]
    return codes[is_first]


def are_in(codes: NDArray[np.integer], others: NDArray[np.integer]) -> Mask:
    """For each of `codes`."""
    if not (len(codes) and len(others)):
        return np.zeros(len(codes), np.bool_)
    marks = np.zeros(int(others.max()) + 2, np.bool_)
    marks[others] = True
    return marks.take(codes, mode="clip")
