"""EM for hybrid PLSA (equations 4 to 6), over blocks of rows on an executor.

A *context* is a user or a tag that an item was observed with. The state is the M step's
unnormalised sums for items and for contexts, and one kernel updates both.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.kernels.plsa import reestimate
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.kernels.state import Floats
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Executor

_CELLS_IN_A_BLOCK, _MOST_BLOCKS = 2**15, 32


class Expected(NamedTuple):
    """Expected counts. Topics are padded to whole SIMD vectors, and the padding has no mass."""

    items: Floats  # [item, topic], which is P(i|z) times the topic's total
    contexts: Floats  # [context, topic], which is P(z|c) times the context's count
    topic_scale: Floats  # one over each topic's total, and 0 for the padding


class AspectEM:
    """EM on `counts` [item, context], where each context has a weight in P(i|z).

    After `start` it is a `Sampler` for the training loop. Each sweep overwrites `expected`.
    """

    def __init__(
        self, counts: csr_array, context_weights: Floats, n_topics: int, executor: Executor
    ) -> None:
        self._n_topics, self._executor = n_topics, executor
        self._shape, self._width = counts.shape, -(-n_topics // LANES) * LANES
        self._context_sizes = counts.sum(axis=0)
        weighted = counts.copy()
        weighted.data *= context_weights[counts.indices]
        item_blocks = _blocks(weighted, self._width, of_items=True)
        blocks = item_blocks + _blocks(counts.T.tocsr(), self._width, of_items=False)
        self._n_item_blocks, self._n_blocks = len(item_blocks), len(blocks)
        executor.hold(blocks)
        sizes = self._context_sizes.astype(np.float64)
        self._log_sizes = float(np.sum(context_weights * sizes * np.log(sizes + (sizes == 0))))

    def start(self, random: np.random.Generator, first: list[Floats] | None = None) -> None:
        """Initialise at random. `first` scales the noise, for each item and context cell."""
        items, contexts = (_matrix(n_rows, self._width) for n_rows in self._shape)
        for matrix in (items, contexts):
            np.subtract(1, random.random(dtype=np.float32, out=matrix), out=matrix)
        for matrix, factors in zip((items, contexts), first or (), strict=False):
            matrix[:, : self._n_topics] = (1 + matrix[:, : self._n_topics] / 4) * factors
        self.expected = Expected(items, contexts, np.zeros(self._width, np.float32))
        self._rescale(items.sum(axis=0))
        self._look_ahead()

    def sweep(self, number: int) -> None:
        of_items, of_contexts = self._next[: self._n_item_blocks], self._next[self._n_item_blocks :]
        np.concatenate([result.expected for result in of_items], out=self.expected.items)
        np.concatenate([result.expected for result in of_contexts], out=self.expected.contexts)
        self._rescale(np.sum([result.topic_totals for result in of_items], 0, dtype=np.float64))
        self._look_ahead()

    def measure(self, number: int) -> list[dict[str, float]]:
        log_prob = sum(result.log_prob for result in self._next)
        return [{"log_likelihood": log_prob - self._log_sizes}]

    def keep(self) -> None:
        """Do nothing: the result is the last state, not an average."""

    def state(self) -> State:
        return self.expected._asdict()

    def restore(self, state: State) -> None:
        for name, own in self.state().items():
            own[:] = state[name]
        self._look_ahead()

    def _look_ahead(self) -> None:
        """Compute the next state now, because that also yields this state's likelihood."""
        self._next = self._executor.map(_reestimated, [self.expected] * self._n_blocks)

    def _rescale(self, topic_totals: NDArray[np.floating]) -> None:
        totals = np.maximum(topic_totals[: self._n_topics], 1e-9)
        self.expected.topic_scale[: self._n_topics] = 1 / totals


class _Result(NamedTuple):
    expected: Floats
    topic_totals: Floats
    log_prob: float


class _Block:
    """A shard: consecutive items or contexts, with their non-zero cells."""

    def __init__(self, matrix: csr_array, rows: slice, width: int, *, of_items: bool) -> None:
        self.rows, self.of_items, cells = rows, of_items, matrix[rows]
        self.starts, self.columns = cells.indptr.astype(np.int32), cells.indices.astype(np.int32)
        self.weights, self.probs = cells.data, np.empty_like(cells.data)
        self.expected = _matrix(cells.shape[0], width)


def _blocks(matrix: csr_array, width: int, *, of_items: bool) -> list[_Block]:
    n_blocks = min(matrix.nnz // _CELLS_IN_A_BLOCK + 1, _MOST_BLOCKS)
    work = matrix.indptr + np.arange(len(matrix.indptr))  # a row costs about as much as a cell
    edges = np.unique(np.searchsorted(work, np.linspace(0, work[-1], n_blocks + 1)))
    return [_Block(matrix, slice(*span), width, of_items=of_items) for span in pairwise(edges)]


def _matrix(n_rows: int, width: int) -> Floats:
    return aligned_zeros(n_rows * width, np.float32).reshape(n_rows, width)


def _reestimated(block: _Block, state: Expected) -> _Result:
    own, other = (state.items, state.contexts) if block.of_items else (state.contexts, state.items)
    totals, scratch = np.empty_like(state.topic_scale), _matrix(2, own.shape[1])
    cells = block.starts, block.columns, block.weights
    factors = own[block.rows], other, state.topic_scale
    reestimate(*cells, *factors, block.expected, totals, block.probs, scratch)
    if not block.of_items:
        return _Result(block.expected, totals, 0.0)
    terms = block.weights * np.log(block.probs)
    return _Result(block.expected, totals, float(terms.sum(dtype=np.float64)))
