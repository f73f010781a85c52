"""Kernels on count tables: tallies, histograms, load balancing and compression."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from taglore.kernels import simd
from taglore.kernels.compiling import kernel
from taglore.kernels.dense import tag_cell, tally_panel
from taglore.kernels.simd import LANES
from taglore.kernels.state import Counts, Labels, Offsets, Panels, Rows, Tokens, at

Bytes = NDArray[np.uint8]
Bits = NDArray[np.uint64]

LARGE = 255


@kernel
def tally_pairs(rows: Labels, columns: Labels, table: Counts) -> None:
    """Add one to `table[row, column]` for each pair."""
    for pair in range(len(rows)):
        table[rows[pair], columns[pair]] += 1


@kernel
def tally_block(tokens: Tokens, panels: Panels, block: int, by_group: Counts, width: int) -> None:
    for panel in range(len(panels.kept)):
        for token in range(at(panels.bounds[panel, block]), at(panels.bounds[panel, block + 1])):
            by_group[at(tokens.group[token] * width + tokens.label[token])] += 1


@kernel
def take_contexts(tokens: Tokens, partner: Rows, other_labels: Labels) -> None:
    """Give each token, as its context, the label that it has in the other pass."""
    for token in range(at(len(partner))):
        tokens.context[token] = other_labels[partner[token]]


@kernel
def tally_kept_panels(tokens: Tokens, panels: Panels, by_tag: Counts, width: int) -> None:
    for panel in range(len(panels.kept)):
        if panels.kept[panel]:
            tally_panel(tokens, panels, panel, by_tag, width)


@kernel
def histogram_of_cells(table: Counts, histogram: Offsets) -> None:
    """Add one to `histogram[n]` for each cell of a mostly empty table that holds n > 0."""
    for start in range(0, len(table), LANES):
        filled = simd.differing(simd.load(table, start), simd.splat(0))
        while filled:
            histogram[at(table[at(start + trailing_zeros(filled))])] += 1
            filled &= filled - 1


@kernel
def histogram_of_borrowed_cells(
    tokens: Tokens, panels: Panels, by_tag: Counts, width: int, histogram: Offsets
) -> None:
    """Do the same for the panels whose tag counts exist only while they are visited."""
    for panel in range(len(panels.kept)):
        if panels.kept[panel]:
            continue
        tally_panel(tokens, panels, panel, by_tag, width)
        for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
            cell = tag_cell(tokens, token, width)
            histogram[at(by_tag[cell])] += by_tag[cell] > 0
            by_tag[cell] = 0


@kernel
def assign_greedily(order: Offsets, sizes: Offsets, loads: Offsets, parts: Bytes) -> None:
    """Assign each of `sizes`, in `order`, to the part with the least load so far."""
    for index in order:
        lightest = 0
        for part in range(len(loads)):
            if loads[part] < loads[lightest]:
                lightest = part
        parts[index] = lightest
        loads[lightest] += sizes[index]


@kernel
def gather_filled(cells: Counts, filled: Bits, small: Bytes, large: Counts) -> int:
    """Pack the cells that `filled` marks as a byte each, and list those of 255 or more.

    Returns the number of large counts.
    """
    n_small = n_large = 0
    for word in range(len(filled)):
        bits = filled[word]
        while bits:
            count = cells[at(64 * word + np.int64(trailing_zeros(bits)))]
            bits &= bits - np.uint64(1)
            small[at(n_small)] = min(count, LARGE)
            n_small += 1
            if count >= LARGE:
                large[at(n_large)] = count
                n_large += 1
    return n_large


@kernel
def scatter_filled(cells: Counts, filled: Bits, small: Bytes, large: Counts) -> None:
    n_small = n_large = 0
    for word in range(len(filled)):
        bits = filled[word]
        while bits:
            cell = at(64 * word + np.int64(trailing_zeros(bits)))
            bits &= bits - np.uint64(1)
            cells[cell] = count = small[at(n_small)]
            n_small += 1
            if count == LARGE:
                cells[cell] = large[at(n_large)]
                n_large += 1
