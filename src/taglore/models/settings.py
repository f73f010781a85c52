"""A model's settings, checked as they are read."""

from dataclasses import dataclass
from typing import Any

from taglore import _checks
from taglore.errors import SettingError
from taglore.training.limits import LARGEST_PRIOR, SMALLEST_PRIOR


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
