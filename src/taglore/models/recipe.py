"""A topic model's settings, checked and with the gaps filled in."""

import math
from dataclasses import dataclass
from typing import Any

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.training.limits import LARGEST_PRIOR, MOST_LABELS, SMALLEST_PRIOR

# Each phase's usual sweeps, and the most tenths of `n_sweeps` that it takes unasked.
_FINITE_PHASES = {"warm_sweeps": (500, 5), "grow_sweeps": (0, 0), "average_last": (100, 2)}
_GROWING_PHASES = {"warm_sweeps": (100, 2), "grow_sweeps": (500, 4), "average_last": (100, 2)}
MOST_USUAL_TOPICS, _MOST_USUAL_INTERESTS = 128, 8


@dataclass(frozen=True)
class Side:
    """The topics, or the interests."""

    n_labels: int  # with growth, at the start
    cap: int
    prior: float  # α or β; with growth, μ


@dataclass(frozen=True)
class Growth:
    gamma: float
    freeze: bool
    split_merge: bool


@dataclass(frozen=True)
class Recipe:
    sides: tuple[Side, ...]  # without interests where there can be only one
    growth: Growth | None
    eta: float
    learn_priors: bool
    n_sweeps: int | None
    warm_sweeps: int
    grow_sweeps: int
    average_last: int
    tolerance: float
    chains: int
    seed: int

    @classmethod
    def checked(cls, settings: dict[str, Any], data: Encoded) -> "Recipe":
        """From a model's settings. Which of them it has tells what it is."""
        given = Settings(settings)
        n_tokens = int(data.tokens_by_tagging().sum())
        sides = [given.side("topics", "alpha", usual_count(n_tokens, MOST_USUAL_TOPICS))]
        if "n_interests" in settings:
            several = data.n_taggers > 1
            usual = usual_count(data.n_taggers, _MOST_USUAL_INTERESTS) if several else 1
            interests = given.side("interests", "beta", usual)
            if interests.n_labels > 1 or (several and interests.cap > 1):
                sides.append(interests)
        growth = None
        if "gamma" in settings:
            growth = Growth(given.prior("gamma"), given.flag("freeze"), given.flag("split_merge"))

        n_sweeps = None if settings["n_sweeps"] is None else given.whole("n_sweeps", least=1)
        phases = {
            name: given.phase(name, *usual, n_sweeps)
            for name, usual in (_GROWING_PHASES if growth else _FINITE_PHASES).items()
        }
        if len(sides) == 1:
            phases["warm_sweeps"] = 0
        if n_sweeps is not None and sum(phases.values()) > n_sweeps:
            listed = " and ".join(f"{name}={sweeps}" for name, sweeps in phases.items() if sweeps)
            raise SettingError(f"n_sweeps={n_sweeps} leaves no room for {listed}.")
        return cls(
            sides=tuple(sides),
            growth=growth,
            eta=given.prior("eta"),
            learn_priors=given.flag("learn_priors"),
            n_sweeps=n_sweeps,
            **phases,
            tolerance=_checks.number("tolerance", settings["tolerance"], least=0, most=1),
            chains=given.whole("chains", least=1),
            seed=given.whole("seed", least=0),
        )


@dataclass(frozen=True)
class Settings:
    """A model's settings, checked as they are read."""

    values: dict[str, Any]

    def whole(
        self, name: str, default: int | None = None, *, least: int, most: int | None = None
    ) -> int:
        value = default if self.values[name] is None else self.values[name]
        return _checks.whole_number(name, value, least=least, most=most)

    def prior(self, name: str) -> float:
        return _checks.number(name, self.values[name], least=SMALLEST_PRIOR, most=LARGEST_PRIOR)

    def flag(self, name: str) -> bool:
        _checks.one_of(name, self.values[name], (True, False))
        return bool(self.values[name])

    def side(self, noun: str, prior: str, usual: int) -> Side:
        grows = f"max_{noun}" in self.values
        cap = self.whole(f"max_{noun}", least=1, most=MOST_LABELS) if grows else MOST_LABELS
        n_labels = self.whole(f"n_{noun}", min(usual, cap), least=1, most=MOST_LABELS)
        if n_labels > cap:
            raise SettingError(f"n_{noun}={n_labels} is the start, and is above max_{noun}={cap}.")
        return Side(n_labels, cap if grows else n_labels, self.prior(prior))

    def phase(self, name: str, usual: int, tenths: int, n_sweeps: int | None) -> int:
        if name not in self.values:
            return 0
        least = int(name == "average_last")
        if n_sweeps is not None:
            usual = max(min(usual, tenths * n_sweeps // 10), least)
        return self.whole(name, usual, least=least)


def usual_count(size: int, most: int) -> int:
    """Components grow with the square root of the data: 6 for 1,000, and 63 for 100,000."""
    return min(max(round(math.sqrt(size) / 5), 2), most)
