"""Linear SVMs for eight tags at once, by dual coordinate descent (Hsieh et al.).

This is LIBLINEAR's method for the squared hinge loss. That library trains one tag at a time, and
its global random state would make the result depend on the threads.
"""

import numpy as np
from numpy.typing import NDArray

from taglore.kernels.compiling import kernel
from taglore.kernels.simd import LANES, differing, load, splat, store, where_at_most
from taglore.kernels.state import Floats

Indices = NDArray[np.int32]


@kernel
def descend(
    starts: Indices,
    columns: Indices,
    values: Floats,
    order: Indices,
    signs: Floats,
    cost: np.float32,
    duals: Floats,
    weights: Floats,
) -> None:
    """One pass over the rows of a CSR matrix. The other arrays have a lane for each tag."""
    zero, one, ridge = splat(np.float32(0)), splat(np.float32(1)), np.float32(0.5) / cost
    for row in order:
        margins, curvature = zero, ridge
        for cell in range(starts[row], starts[row + 1]):
            margins = margins + splat(values[cell]) * load(weights, columns[cell] * LANES)
            curvature += values[cell] * values[cell]
        sign, before = load(signs, row * LANES), load(duals, row * LANES)
        after = before - (sign * margins - one + splat(ridge) * before) / splat(curvature)
        after = where_at_most(after, zero, zero, after)
        if differing(before, after):
            store(duals, row * LANES, after)
            step = sign * (after - before)
            for cell in range(starts[row], starts[row + 1]):
                at = columns[cell] * LANES
                store(weights, at, load(weights, at) + splat(values[cell]) * step)
