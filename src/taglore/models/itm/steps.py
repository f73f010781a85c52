"""The steps that shards take between sweeps: new labels, statistics, results and saved state."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from taglore.data.matrices import count_by_row
from taglore.errors import ModelFileError
from taglore.kernels import tallies
from taglore.kernels.hdp import draw_tables
from taglore.kernels.state import Counts, Floats, Keys, Labels, Offsets
from taglore.models.itm.dirichlet import Cells
from taglore.models.itm.shard import INTERESTS, TOPICS, WORDS, Pass, Shard, kind_of
from taglore.runtime.checkpoint import State
from taglore.runtime.executor import Outgoing, Purpose
from taglore.storage import archive
from taglore.storage.checkpoint_folder import SUFFIX

_PURPOSES = Purpose.INITIAL_TOPICS, Purpose.INITIAL_INTERESTS, Purpose.INITIAL_WORD_TOPICS


def start_labels(shard: Shard, message: tuple[int, dict[int, Labels | int]]) -> None:
    """A number in place of a pass's labels says how many to draw them from, at random."""
    seed, labels = message
    for number, given in labels.items():
        if isinstance(given, int):
            given = shard.parts[kind_of(number)].drawn(given, seed, _PURPOSES[number], shard.chain)
        shard.relabel({number: given})


def renumber(shard: Shard, orders: list[Offsets]) -> None:
    labels = shard.labels()
    shard.relabel({side: renumbered(labels[side], order) for side, order in enumerate(orders)})


def renumbered(labels: Labels, order: Offsets) -> Labels:
    """Replace each label by its position in `order`."""
    position = np.zeros(order.max() + 1, labels.dtype)
    position[order] = np.arange(len(order))
    return position[labels]


def label_sizes(shard: Shard, n_labels: list[int]) -> Outgoing:
    labels = shard.labels()
    sizes = {(shard.chain, n): np.bincount(labels[n], minlength=k) for n, k in enumerate(n_labels)}
    return Outgoing(sizes, {})


def labels(shard: Shard, _: None) -> dict[int, Labels]:
    return shard.labels()


def cells(shard: Shard, by_label: list[bool]) -> tuple[list[Cells], list[Cells]]:
    """Of its own block on each side, and of its own tags and words."""
    of_groups = [
        _cells_by_column(block.reshape(-1, side.width))
        if tells_apart
        else _cells(block, int(side.blocks.sizes[shard.number].max()))
        for side, tells_apart, block in zip(shard.sides, by_label, _own_blocks(shard), strict=True)
    ]
    of_terms = []
    for kind, part in enumerate(shard.parts):
        if part.scales is None:
            largest = int(part.partition.sizes[part.partition.owned[shard.number]].max(initial=0))
            this = shard.passes[WORDS if kind else len(shard.sides) - 1]  # which is up to date
            of_terms.append(_cells(this.of_owned, largest, borrowing=this))
        else:
            counts = term_counts(shard, kind).tocoo()
            terms = np.sort(part.partition.owned[shard.number])
            of_terms.append(Cells.of(counts.data, terms[counts.row]))
    return of_groups, of_terms


def term_counts(shard: Shard, kind: int) -> csr_array:
    """[each of its own tags or words in order, interest and topic]."""
    part, labels, n_topics = shard.parts[kind], shard.labels(), shard.sides[TOPICS].n_labels
    columns, n_columns = labels[WORDS if kind else TOPICS].astype(np.int32), n_topics
    if not kind and INTERESTS in labels:
        columns += labels[INTERESTS] * np.int32(n_topics)
        n_columns *= shard.sides[INTERESTS].n_labels
    owned = np.sort(part.partition.owned[shard.number])
    columns = columns[~np.isin(part.tokens().tag, part.partition.shared)]
    return count_by_row(columns, part.partition.sizes[owned], n_columns)


def count_tables(shard: Shard, message: tuple[int, Floats, Keys]) -> Outgoing:
    """Draw each label's number of CRF tables in the shard's own block."""
    side, priors, keys = message
    n_tables = np.zeros(len(priors), np.int64)
    draw_tables(shard.blocks[side], priors, keys[shard.number], n_tables)
    return Outgoing({shard.chain: n_tables}, {})


def keep(shard: Shard, n_kept: int) -> None:
    """Add its blocks to their sums, which are then of `n_kept` states."""
    for side, block in shard.blocks.items():
        dtype = np.min_scalar_type(max(int(shard.sides[side].blocks.sizes.max()) * n_kept, 2**16))
        shard.sums[side] = np.add(shard.sums.get(side, 0), block, dtype=dtype)


def summed_counts(shard: Shard, side: int) -> Counts:
    return shard.sums[side]


def state(shard: Shard, folder: str | None) -> State:
    """With a folder, the state is written there, and only the file's name returned."""
    own: State = {"labels": shard.labels(), "sums": shard.sums}
    own = {name: {str(key): array for key, array in of.items()} for name, of in own.items()}
    if folder is None:
        return own
    archive.write(Path(folder, name := f"{shard.place_of(shard.number)}{SUFFIX}"), {"state": own})
    return {"file": name}


def restore(shard: Shard, message: tuple[State, str | None]) -> None:
    saved, folder = message
    own: dict[str, Any] = archive.read(Path(folder, saved["file"]))["state"] if folder else saved
    shard.relabel({int(key): array for key, array in own["labels"].items()})
    shard.sums = {int(key): array for key, array in own["sums"].items()}


def is_whole(folder: str, saved: State) -> bool:
    """Whether `restore` could read a shard's file."""
    try:
        return bool(archive.read(Path(folder, saved["file"])))
    except ModelFileError:
        return False


def _own_blocks(shard: Shard) -> list[Counts]:
    return [shard.blocks[side] for side in range(len(shard.sides))]


def _cells(table: Counts, largest: int, borrowing: Pass | None = None) -> Cells:
    """With those of a pass's tags whose counts exist only while they are visited."""
    frequencies = np.zeros(largest + 1, np.int64)
    tallies.histogram_of_cells(table, frequencies)
    if this := borrowing:
        borrowed = this.tokens, this.panels, this.by_tag, this.width
        tallies.histogram_of_borrowed_cells(*borrowed, frequencies)
    counts = np.flatnonzero(frequencies[1:]) + 1
    return Cells(counts, frequencies[counts], np.zeros_like(counts))


def _cells_by_column(table: Counts) -> Cells:
    filled = np.flatnonzero(table > 0)
    return Cells.of(table.ravel()[filled], filled % table.shape[1])
