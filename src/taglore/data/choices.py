"""The interactions as the feature scoring models count them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded

NEEDS_CHOICES = "tagged items that users have liked or tagged (a user column)"

_LINEAR = 4


def choices(data: Encoded) -> csr_array:
    """[item, user]: tokens, for each cell of the audience. Stored models depend on this rule.

    A liked row counts 1, or its count over the user's median, and repeats add up. The sum is
    rounded down, and beyond 4 each doubling adds one. Having only tagged an item is one token.
    """
    rows, liked = data.interactions, matrices.likes(data)
    count = pl.col("count").fill_null(1) if "count" in rows else pl.repeat(1, pl.len())
    # Sorted, so that a sum of fractions does not depend on the order of the rows.
    rows = rows.select("item", "user", count=count)
    rows = rows.with_columns(pl.col("count") / pl.col("count").median().over("user")).sort("count")
    cells = rows["item"].to_numpy(), rows["user"].to_numpy()
    tokens = csr_array(csr_array((rows["count"].to_numpy(), cells), shape=liked.shape) * liked)
    sums = np.maximum(tokens.data, 1)
    tokens.data = np.floor(np.where(sums > _LINEAR, _LINEAR + np.log2(sums / _LINEAR), sums))
    return csr_array(tokens.maximum(matrices.taggers(data))).astype(np.float32).sorted_indices()
