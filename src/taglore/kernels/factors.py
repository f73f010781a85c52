"""Element-wise ALS (He et al.) for FFSM, on sparse non-negative factors.

The users' Θ and the items' Φ are alike here: each is a *side*, whose *cells* are the tags that a
row may use. A *pair* is a user and an item that they chose. A *link* joins a user's cell to the
item's cell for the same tag, through their pair.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import inlined, kernel

Indices = NDArray[np.uint32]
Floats = NDArray[np.float32]


class Side(NamedTuple):
    starts: Indices  # [row], into the cells
    tags: Indices  # [cell]
    link_starts: Indices  # [cell]
    link_pairs: Indices
    link_cells: Indices  # of the other side


class Gram(NamedTuple):
    """Σ over rows of the product of two tags' values, where some item has both. It is CSR."""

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
    pulls: Floats,
) -> None:
    """Equation 7 or 8 for each cell, clipped at once. `gram` is the other side's.

    `residuals` [pair] is Y − (1 − w₀) ΘΦ, and is kept so. `pulls` [tag] is scratch space.
    """
    extra_weight = np.float32(1) - missing_weight
    for row in range(len(side.starts) - 1):
        first, beyond = side.starts[row], side.starts[row + 1]
        for cell in range(first, beyond):
            pulls[side.tags[cell]] = 0
        for cell in range(first, beyond):
            if values[cell] > 0:
                _add_row(pulls, gram, side.tags[cell], values[cell])
        for cell in range(first, beyond):
            tag, links = side.tags[cell], range(side.link_starts[cell], side.link_starts[cell + 1])
            slope, squares = np.float32(0), np.float32(0)
            for link in links:
                other = others[side.link_cells[link]]
                slope += other * residuals[side.link_pairs[link]]
                squares += other * other
            slope -= missing_weight * pulls[tag] + ridge * values[cell]
            curvature = extra_weight * squares + missing_weight * diagonal[tag] + ridge
            value = values[cell] + slope / curvature
            value = value if value > 1e-12 else np.float32(0)  # smaller ones square to denormals
            step = value - values[cell]
            if step != 0:
                values[cell] = value
                _add_row(pulls, gram, tag, step)
                for link in links:
                    change = extra_weight * step * others[side.link_cells[link]]
                    residuals[side.link_pairs[link]] -= change


@kernel
def fill_gram(side: Side, values: Floats, gram: Gram, dense: Floats) -> None:
    """`dense` [tag] is zeros, before and after."""
    gram.values[:] = 0
    for row in range(len(side.starts) - 1):
        cells = range(side.starts[row], side.starts[row + 1])
        for cell in cells:
            dense[side.tags[cell]] = values[cell]
        for cell in cells:
            value = values[cell]
            if value > 0:
                first, beyond = gram.starts[side.tags[cell]], gram.starts[side.tags[cell] + 1]
                sums, tags = gram.values[first:beyond], gram.tags[first:beyond]
                if len(sums) < len(dense):
                    for place in range(len(sums)):
                        sums[place] += value * dense[tags[place]]
                elif 8 * len(cells) < len(dense):
                    for other in cells:
                        sums[side.tags[other]] += value * values[other]
                else:
                    for place in range(len(sums)):
                        sums[place] += value * dense[place]
        for cell in cells:
            dense[side.tags[cell]] = 0


@inlined
def _add_row(sums: Floats, gram: Gram, tag: np.uint32, factor: np.float32) -> None:
    first, beyond = gram.starts[tag], gram.starts[tag + 1]
    values, tags = gram.values[first:beyond], gram.tags[first:beyond]
    if len(values) == len(sums):  # a full row needs no indices, and so is vectorised
        for place in range(len(sums)):
            sums[place] += factor * values[place]
    else:
        for place in range(len(values)):
            sums[tags[place]] += factor * values[place]
