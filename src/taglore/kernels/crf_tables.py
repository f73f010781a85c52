"""Tables in the Chinese restaurant franchise, from which HDP's global weights are drawn."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, splat, where_at_most
from taglore.kernels.state import Counts, Floats, Offsets, at


@kernel
def seat(by_group: Counts, priors: Floats, key: np.uint64, n_tables: Offsets) -> None:
    """Add a draw of CRT(n[group, k], prior[k]) to `n_tables[k]`, for every group."""
    width, n_drawn = len(priors), 0
    for row in range(0, len(by_group), width):
        for start in range(0, width, LANES):
            filled = simd.differing(simd.load(by_group, row + start), splat(0))
            while filled:
                label = start + trailing_zeros(filled)
                filled &= filled - 1
                n_tokens = int(by_group[at(row + label)])
                n_tables[at(label)] += _tables(n_tokens, priors[at(label)], key, n_drawn)
                n_drawn += n_tokens


@inlined
def _tables(n_tokens: int, prior: np.float32, key: np.uint64, n_drawn: int) -> int:
    """A token that finds i others seated opens a table with chance prior / (prior + i)."""
    n_tables = 1
    for first in range(1, n_tokens, LANES):
        seated = simd.lane_numbers() + splat(first)
        drawn = simd.uniforms(key, n_drawn + first) * (seated + splat(prior))
        opens = simd.differing(where_at_most(splat(prior), drawn, splat(0), splat(1)), splat(0))
        opens &= (1 << min(n_tokens - first, LANES)) - 1
        while opens:
            opens &= opens - 1
            n_tables += 1
    return n_tables
