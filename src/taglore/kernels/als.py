"""Element-wise ALS (He et al.) for FFSM, on sparse non-negative factors.

Θ and Φ are treated alike: each is a *side*, whose *cells* are the (row, tag) entries that may be
non-zero. A *pair* is an observed (user, item). A *link* joins a user's cell to an item's cell for
the same tag, through their pair. Tags are numbered by frequency, the commonest first.
"""

from typing import NamedTuple

import numpy as np

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES
from taglore.kernels.state import Floats, Indices, at

# How far ahead to prefetch. Rare tags' rows, and the other side's cells, are seldom in the cache.
_CELLS_AHEAD, _LINKS_AHEAD = 4, 24
_VALUES_A_LINE = 16


class Side(NamedTuple):
    starts: Indices  # [row], into the cells
    tags: Indices  # [cell]
    link_starts: Indices  # [cell]
    link_pairs: Indices
    link_cells: Indices  # of the other side


class Gram(NamedTuple):
    """A side's Gram matrix, restricted to pairs of tags that share an item.

    It is the lower triangle in CSR form, so each product is in the rarer tag's row. That keeps all
    rows short: a rare tag co-occurs with few others, and a common tag has few commoner ones.
    """

    starts: Indices
    tags: Indices
    values: Floats


@kernel
def descend(
    side: Side,
    values: Floats,
    others: Floats,
    gram: Gram,
    diagonal: Floats,
    residuals: Floats,
    missing_weight: np.float32,
    ridge: np.float32,
    dense: Floats,
    pulls: Floats,
) -> None:
    """Update each cell by equation 7 or 8, clipping it at zero. `gram` is the other side's.

    `residuals` [pair] is kept equal to Y − (1 − w₀) ΘΦ. `dense` [tag] is zero on entry and on
    exit. `pulls` [tag] is scratch space for the rarer tags' terms of each gradient.
    """
    extra_weight, last_link = np.float32(1) - missing_weight, at(len(side.link_cells) - 1)
    for row in range(len(side.starts) - 1):
        first, beyond = side.starts[row], side.starts[row + 1]
        for cell in range(first, beyond):
            dense[side.tags[cell]], pulls[side.tags[cell]] = values[cell], 0
        for cell in range(first, beyond):
            _prefetch_row(gram, side.tags, cell)
            if values[cell] > 0:
                _add_row(pulls, gram, side.tags[cell], values[cell])
        for cell in range(first, beyond):
            tag, links = side.tags[cell], range(side.link_starts[cell], side.link_starts[cell + 1])
            slope, squares = np.float32(0), np.float32(0)
            for link in links:
                upcoming = min(link + at(_LINKS_AHEAD), last_link)
                simd.prefetch(others, side.link_cells[upcoming])
                simd.prefetch(residuals, side.link_pairs[upcoming])
                other = others[side.link_cells[link]]
                slope += other * residuals[side.link_pairs[link]]
                squares += other * other
            pull = pulls[tag] + _row_times(gram, tag, dense) + diagonal[tag] * values[cell]
            slope -= missing_weight * pull + ridge * values[cell]
            curvature = extra_weight * squares + missing_weight * diagonal[tag] + ridge
            value = values[cell] + slope / curvature
            value = value if value > 1e-12 else np.float32(0)  # smaller ones square to denormals
            step = value - values[cell]
            if step != 0:
                values[cell] = dense[tag] = value
                _add_row(pulls, gram, tag, step)
                for link in links:
                    change = extra_weight * step * others[side.link_cells[link]]
                    residuals[side.link_pairs[link]] -= change
        for cell in range(first, beyond):
            dense[side.tags[cell]] = 0


@kernel
def fill_gram(side: Side, values: Floats, gram: Gram, dense: Floats) -> None:
    """Compute the Gram matrix of `values`. `dense` [tag] is zero on entry and on exit."""
    gram.values[:] = 0
    for row in range(len(side.starts) - 1):
        cells = range(side.starts[row], side.starts[row + 1])
        for cell in cells:
            dense[side.tags[cell]] = values[cell]
        for cell in cells:
            _prefetch_row(gram, side.tags, cell)
            value = values[cell]
            if value > 0:
                first, beyond = gram.starts[side.tags[cell]], gram.starts[side.tags[cell] + 1]
                sums, tags = gram.values[first:beyond], gram.tags[first:beyond]
                if len(sums) < side.tags[cell]:
                    for place in range(len(sums)):
                        sums[place] += value * dense[tags[place]]
                else:
                    for place in range(len(sums)):
                        sums[place] += value * dense[place]
        for cell in cells:
            dense[side.tags[cell]] = 0


@inlined
def _prefetch_row(gram: Gram, tags: Indices, cell: int) -> None:
    """The start of an upcoming cell's row, and where that of a later one is."""
    if cell + 2 * _CELLS_AHEAD < len(tags):
        simd.prefetch(gram.starts, tags[at(cell + 2 * _CELLS_AHEAD)])
        first = gram.starts[tags[at(cell + _CELLS_AHEAD)]]
        for line in range(3):
            simd.prefetch(gram.tags, first + line * _VALUES_A_LINE)
            simd.prefetch(gram.values, first + line * _VALUES_A_LINE)


@inlined
def _add_row(sums: Floats, gram: Gram, tag: np.uint32, factor: np.float32) -> None:
    first, beyond = gram.starts[tag], gram.starts[tag + 1]
    values, tags = gram.values[first:beyond], gram.tags[first:beyond]
    if len(values) == tag:  # a full row needs no indices, and so is vectorised
        for place in range(len(values)):
            sums[place] += factor * values[place]
    else:
        for place in range(len(values)):
            sums[tags[place]] += factor * values[place]


@inlined
def _row_times(gram: Gram, tag: np.uint32, dense: Floats) -> np.float32:
    first, beyond = gram.starts[tag], gram.starts[tag + 1]
    values, tags = gram.values[first:beyond], gram.tags[first:beyond]
    in_lanes = len(values) - len(values) % LANES if len(values) == tag else 0
    lanes = simd.splat(np.float32(0))
    for place in range(0, in_lanes, LANES):
        lanes = lanes + simd.load(values, place) * simd.load(dense, place)
    total = simd.total(lanes)
    for place in range(at(in_lanes), at(len(values))):
        total += values[place] * dense[tags[place]]
    return total
