"""A trained model, as the start for the next version of its data."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.lineage import Lineage, Places, forerunners
from taglore.training.streams import Purpose, seeds

Fitted = TypeVar("Fitted")

_FEWEST_SETTLING, _SETTLING_IF_ALL_CHANGED = 5, 100  # sweeps


@dataclass(frozen=True)
class Earlier(Generic[Fitted]):
    fitted: Fitted
    lineage: Lineage
    n_updates: int  # this one included

    def seed(self, usual: int) -> int:
        """Each update has its own, or the chain would be pushed the same way every night."""
        return int(seeds(usual, Purpose.UPDATING, self.n_updates).generate_state(1)[0])

    @property
    def settling_sweeps(self) -> int:
        return _FEWEST_SETTLING + math.ceil(_SETTLING_IF_ALL_CHANGED * self.lineage.share_changed)

    def schedule(self, usually_averaged: int, fraction: int) -> tuple[int, int]:
        """The sweeps in all, and those averaged, which are the usual ones over `fraction`."""
        n_averaged = math.ceil(usually_averaged / fraction)
        return self.settling_sweeps + n_averaged, n_averaged


def carried_labels(
    labels: NDArray[np.int32],
    old: csr_array,
    new: csr_array,
    codes: tuple[Places, Places, Places],
) -> NDArray[np.int32]:
    """[chain, token] for the counts in `new`, with -1 for a token that is new.

    `codes` are the new ones of the old rows, columns and labels.
    """
    *of_cells, of_labels = codes
    before = [new_codes[own] for new_codes, own in zip(of_cells, tokens_of(old), strict=True)]
    places = forerunners(before, tokens_of(new))
    return np.pad(of_labels[labels], ((0, 0), (0, 1)), constant_values=-1)[:, places]


def tokens_of(counts: csr_array) -> list[NDArray[np.integer]]:
    """The row and the column of each."""
    cells = counts.tocoo()
    return [np.repeat(codes, cells.data.astype(np.int64)) for codes in cells.coords]
