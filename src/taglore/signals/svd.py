"""The truncated singular value decomposition of a sparse matrix."""

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from taglore.data.matrices import Scores


def truncated_svd(matrix: csr_array, most: int, seed: int) -> tuple[Scores, Scores]:
    """The singular values, and the right singular vectors as [dimension, column]."""
    from sklearn.utils.extmath import randomized_svd

    if not (size := min(most, min(matrix.shape) // 2)):
        return np.zeros(1, np.float32), np.zeros((1, matrix.shape[1]), np.float32)
    with threadpool_limits(1):
        return randomized_svd(matrix, size, n_iter=4, random_state=seed % 2**32)[1:]
