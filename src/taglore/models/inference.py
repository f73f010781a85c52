"""New documents' topic mixes, and their likelihood by document completion."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array

from taglore.data.matrices import Positions, shares
from taglore.models.terms import Probs

TermProbs = Callable[[Positions], Probs]  # p(term | topic), as [term, topic]
Priors = Probs | csr_array  # [topic], or [document, topic]

ROUNDS, SWEEPS = 15, 100

_KEY = np.uint64(0x9E3779B97F4A7C15)
_CELLS_AT_ONCE = 2**22  # a cell is a document's term and a topic


def mixes_of(
    documents: csr_array, probs: TermProbs, priors: Priors, *, n_sweeps: int | None = None
) -> Probs:
    """[document, topic], by CVB0, or with `n_sweeps` by Gibbs sampling. This imports Numba."""
    from taglore.kernels import inference

    mixes = np.zeros((documents.shape[0], priors.shape[-1]))
    for rows in batches(documents, mixes.shape[1]):
        some, counts = documents[rows].sorted_indices(), mixes[rows]
        distinct, terms = np.unique(some.indices.astype(np.intp), return_inverse=True)
        batch = inference.Documents(
            some.indptr.astype(np.int64),
            terms.astype(np.int64),
            some.data.astype(np.float64),
            np.ascontiguousarray(probs(distinct), np.float64),
            dense_priors(priors, rows),
        )
        if n_sweeps is None:
            beliefs = np.zeros((np.diff(some.indptr).max(), mixes.shape[1]))
            inference.expect_counts(batch, ROUNDS, beliefs, counts)
        else:
            labels = np.zeros(int(some.astype(np.int64).sum(axis=1).max()), np.int64)
            scratch = np.zeros((2, mixes.shape[1]))
            inference.sample_counts(batch, n_sweeps, _KEY, labels, scratch, counts)
        mixes[rows] = shares(np.maximum(counts, 0) * (batch.priors > 0) + batch.priors)
    return mixes


def dense_priors(priors: Priors, rows: slice) -> Probs:
    if isinstance(priors, csr_array):
        return priors[rows].toarray()
    return np.tile(priors, (rows.stop - rows.start, 1))


def halves(documents: csr_array) -> tuple[csr_array, csr_array]:
    """Each token goes to one or the other by a seeded coin, as in document completion."""
    seen, held = (documents.astype(np.float64).sorted_indices() for _ in range(2))
    held.data[:] = np.random.default_rng(0).binomial(seen.data.astype(np.int64), 0.5)
    seen.data -= held.data
    for half in seen, held:
        half.eliminate_zeros()
    return seen, held


def cell_probs(documents: csr_array, probs: TermProbs, mixes: Probs) -> Probs:
    """p(term | document), for each filled cell."""
    found = [np.empty(0)]
    for rows in batches(documents, mixes.shape[1]):
        cells = documents[rows].tocoo()
        distinct, terms = np.unique(cells.col.astype(np.intp), return_inverse=True)
        found.append(np.einsum("cz,cz->c", probs(distinct)[terms], mixes[rows][cells.row]))
    return np.concatenate(found)


def batches(documents: csr_array, n_topics: int) -> Iterator[slice]:
    sizes = documents.indptr[:-1] + np.arange(documents.shape[0], dtype=np.int64)
    starts = np.unique(sizes * n_topics // _CELLS_AT_ONCE, return_index=True)[1].tolist()
    return map(slice, starts, [*starts[1:], documents.shape[0]])
