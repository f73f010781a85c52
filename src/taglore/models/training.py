"""What a model's training is given: its checked settings and, in an update, a warm start."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.data.catalog import Catalog
from taglore.data.lineage import Lineage, Places, match_tokens
from taglore.errors import SettingError
from taglore.runtime.runtime import Attempt, Runtime
from taglore.runtime.streams import Purpose, seeds

SMALLEST_PRIOR, LARGEST_PRIOR = 1e-9, 1e6  # products of such stay well inside float32
MOST_LABELS = 4096  # topics, or interests


Fitted = TypeVar("Fitted")

_FEWEST_SETTLING, _SETTLING_IF_ALL_CHANGED = 5, 100  # sweeps


Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Settings:
    values: dict[str, Any]

    @property
    def n_sweeps(self) -> int | None:
        return None if self.values["n_sweeps"] is None else self.whole("n_sweeps", least=1)

    @property
    def tolerance(self) -> float:
        return self.share("tolerance")

    @property
    def chains(self) -> int:
        return self.whole("chains", least=1)

    @property
    def seed(self) -> int:
        return self.whole("seed", least=0)

    def whole(
        self, name: str, default: int | None = None, *, least: int, most: int | None = None
    ) -> int:
        value = default if self.values[name] is None else self.values[name]
        return _checks.whole_number(name, value, least=least, most=most)

    def share(self, name: str) -> float:
        return _checks.number(name, self.values[name], least=0, most=1)

    def prior(self, name: str) -> float:
        return _checks.number(name, self.values[name], least=SMALLEST_PRIOR, most=LARGEST_PRIOR)

    def flag(self, name: str) -> bool:
        _checks.one_of(name, self.values[name], (True, False))
        return bool(self.values[name])

    def phase(self, name: str, usual: int, tenths: int) -> int:
        """Its sweeps. Unasked, it takes at most so many `tenths` of `n_sweeps`."""
        if name not in self.values:
            return 0
        least = int(name == "average_last")
        if self.n_sweeps is not None:
            usual = max(min(usual, tenths * self.n_sweeps // 10), least)
        return self.whole(name, usual, least=least)

    def check_room(self, **phases: int) -> None:
        if self.n_sweeps is not None and sum(phases.values()) > self.n_sweeps:
            listed = " and ".join(f"{name}={sweeps}" for name, sweeps in phases.items() if sweeps)
            raise SettingError(f"n_sweeps={self.n_sweeps} leaves no room for {listed}.")


@dataclass(frozen=True)
class WarmStart(Generic[Fitted]):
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
    places = match_tokens(before, tokens_of(new))
    return np.pad(of_labels[labels], ((0, 0), (0, 1)), constant_values=-1)[:, places]


def tokens_of(counts: csr_array) -> list[NDArray[np.integer]]:
    """The row and the column of each."""
    cells = counts.tocoo()
    return [np.repeat(codes, cells.data.astype(np.int64)) for codes in cells.coords]


@dataclass(frozen=True)
class TrainingInput(Generic[Fitted]):
    catalog: Catalog
    settings: Settings
    runtime: Runtime
    label: str  # of the progress bar
    warm_start: WarmStart[Fitted] | None = None  # in an update
    like: Fitted | None = None  # another model, whose priors or words save finding them again

    @property
    def seed(self) -> int:
        return self.warm_start.seed(self.settings.seed) if self.warm_start else self.settings.seed

    def train(self, footprint: tuple[float, str], phases: Callable[[Attempt], Outcome]) -> Outcome:
        self.runtime.reserve(*footprint)
        return self.runtime.train(self.label, phases)
