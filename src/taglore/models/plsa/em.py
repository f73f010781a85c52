"""EM for hybrid PLSA (equations 4 to 6), over blocks of rows on an executor.

The state is the M step's unnormalised sums for items and for contexts, and one kernel updates both.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.plsa import reestimate
from taglore.kernels.simd import LANES, aligned_zeros
from taglore.kernels.state import Floats
from taglore.models.plsa.observations import Block, Observations
from taglore.runtime.checkpoint import State


class Expected(NamedTuple):
    """Expected counts. Topics are padded to whole SIMD vectors, and the padding has no mass."""

    items: Floats  # [item, topic], which is P(i|z) times the topic's total
    contexts: Floats  # [context, topic], which is P(z|c) times the context's count
    topic_scale: Floats  # one over each topic's total, and 0 for the padding


class AspectEM:
    """After `start` it is a `Sampler` for the training loop. Each sweep overwrites `expected`."""

    def __init__(self, observed: Observations, n_topics: int) -> None:
        self._observed, self._n_topics = observed, n_topics
        self._shape, self._width = observed.shape, -(-n_topics // LANES) * LANES
        self._n_item_blocks = sum(of_items for _, of_items in observed.spans)
        sizes = observed.context_sizes
        self._log_sizes = float(np.sum(observed.weights * sizes * np.log(sizes + (sizes == 0))))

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
        (items, contexts, scale), self._next = self.expected, list[_Result]()
        messages = [
            (items[rows], contexts, scale) if of_items else (contexts[rows], items, scale)
            for rows, of_items in self._observed.spans
        ]
        self._next = self._observed.executor.map(_reestimated, messages)

    def _rescale(self, topic_totals: NDArray[np.floating]) -> None:
        totals = np.maximum(topic_totals[: self._n_topics], 1e-9)
        self.expected.topic_scale[: self._n_topics] = 1 / totals


class _Result(NamedTuple):
    expected: Floats
    topic_totals: Floats
    log_prob: float


def _matrix(n_rows: int, width: int) -> Floats:
    return aligned_zeros(n_rows * width, np.float32).reshape(n_rows, width)


def _reestimated(block: Block, factors: tuple[Floats, Floats, Floats]) -> _Result:
    """Given the block's own rows, all those of the other side, and the topics' scale."""
    own, _, scale = factors
    expected, scratch = _matrix(*own.shape), _matrix(2, len(scale))
    totals, probs = np.empty_like(scale), np.empty_like(block.weights)
    reestimate(
        block.starts, block.columns, block.weights, *factors, expected, totals, probs, scratch
    )
    if not block.of_items:
        return _Result(expected, totals, 0.0)
    return _Result(expected, totals, float((block.weights * np.log(probs)).sum(dtype=np.float64)))
