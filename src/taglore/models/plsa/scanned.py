"""Hybrid PLSA's blocks, from rows that the workers read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from dask import delayed
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.kernels.state import Floats, Offsets
from taglore.models.plsa.observations import Block, Observations, blocks_for, joined
from taglore.runtime.executor import Executor
from taglore.runtime.workers import Workers
from taglore.scanning.rows import ScannedRows, addressed, shuffled

_CELLS = {"item": pl.UInt32, "context": pl.UInt32, "count": pl.Float32}


def scanned_observations(rows: ScannedRows, weights: Floats, workers: Executor) -> Observations:
    """A cell's count depends on its user's other rows, so the rows go to their contexts first."""
    data, sums = rows.data, rows.data.marginals
    assert sums is not None
    assert isinstance(workers, Workers)
    blocks = blocks_for(sums, weights)
    workers.hold(blocks)
    items, contexts = ([b.rows for b in blocks if b.of_items == kind] for kind in (True, False))

    to_contexts = _ToContexts(_starts(contexts), len(data.users), len(data.tags))
    of_contexts = [
        delayed(_cells)(part, span, bool(data.n_interactions))
        for part, span in zip(
            rows.shuffled(workers, to_contexts, len(contexts)), contexts, strict=True
        )
    ]
    of_items = shuffled(workers, of_contexts, _CELLS, _ToItems(_starts(items)), len(items))
    n_items, n_contexts = len(data.items), len(weights)
    workers.load(
        Block.fill,
        [
            *(
                delayed(_matrix)(c, "item", s, n_contexts)
                for c, s in zip(of_items, items, strict=True)
            ),
            *(
                delayed(_matrix)(c, "context", s, n_items)
                for c, s in zip(of_contexts, contexts, strict=True)
            ),
        ],
    )
    return Observations(workers, blocks, weights)


@dataclass(frozen=True)
class _ToContexts:
    starts: Offsets
    n_users: int
    n_tags: int

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A tagging goes to its tag's block and to its user's, but only once to either."""
        users, tags = (rows[name].to_numpy().astype(np.int64) for name in ("user", "tag"))
        of_user = np.where(users < self.n_users, _block_of(self.starts, users), -1)
        of_tag = np.where(tags < self.n_tags, _block_of(self.starts, self.n_users + tags), -1)
        both = addressed(rows, of_user), addressed(rows, np.where(of_tag == of_user, -1, of_tag))
        return pl.concat(both)


@dataclass(frozen=True)
class _ToItems:
    starts: Offsets

    def __call__(self, cells: pl.DataFrame) -> pl.DataFrame:
        return addressed(cells, _block_of(self.starts, cells["item"].to_numpy()))


def _starts(spans: list[slice]) -> Offsets:
    return np.array([span.start for span in spans])


def _block_of(starts: Offsets, rows: NDArray[Any]) -> Offsets:
    return starts.searchsorted(rows, "right") - 1


def _cells(data: Encoded, contexts: slice, has_interactions: bool) -> pl.DataFrame:
    """Of these contexts, whose rows are all in `data`."""
    by_user = matrices.preferences(data, has_interactions=has_interactions)
    cells = joined(by_user, matrices.tag_counts(data)).tocoo()
    table = pl.DataFrame(dict(zip(_CELLS, (*cells.coords, cells.data), strict=True)), _CELLS)
    is_own = pl.col("context").is_between(contexts.start, contexts.stop, "left")
    return table.filter(is_own, pl.col("count") > 0)


def _matrix(cells: pl.DataFrame, by: str, span: slice, n_columns: int) -> csr_array:
    rows, columns = (
        cells[by].to_numpy() - span.start,
        cells.drop(by, "count").to_series().to_numpy(),
    )
    return csr_array(
        (cells["count"].to_numpy(), (rows, columns)), (span.stop - span.start, n_columns)
    )
