"""The tables as sparse matrices, with a row for each item."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.encoded import Encoded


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


def _less_dislikes(data: Encoded, marks: csr_array) -> csr_array:
    if data.min_rating is None or "rating" not in data.interactions.columns:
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


def rarity(counts: csr_array) -> NDArray[np.float64]:
    """Each column's inverse document frequency."""
    n_filled_rows = np.count_nonzero(np.diff(counts.indptr))
    rows_by_column = np.bincount(counts.indices, minlength=counts.shape[1])
    return 1 + np.log((1 + n_filled_rows) / (1 + rows_by_column))


def tf_idf(counts: csr_array, rarity: NDArray[np.float64]) -> csr_array:
    """Rows of unit length, weighing a count n by (1 + ln n) and a column by its rarity."""
    weights = counts.copy()
    weights.data = ((1 + np.log(counts.data)) * rarity[counts.indices]).astype(np.float32)
    return unit_rows(weights)


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    scaled = matrix.copy()
    scaled.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return scaled
