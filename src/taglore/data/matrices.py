"""The tables as sparse matrices with a row for each item, and operations on such arrays."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.encoded import Encoded

Positions = NDArray[np.intp]
Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]
Sliced = TypeVar("Sliced", bound=Any)

TAGGING_WEIGHT = 0.5  # of a liked interaction
# Dot products of integer vectors this long are exact in float32, in any order of summing. So a
# cosine is the same in any batch and among any candidates, whatever BLAS does.
WHOLE_LENGTH = 4000

_COUNT_POWER = 0.25
_LINEAR_CHOICES = 4


def tag_counts(data: Encoded) -> csr_array:
    """[item, tag]: tokens."""
    cells = (data.taggings["item"].to_numpy(), data.taggings["tag"].to_numpy())
    tokens = data.tokens_by_tagging().astype(np.float32)
    counts = csr_array((tokens, cells), shape=(len(data.items), len(data.tags)))
    counts.eliminate_zeros()
    return counts


def taggers(data: Encoded) -> csr_array:
    """[item, user]: 1 where a known user tagged the item, and did not rate it low."""
    return _less_dislikes(data, _marks(data, [data.taggings]))


def likes(data: Encoded) -> csr_array:
    """[item, user]: 1 where the user interacted with the item, and did not rate it low."""
    return _less_dislikes(data, _marks(data, [data.interactions]))


def audience(data: Encoded) -> csr_array:
    """[item, user]: 1 where the user did anything with the item but rate it low."""
    return _less_dislikes(data, _marks(data, [data.interactions, data.taggings]))


def table_of_likes(data: Encoded) -> str:
    """The interactions, unless they have next to none beside the taggings."""
    return "taggings" if 10 * likes(data).nnz <= taggers(data).nnz else "interactions"


def seen(data: Encoded) -> csr_array:
    """[item, user]: 1 where the user did anything with the item."""
    return _marks(data, [data.interactions, data.taggings])


def preferences(
    data: Encoded, tagging_weight: float = TAGGING_WEIGHT, *, has_interactions: bool = False
) -> csr_array:
    """[item, user]: how much, for each cell of the `audience`.

    A like weighs the fourth root of its count, scaled so that each user's average is 1. Having
    tagged the item adds `tagging_weight`. Stored models depend on this rule staying the same.
    `has_interactions` is for the rows of some users, where only the others have any.
    """
    if data.interactions.is_empty():
        weight = (tagging_weight if data.counts == "damped" else 0) if has_interactions else 1
        return csr_array(taggers(data) * np.float32(weight))
    if data.counts != "damped":
        return raw_weights(data)
    count = pl.col("count").fill_null(1) if "count" in data.interactions.columns else pl.lit(1)
    # Sorted, so that a sum of fractions does not depend on the order of the rows.
    rows = data.interactions.select("item", "user", count=count.cast(pl.Float64)).sort("count")
    cells = (rows["item"].to_numpy(), rows["user"].to_numpy())
    liked = likes(data)
    roots = csr_array(liked * csr_array((rows["count"].to_numpy(), cells), shape=liked.shape))
    roots.data **= _COUNT_POWER
    totals = roots.sum(axis=0)
    weights = scaled(roots, columns=liked.sum(axis=0) / np.where(totals > 0, totals, 1))
    return csr_array(weights + tagging_weight * taggers(data), dtype=np.float32)


def choices(data: Encoded) -> csr_array:
    """[item, user]: tokens, for each cell of the audience. Stored models depend on this rule.

    A liked row counts 1, or its count over the user's median, and repeats add up. The sum is
    rounded down, and beyond 4 each doubling adds one. Having only tagged an item is one token.
    """
    if data.counts != "damped":
        return raw_weights(data)
    rows, liked = data.interactions, likes(data)
    count = pl.col("count").fill_null(1) if "count" in rows else pl.repeat(1, pl.len())
    # Sorted, so that a sum of fractions does not depend on the order of the rows.
    rows = rows.select("item", "user", count=count)
    rows = rows.with_columns(pl.col("count") / pl.col("count").median().over("user")).sort("count")
    cells = rows["item"].to_numpy(), rows["user"].to_numpy()
    tokens = csr_array(csr_array((rows["count"].to_numpy(), cells), shape=liked.shape) * liked)
    sums = np.maximum(tokens.data, 1)
    tokens.data = np.floor(
        np.where(sums > _LINEAR_CHOICES, _LINEAR_CHOICES + np.log2(sums / _LINEAR_CHOICES), sums)
    )
    return csr_array(tokens.maximum(taggers(data))).astype(np.float32).sorted_indices()


def raw_weights(data: Encoded) -> csr_array:
    """[item, user]: the sum of the liked interactions' counts, or the mean of the ratings.

    Having tagged an item counts only in data without interactions.
    """
    rows, are_ratings = data.interactions, data.counts == "ratings"
    if rows.is_empty():
        return taggers(data)
    name = "rating" if are_ratings else "count"
    value = (pl.col(name) if name in rows else pl.lit(None)).cast(pl.Float64)
    # Sorted, so that a sum of fractions does not depend on the order of the rows.
    values = pl.col("value").sort()
    pairs = rows.select("item", "user", value=value).group_by("item", "user")
    rows = pairs.agg(values.mean() if are_ratings else values.fill_null(1).sum())
    rows, liked = rows.filter(pl.col("value") > 0), likes(data)
    cells = rows["item"].to_numpy(), rows["user"].to_numpy()
    weights = csr_array((rows["value"].to_numpy(), cells), shape=liked.shape) * liked
    return csr_array(weights, dtype=np.float32).sorted_indices()


def _less_dislikes(data: Encoded, marks: csr_array) -> csr_array:
    if data.min_rating is None or "rating" not in data.interactions or data.counts == "ratings":
        return marks
    disliked = _marks(data, [data.interactions.filter(pl.col("rating") < data.min_rating)])
    return csr_array((marks - disliked).maximum(0))


def _marks(data: Encoded, tables: list[pl.DataFrame]) -> csr_array:
    shape = (len(data.items), len(data.users))
    with_users = [table.select("item", "user") for table in tables if "user" in table.columns]
    no_pairs = pl.DataFrame(schema={"item": pl.UInt32, "user": pl.UInt32})
    pairs = pl.concat([no_pairs, *with_users]).drop_nulls()
    cells = (pairs["item"].to_numpy(), pairs["user"].to_numpy())
    marks = csr_array((np.ones(len(pairs), np.float32), cells), shape=shape)
    marks.data[:] = 1
    return marks


def count_by_row(columns: NDArray[np.int32], sizes: NDArray[Any], n_columns: int) -> csr_array:
    """Counts of tokens that are sorted by row, given each row's number. It reorders `columns`."""
    starts = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)
    cells = np.ones(len(columns), np.uint32), columns, starts
    counts: csr_array = csr_array(cells, (len(sizes), n_columns))
    counts.sum_duplicates()
    return counts.copy()  # which frees the room of the repeats


