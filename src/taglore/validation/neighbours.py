"""Which items belong together, according to data that was held out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data import matrices
from taglore.data.encoded import Encoded
from taglore.validation import splits

Items = NDArray[np.intp]

_HELD_OUT_SHARE = 1 / 3
_MOST_RELEVANT = 30
_FEWEST_COLUMNS = 30
# How much an item needs held out, and how many such items make that bar worth keeping.
_BARS = ((5, 500), (3, 500))
_LOWEST_BAR = 2


@dataclass(frozen=True)
class Neighbours:
    train: Encoded
    truth: csr_array  # [item, held-out user or tag], in rows of unit length
    judged: Items  # those with enough held out to say what they are near

    @classmethod
    def hold_out(
        cls, data: Encoded, random: np.random.Generator, fewest: int = 100
    ) -> "Neighbours | None":
        """A third of the users, or failing that of each item's tags. None if both are too few."""
        for split, to_matrix in (
            (splits.by_user, matrices.audience),
            (splits.by_item_tag, matrices.tag_counts),
        ):
            train, held_out = split(data, _HELD_OUT_SHARE, random)
            if found := cls.of(train, to_matrix(held_out), fewest):
                return found
        return None

    @classmethod
    def of(cls, train: Encoded, truth: csr_array, fewest: int) -> "Neighbours | None":
        """None if `truth` says enough about fewer items than `fewest`."""
        if np.count_nonzero(np.bincount(truth.indices)) >= min(_FEWEST_COLUMNS, fewest):
            sizes = np.diff(truth.indptr)
            for least, enough in (*_BARS, (_LOWEST_BAR, fewest)):
                if len(judged := np.flatnonzero(sizes >= least)) >= enough:
                    return cls(train, matrices.unit_rows(truth), judged)
        return None

    def nearest(
        self, asked: Items, among: Items, tiebreak: NDArray[np.float32]
    ) -> Iterator[NDArray[np.bool_]]:
        """For each item asked about, marks its nearest in `among`, which `tiebreak` runs along."""
        n_relevant = min(_MOST_RELEVANT, max(len(among) // 20, 1))
        for item, near in zip(
            asked, (self.truth[asked] @ self.truth[among].T).toarray(), strict=True
        ):
            candidates = np.flatnonzero((near > 0) & (among != item))
            order = np.lexsort((-tiebreak[candidates], -near[candidates]))
            relevant = np.zeros(len(among), np.bool_)
            relevant[candidates[order[:n_relevant]]] = True
            yield relevant
