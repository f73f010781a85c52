"""The interactions as the feature scoring models count them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.data.tokens import damped_counts

NEEDS_CHOICES = "tagged items that users have liked or tagged (a user column)"


def choices(data: Encoded) -> csr_array:
    """[item, user]: tokens, for each cell of the audience. Stored models depend on this rule.

    A liked row is one token, and one more for each doubling of its count beyond the user's median.
    Having only tagged an item is one token.
    """
    rows = data.interactions
    if "count" in rows:
        count = pl.col("count").fill_null(1)
        rows = rows.with_columns(count / count.median().over("user"))
    cells, liked = (rows["item"].to_numpy(), rows["user"].to_numpy()), matrices.likes(data)
    tokens = csr_array((damped_counts(rows).astype(np.float32), cells), shape=liked.shape)
    return csr_array((tokens * liked).maximum(matrices.taggers(data))).sorted_indices()
