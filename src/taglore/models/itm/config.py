"""A topic model's checked settings, their defaults, and the memory that they need."""

import math
from dataclasses import dataclass

import numpy as np

from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.models.training import MOST_LABELS, Settings

# Each phase's default sweeps, and the most tenths of `n_sweeps` that it takes by default.
_FINITE_PHASES = {"warm_sweeps": (500, 5), "grow_sweeps": (0, 0), "average_last": (100, 2)}
_GROWING_PHASES = {"warm_sweeps": (100, 2), "grow_sweeps": (500, 4), "average_last": (100, 2)}
MOST_DEFAULT_TOPICS, _MOST_DEFAULT_INTERESTS = 128, 8


@dataclass(frozen=True)
class Side:
    """The settings of one latent variable: the topics or the interests."""

    n_labels: int  # for HDP, the initial number
    cap: int
    prior: float  # α or β; for HDP, the concentration μ


@dataclass(frozen=True)
class Growth:
    gamma: float
    freeze: bool
    split_merge: bool


@dataclass(frozen=True)
class Config:
    sides: tuple[Side, ...]  # topics, then interests unless there can be only one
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
        """Check a model's settings. Their names tell whether it has interests or an HDP prior."""
        n_tokens = int(data.tokens_by_tagging().sum())
        sides = [_side(given, "topics", "alpha", default_count(n_tokens, MOST_DEFAULT_TOPICS))]
        if "n_interests" in given.values:
            several = data.n_taggers > 1
            default = default_count(data.n_taggers, _MOST_DEFAULT_INTERESTS) if several else 1
            interests = _side(given, "interests", "beta", default)
            if interests.n_labels > 1 or (several and interests.cap > 1):
                sides.append(interests)
        growth = None
        if "gamma" in given.values:
            growth = Growth(given.prior("gamma"), given.flag("freeze"), given.flag("split_merge"))

        phases = {
            name: given.phase(name, *default)
            for name, default in (_GROWING_PHASES if growth else _FINITE_PHASES).items()
        }
        if len(sides) == 1:
            phases["warm_sweeps"] = 0
        given.check_fits(**phases)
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

    def peak_bytes(self, data: Encoded) -> float:
        """Estimate the memory that training adds."""
        n_tokens, n_sides = float(data.tokens_by_tagging().sum()), len(self.sides)
        n_groups = data.taggings["item"].n_unique(), data.n_taggers
        widths = [min(side.cap, 2 * side.n_labels + 16) for side in self.sides]  # caps are rare
        by_group = sum(n * width for n, width in zip(n_groups, widths, strict=False))
        # Only a tag with a token for every four cells keeps a table of its own.
        cells = np.prod(widths, dtype=np.float64)
        uses = np.bincount(data.taggings["tag"].to_numpy(), data.tokens_by_tagging())
        by_tag = cells * (np.count_nonzero(4 * uses >= cells) + 32) * n_sides
        shared, own = ((22, 8), (36, 22))[n_sides - 1]
        return shared * n_tokens + self.chains * (own * n_tokens + 10 * by_group + 4 * by_tag)


def _side(given: Settings, noun: str, prior: str, default: int) -> Side:
    grows = f"max_{noun}" in given.values
    cap = given.whole(f"max_{noun}", least=1, most=MOST_LABELS) if grows else MOST_LABELS
    n_labels = given.whole(f"n_{noun}", min(default, cap), least=1, most=MOST_LABELS)
    if n_labels > cap:
        raise SettingError(f"n_{noun}={n_labels} is the start, and is above max_{noun}={cap}.")
    return Side(n_labels, cap if grows else n_labels, given.prior(prior))


def default_count(size: int, most: int) -> int:
    """Components grow with the square root of the data: 6 for 1,000, and 63 for 100,000."""
    return min(max(round(math.sqrt(size) / 5), 2), most)
