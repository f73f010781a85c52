"""Hybrid PLSA's counts [item, context], in blocks of rows and of columns on an executor.

A *context* is a user or a tag that an item was observed with. Users come first.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from taglore.data.marginals import Marginals
from taglore.data.matrices import Mask
from taglore.kernels.state import Doubles, Floats, Offsets
from taglore.runtime.executor import Executor

_CELLS_IN_A_BLOCK, _MOST_BLOCKS, _MOST_CELLS_IN_A_BLOCK = 2**15, 32, 2**21


class Cells(NamedTuple):
    items: Offsets
    contexts: Offsets
    weights: Floats  # the count, times its context's weight


class Block:
    """A shard: consecutive items or contexts, with their cells. An item's are weighted."""

    def __init__(self, rows: slice, context_weights: Floats | None) -> None:
        self.rows, self.of_items = rows, context_weights is not None
        self._context_weights = context_weights

    def fill(self, cells: csr_array) -> None:
        self.starts, self.columns = cells.indptr.astype(np.int32), cells.indices.astype(np.int32)
        self.weights, self._n_columns = cells.data.astype(np.float32), cells.shape[1]
        if self._context_weights is not None:
            self.weights *= self._context_weights[self.columns]
        self._hidden: tuple[Offsets, Floats] = np.arange(0), self.weights[:0]

    def hide(self, message: tuple[Cells, Mask]) -> None:
        """Zero these cells and all those of some items, and restore any others."""
        (items, contexts, _), is_dropped = message
        self.weights[self._hidden[0]] = self._hidden[1]
        rows, columns = (items, contexts) if self.of_items else (contexts, items)
        own_rows = self._row_of_cells()
        is_hidden = is_dropped[own_rows if self.of_items else self.columns]
        if len(rows):
            keys = own_rows * self._n_columns + self.columns
            is_hidden |= np.isin(keys, rows * self._n_columns + columns)
        self._hidden = np.flatnonzero(is_hidden), self.weights[is_hidden]
        self.weights[is_hidden] = 0

    def sizes(self, _: None) -> Doubles:
        n_rows = len(self.starts) - 1
        return np.bincount(self._row_of_cells() - self.rows.start, self.weights, n_rows).astype(
            float
        )

    def n_cells(self, _: None) -> int:
        return len(self.weights) * self.of_items

    def cells_at(self, places: Offsets) -> Cells:
        items = self.rows.start + self.starts.searchsorted(places, "right") - 1
        return Cells(items, self.columns[places].astype(np.int64), self.weights[places])

    def _row_of_cells(self) -> Offsets:
        return np.repeat(np.arange(self.rows.start, self.rows.stop), np.diff(self.starts))


def blocks_for(sums: Marginals, weights: Floats) -> list[Block]:
    """Empty blocks of about equal work, of the items and then of the contexts."""
    by_item, by_context = sums.n_users + sums.n_tags, np.concatenate([sums.n_items, sums.n_tagged])
    return [
        *(Block(rows, weights) for rows in _spans(by_item)),
        *(Block(rows, None) for rows in _spans(by_context)),
    ]


def _spans(n_cells: Offsets) -> Iterator[slice]:
    total = int(n_cells.sum())
    most = max(_MOST_BLOCKS, total // _MOST_CELLS_IN_A_BLOCK)
    work = np.concatenate([[0], np.cumsum(n_cells + 1)])  # a row costs about as much as a cell
    targets = np.linspace(0, work[-1], min(total // _CELLS_IN_A_BLOCK + 1, most) + 1)
    return (slice(*span) for span in pairwise(np.unique(work.searchsorted(targets)).tolist()))


def joined(by_user: csr_array, by_tag: csr_array) -> csr_array:
    return csr_array(sparse.hstack([by_user, by_tag], format="csr"))


class Observations:
    """The blocks that an executor holds, and the sums of the cells that are not hidden."""

    def __init__(self, executor: Executor, blocks: list[Block], weights: Floats) -> None:
        """`weights` are α for a user, and 1 − α for a tag."""
        self.executor, self.weights = executor, weights
        self.spans = [(block.rows, block.of_items) for block in blocks]
        self._n_cells = executor.map(Block.n_cells, [None] * len(blocks))
        self.shape = max(rows.stop for rows, of_items in self.spans if of_items), len(weights)
        self.n_cells = sum(self._n_cells)
        self.hide()

    @classmethod
    def of(
        cls, counts: csr_array, executor: Executor, blocks: list[Block], weights: Floats
    ) -> "Observations":
        by_context = counts.T.tocsr()
        for block in blocks:
            block.fill((counts if block.of_items else by_context)[block.rows])
        executor.hold(blocks)
        return cls(executor, blocks, weights)

    def hide(self, cells: Cells | None = None) -> None:
        """Only these are left out, and items without weight, which have P = 0 at α = 0 or 1."""
        cells = cells or Cells(np.arange(0), np.arange(0), np.empty(0, np.float32))
        is_dropped = np.zeros(self.shape[0], np.bool_)
        for _ in range(2):
            self.executor.map(Block.hide, [(cells, is_dropped)] * len(self.spans))
            sizes = np.concatenate(self.executor.map(Block.sizes, [None] * len(self.spans)))
            self.item_sizes, self.context_sizes = np.split(sizes, [self.shape[0]])
            is_dropped = self.item_sizes == 0

    def cells_at(self, places: Offsets) -> Cells:
        """By their sorted places in the order of the items."""
        starts = np.cumsum([0, *self._n_cells[:-1]])
        by_block = zip(np.split(places, places.searchsorted(starts[1:])), starts, strict=True)
        found = self.executor.map(Block.cells_at, [own - start for own, start in by_block])
        return Cells(*map(np.concatenate, zip(*found, strict=True)))
