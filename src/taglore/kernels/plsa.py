"""EM for the aspect model, with the E and M steps fused over the non-zeros."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, load, opaque, prefetch, splat, store, total, where_at_most
from taglore.kernels.state import Floats

_FLOOR = 1e-12  # unused topics decay geometrically, and denormal numbers are very slow
_LOOK_AHEAD = 8  # cells
_FLOATS_IN_A_LINE = 16


@kernel
def reestimate(
    starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    weights: Floats,
    own: Floats,
    other: Floats,
    topic_scale: Floats,
    expected: Floats,
    topic_totals: Floats,
    probs: Floats,
    scratch: Floats,
) -> None:
    """Compute each row's `expected` count in each topic, for some rows of a CSR matrix.

    A cell's posterior is own[row] * topic_scale * other[column], over its sum, which goes to
    `probs`. The first two factors are the same along a row, so only the third is added up.
    """
    width = own.shape[1]
    zero, floor = splat(np.float32(0)), splat(np.float32(_FLOOR))
    scaled, sums = scratch[0], scratch[1]
    topic_totals[:] = 0
    for row in range(len(starts) - 1):
        for k in range(0, width, LANES):
            k = opaque(k)
            store(scaled, k, load(own, row * width + k) * load(topic_scale, k))
            store(sums, k, zero)
        last = starts[row + 1] - 1
        # Four cells at a time, so that one's sum need not wait for another's.
        for first in range(starts[row], last + 1, 4):
            _prefetch_rows(other, columns, first)
            a, b = columns[first] * width, columns[min(first + 1, last)] * width
            c, d = columns[min(first + 2, last)] * width, columns[min(first + 3, last)] * width
            of_a = of_b = of_c = of_d = zero
            for k in range(0, width, LANES):
                k = opaque(k)
                factor = load(scaled, k)
                of_a, of_b = of_a + factor * load(other, a + k), of_b + factor * load(other, b + k)
                of_c, of_d = of_c + factor * load(other, c + k), of_d + factor * load(other, d + k)
            of_a = _ratio(weights, probs, first, last, of_a)
            of_b = _ratio(weights, probs, first + 1, last, of_b)
            of_c = _ratio(weights, probs, first + 2, last, of_c)
            of_d = _ratio(weights, probs, first + 3, last, of_d)
            for k in range(0, width, LANES):
                k = opaque(k)
                grown = load(sums, k) + of_a * load(other, a + k) + of_b * load(other, b + k)
                store(sums, k, grown + of_c * load(other, c + k) + of_d * load(other, d + k))
        for k in range(0, width, LANES):
            k = opaque(k)
            found = load(scaled, k) * load(sums, k)
            store(expected, row * width + k, where_at_most(found, floor, floor, found))
            store(topic_totals, k, load(topic_totals, k) + found)


@inlined
def _ratio(weights: Floats, probs: Floats, cell: int, last: int, terms: Any) -> Any:
    """The cell's weight over its probability in every lane, or 0 past the row's `last` cell."""
    within = min(cell, last)
    probs[within] = total(terms)
    return splat(np.float32(cell <= last) * weights[within] / probs[within])


@inlined
def _prefetch_rows(other: Floats, columns: NDArray[np.int32], first: int) -> None:
    width = other.shape[1]
    for cell in range(first + _LOOK_AHEAD, min(first + _LOOK_AHEAD + 4, len(columns))):
        for k in range(0, width, _FLOATS_IN_A_LINE):
            prefetch(other, columns[cell] * width + opaque(k))
