"""A linear classifier for each tag, against the rest."""

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.matrices import narrowed
from taglore.kernels.linear_svm import descend
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.runtime.executor import Purpose, in_threads, stream

_PASSES = 15
_LEAST_WEIGHT, _MOST_WEIGHTS = 0.01, 5000  # that are kept, for each tag


def fit_classifiers(
    features: csr_array, marks: csr_array, cost: float, *, seed: int, threads: int | None
) -> csr_array:
    """[each feature and then the intercept, tag], from [row, feature] and [row, tag]."""
    n_rows, by_tag = features.shape[0], marks.T.tocsr()
    ones = csr_array(np.ones((n_rows, 1), np.float32))
    rows = narrowed(csr_array(sparse.hstack([features, ones], format="csr")))
    random = stream(seed, Purpose.DRAWS)
    orders = [random.permutation(n_rows).astype(np.int32) for _ in range(_PASSES)]

    def fit_lanes(first: int) -> csr_array:
        wanted = by_tag[first : first + LANES].toarray().T > 0
        signs = np.full((n_rows, LANES), -1, np.float32)
        duals = np.zeros((n_rows, LANES), np.float32)
        signs[:, : wanted.shape[1]][wanted] = 1
        weights = aligned_zeros(rows.shape[1] * LANES, np.float32).reshape(-1, LANES)
        for order in orders:
            descend(
                rows.indptr, rows.indices, rows.data, order, signs, np.float32(cost), duals, weights
            )
        weights = weights[:, : wanted.shape[1]]
        sizes = np.abs(weights[:-1])
        least = np.sort(sizes, axis=0)[-min(_MOST_WEIGHTS, len(sizes))]
        weights[:-1][sizes < np.maximum(least, _LEAST_WEIGHT)] = 0
        return csr_array(weights.T)

    blocks = list(in_threads(fit_lanes, range(0, by_tag.shape[0], LANES), threads))
    return csr_array(sparse.vstack(blocks).T.tocsr())