def rarity(counts: csr_array) -> NDArray[np.float64]:
    """Each column's inverse document frequency."""
    n_filled_rows = np.count_nonzero(np.diff(counts.indptr))
    rows_by_column = np.bincount(counts.indices, minlength=counts.shape[1])
    return 1 + np.log((1 + n_filled_rows) / (1 + rows_by_column))


def bm25_idf(sizes: NDArray[Any], n_rows: int) -> NDArray[np.float64]:
    """Of terms that are in `sizes` rows. It is near 0 for one that all have."""
    return np.log((n_rows + 1) / (sizes + 0.5))


def tf_idf(counts: csr_array, rarity: NDArray[np.floating]) -> csr_array:
    """Rows of unit length, weighing a count n by (1 + ln n) and a column by its rarity."""
    weights = counts.copy()
    weights.data = ((1 + np.log(counts.data)) * rarity[counts.indices]).astype(np.float32)
    return unit_rows(weights)


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    result = matrix.copy()
    result.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return result


def whole_rows(rows: Scores) -> Scores:
    """Dense rows as whole numbers of `WHOLE_LENGTH`, in place."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    # Rounding noise must not be stretched to full length.
    rows *= np.float32(WHOLE_LENGTH) / np.where(lengths > 1e-3, lengths, np.inf)
    return np.rint(rows, out=rows)


def cosines(some: NDArray[Any], others: NDArray[Any]) -> Scores:
    """[some, other], of `whole_rows`."""
    products = some.astype(np.float32, copy=False) @ others.astype(np.float32, copy=False).T
    return products / np.float32(WHOLE_LENGTH**2)


def scaled(
    matrix: csr_array, *, rows: NDArray[Any] | None = None, columns: NDArray[Any] | None = None
) -> csr_array:
    """A copy, times a factor for each row and for each column."""
    result = matrix.copy()
    if rows is not None:
        result.data *= np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        result.data *= columns[matrix.indices]
    return result


def shares(weights: NDArray[Any]) -> NDArray[Any]:
    """Of a dense array, along its last axis. Zeros stay zeros."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, np.float32(1))


def shares_or_even(weights: NDArray[Any]) -> NDArray[Any]:
    """The same, but equal where all are 0."""
    return shares(np.where(weights.any(axis=-1, keepdims=True), weights, np.float32(1)))


def narrowed(matrix: csr_array) -> csr_array:
    """With 32-bit indices where they suffice, which products read faster."""
    if max(matrix.nnz, *matrix.shape) >= 2**31:
        return matrix
    indices, starts = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return csr_array((matrix.data, indices, starts), shape=matrix.shape)


def row_of(matrix: csr_array, row: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The columns that are filled, and their values. Indexing a sparse matrix is much slower."""
    cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[cells].astype(np.intp), matrix.data[cells]


def slices(values: Sliced, size: int) -> Iterator[Sliced]:
    return (values[start : start + size] for start in range(0, len(values), size))
