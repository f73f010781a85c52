"""A sparse matrix as the plain arrays that a model file can hold."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array


def of(matrix: csr_array) -> dict[str, Any]:
    return {
        "values": matrix.data,
        "columns": matrix.indices.astype(np.min_scalar_type(matrix.shape[1])),
        "row_lengths": np.diff(matrix.indptr).astype(np.uint32),
        "n_columns": int(matrix.shape[1]),
    }


def restored(state: dict[str, Any]) -> csr_array:
    """Raises `ValueError` if the arrays do not fit, since SciPy's products check nothing."""
    starts = np.concatenate([[0], np.cumsum(state["row_lengths"], dtype=np.int64)])
    index_type = np.int32 if starts[-1] < 2**31 else np.int64
    arrays = state["values"], state["columns"].astype(index_type), starts.astype(index_type)
    matrix: csr_array = csr_array(arrays, shape=(len(starts) - 1, state["n_columns"]))
    matrix.check_format()
    return matrix
