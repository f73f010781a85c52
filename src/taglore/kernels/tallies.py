"""Counting around a Gibbs pass: filling the tables, and summarising them for the likelihood."""

from numba.cpython.unsafe.numbers import trailing_zeros

from taglore.kernels import simd
from taglore.kernels.compiling import kernel
from taglore.kernels.dense import tally_panel
from taglore.kernels.simd import LANES
from taglore.kernels.state import Counts, Labels, Offsets, Panels, Rows, Tokens, at


@kernel
def tally_pairs(rows: Counts, columns: Labels, table: Counts) -> None:
    """Add one to `table[row, column]` for each pair."""
    for pair in range(len(rows)):
        table[rows[pair], columns[pair]] += 1


@kernel
def take_contexts(tokens: Tokens, partner: Rows, other_labels: Labels) -> None:
    """Give each token, as its context, the label that it has in the other pass."""
    for token in range(at(len(partner))):
        context = other_labels[partner[token]]
        tokens.word[token] += context - tokens.context[token]
        tokens.context[token] = context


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
    """The same for the panels whose tag counts exist only while they are visited."""
    for panel in range(len(panels.kept)):
        if panels.kept[panel]:
            continue
        tally_panel(tokens, panels, panel, by_tag, width)
        for token in range(at(panels.bounds[panel, 0]), at(panels.bounds[panel, -1])):
            cell = at(tokens.word[token] * width + tokens.label[token])
            histogram[at(by_tag[cell])] += by_tag[cell] > 0
            by_tag[cell] = 0


@kernel
def deal(sizes: Offsets, loads: Offsets, hands: Offsets) -> None:
    """Give each of `sizes` in turn to the hand with the least load."""
    for card in range(len(sizes)):
        lightest = 0
        for hand in range(len(loads)):
            if loads[hand] < loads[lightest]:
                lightest = hand
        hands[card] = lightest
        loads[lightest] += sizes[card]
