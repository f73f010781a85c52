"""Counts as a bit for each cell, a byte for each that is filled, and a list of the large."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from taglore.kernels.compiling import kernel
from taglore.kernels.state import Counts, at

Bytes = NDArray[np.uint8]
Bits = NDArray[np.uint64]

LARGE = 255


@kernel
def gather_filled(cells: Counts, filled: Bits, small: Bytes, large: Counts) -> int:
    """Returns how many are large."""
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
