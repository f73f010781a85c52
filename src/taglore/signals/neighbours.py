"""Each item's nearest items, found a block of items at a time on the threads or the workers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from taglore.data import matrices
from taglore.data.matrices import Scores
from taglore.data.sparse_rows import strongest
from taglore.runtime.runtime import Runtime
from taglore.signals.embeddings import beyond_chance

_N_NEIGHBOURS, _CHAMPIONS = 100, 200
_COSINES_AT_ONCE, _ROWS_AT_ONCE = 2**23, (16, 500)


@dataclass(frozen=True)
class _Search:
    """A worker gets a copy."""

    vectors: csr_array | Scores
    champions: csr_array | None = None  # [column, item], for sparse vectors

    def __call__(self, rows: slice) -> csr_array:
        if isinstance(self.vectors, np.ndarray):
            cosines = csr_array(beyond_chance(matrices.cosines(self.vectors[rows], self.vectors)))
        else:
            assert self.champions is not None
            cosines = csr_array(self.vectors[rows] @ self.champions)
        own = np.repeat(np.arange(cosines.shape[0]) + rows.start, np.diff(cosines.indptr))
        cosines.data[cosines.indices == own] = 0
        return strongest(cosines, _N_NEIGHBOURS).copy()  # or the whole block's memory is kept


def by_features(vectors: csr_array, runtime: Runtime) -> csr_array:
    """[item, item]: the cosines of each item's nearest others, by sparse rows."""
    vectors.eliminate_zeros()
    vectors = matrices.narrowed(matrices.unit_rows(vectors))
    # Only a column's strongest items are sought through it, or the work would be quadratic.
    return _nearest(_Search(vectors, strongest(vectors.T.tocsr(), _CHAMPIONS)), runtime)


def by_meaning(vectors: Scores, runtime: Runtime) -> csr_array:
    """The same for embeddings, as `matrices.whole_rows` gives them. Every pair is compared."""
    with threadpool_limits(1):
        return _nearest(_Search(vectors), runtime)


def _nearest(search: _Search, runtime: Runtime) -> csr_array:
    """A row does not depend on its block, so neither does the result."""
    n_items = search.vectors.shape[0]
    size = int(np.clip(_COSINES_AT_ONCE // n_items, *_ROWS_AT_ONCE))
    blocks = [slice(start, start + size) for start in range(0, n_items, size)]
    return csr_array(sparse.vstack(list(runtime.map(search, blocks)), format="csr"))
