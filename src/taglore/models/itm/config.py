"""A topic model's settings, checked and with the gaps filled in."""

import math
from dataclasses import dataclass

from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.models.training import MOST_LABELS, Settings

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
class Config:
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
    def checked(cls, given: Settings, data: Encoded) -> "Config":
        """From a model's settings. Which of them it has tells what it is."""
        n_tokens = int(data.tokens_by_tagging().sum())
        sides = [_side(given, "topics", "alpha", usual_count(n_tokens, MOST_USUAL_TOPICS))]
        if "n_interests" in given.values:
            several = data.n_taggers > 1
            usual = usual_count(data.n_taggers, _MOST_USUAL_INTERESTS) if several else 1
            interests = _side(given, "interests", "beta", usual)
            if interests.n_labels > 1 or (several and interests.cap > 1):
                sides.append(interests)
        growth = None
        if "gamma" in given.values:
            growth = Growth(given.prior("gamma"), given.flag("freeze"), given.flag("split_merge"))

        phases = {
            name: given.phase(name, *usual)
            for name, usual in (_GROWING_PHASES if growth else _FINITE_PHASES).items()
        }
        if len(sides) == 1:
            phases["warm_sweeps"] = 0
        given.check_room(**phases)
        return cls(
            sides=tuple(sides),
            growth=growth,
            eta=given.prior("eta"),
            learn_priors=given.flag("learn_priors"),
            n_sweeps=given.n_sweeps,
            **phases,
            tolerance=given.tolerance,
            chains=given.chains,
            seed=given.seed,
        )


def _side(given: Settings, noun: str, prior: str, usual: int) -> Side:
    grows = f"max_{noun}" in given.values
    cap = given.whole(f"max_{noun}", least=1, most=MOST_LABELS) if grows else MOST_LABELS
    n_labels = given.whole(f"n_{noun}", min(usual, cap), least=1, most=MOST_LABELS)
    if n_labels > cap:
        raise SettingError(f"n_{noun}={n_labels} is the start, and is above max_{noun}={cap}.")
    return Side(n_labels, cap if grows else n_labels, given.prior(prior))


def usual_count(size: int, most: int) -> int:
    """Components grow with the square root of the data: 6 for 1,000, and 63 for 100,000."""
    return min(max(round(math.sqrt(size) / 5), 2), most)
