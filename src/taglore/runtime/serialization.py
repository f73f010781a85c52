"""Messages between processes, in which a sparse table of counts takes little room."""

import io
import pickle
from typing import Any

import numpy as np

from taglore.kernels.state import Counts

_FEWEST_CELLS = 2**12


def serialize(message: Any) -> bytes:
    """Pickle a message, sending only the non-zero cells of its sparse count tables."""
    _Packer(payload := io.BytesIO(), protocol=5).dump(message)
    return payload.getvalue()


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_counts = isinstance(value, np.ndarray) and value.dtype in (np.uint16, np.uint32)
        if is_counts and value.size >= _FEWEST_CELLS:
            is_filled = (cells := value.ravel()) != 0
            if 2 * (n_filled := int(np.count_nonzero(is_filled))) < len(cells):
                return _unpacked, (value.shape, *_packed(cells, is_filled, n_filled))
        return NotImplemented


def _packed(cells: Counts, is_filled: Any, n_filled: int) -> tuple[Any, ...]:
    from taglore.kernels.tallies import gather_filled

    bits = np.packbits(is_filled, bitorder="little")
    filled = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
    small, large = np.empty(n_filled, np.uint8), np.empty(n_filled, cells.dtype)
    return filled, small, large[: gather_filled(cells, filled, small, large)]


def _unpacked(shape: tuple[int, ...], filled: Any, small: Any, large: Counts) -> Counts:
    from taglore.kernels.tallies import scatter_filled

    table = np.zeros(shape, large.dtype)
    scatter_filled(table.ravel(), filled, small, large)
    return table
