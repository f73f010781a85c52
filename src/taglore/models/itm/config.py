"""A topic model's checked settings, their defaults, and the memory that they need."""

import math
from dataclasses import dataclass

import numpy as np

from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.errors import SettingError
from taglore.models.priors import Prior, is_vector, prior_of
from taglore.models.training import MOST_LABELS, Settings
from taglore.runtime.loop import SWEEP_LIMIT

# Each phase's default sweeps, and the most tenths of `n_sweeps` that it takes by default.
_FINITE_PHASES = {"warm_sweeps": (500, 5), "grow_sweeps": (0, 0), "average_last": (100, 2)}
_GROWING_PHASES = {"warm_sweeps": (100, 2), "grow_sweeps": (500, 4), "average_last": (100, 2)}
MOST_SHARDS = 256
MOST_DEFAULT_TOPICS, _MOST_DEFAULT_INTERESTS = 128, 8
_SMOOTHED_SWEEPS = 30
_ETA = 0.01  # for the terms that a mapping leaves out


@dataclass(frozen=True)
class Side:
    """The settings of one latent variable: the topics or the interests."""

    n_labels: int  # for HDP, the initial number
    cap: int
    prior: Prior  # α or β; for HDP, the concentration μ


@dataclass(frozen=True)
class Growth:
    gamma: float
    freeze: bool
    split_merge: bool
    stop_at_cap: bool


@dataclass(frozen=True)
class Config:
    sides: tuple[Side, ...]  # topics, then interests unless there can be only one
    growth: Growth | None
    eta: Prior  # on the tags
    word_eta: Prior
    learn_priors: bool
    n_sweeps: int | None
    smoothed_sweeps: int  # the first ones, whose η on the words is raised
    warm_sweeps: int
    grow_sweeps: int
    average_last: int
    tolerance: float
    chains: int
    shards: int | None
    seed: int

    @classmethod
    def checked(cls, given: Settings, data: Encoded, words: Lexicon | None = None) -> "Config":
        """Check a model's settings. Their names tell whether it has interests or an HDP prior."""
        n_tokens = int(data.tokens_by("tag").sum()) + _n_tokens(words)
        sides = [_side(given, "topics", "alpha", default_count(n_tokens, MOST_DEFAULT_TOPICS))]
        if "n_interests" in given.values:
            several = data.n_taggers > 1
            default = default_count(data.n_taggers, _MOST_DEFAULT_INTERESTS) if several else 1
            interests = _side(given, "interests", "beta", default)
            if data.n_taggings and (interests.n_labels > 1 or (several and interests.cap > 1)):
                sides.append(interests)
        growth = None
        if "gamma" in given.values:
            flags = map(given.flag, ("freeze", "split_merge", "stop_at_cap"))
            growth = Growth(given.prior("gamma"), *flags)
        eta = word_eta = Prior(_ETA)
        if data.n_taggings:
            eta = prior_of(given, "eta", data.tags, _ETA)
        if words:  # a model of words alone calls their prior eta
            name = "word_eta" if "word_eta" in given.values else "eta"
            word_eta = prior_of(given, name, words.words, _ETA)

        phases = {
            name: given.phase(name, *default)
            for name, default in (_GROWING_PHASES if growth else _FINITE_PHASES).items()
        }
        if len(sides) == 1:
            phases["warm_sweeps"] = 0
        given.check_fits(**phases)
        shards = given.values["shards"]
        if shards is not None:
            shards = given.whole("shards", least=1, most=MOST_SHARDS)
        n_free = (given.n_sweeps or SWEEP_LIMIT) - phases["average_last"]
        return cls(
            sides=tuple(sides),
            growth=growth,
            eta=eta,
            word_eta=word_eta,
            learn_priors=given.flag("learn_priors"),
            n_sweeps=given.n_sweeps,
            smoothed_sweeps=0 if growth else min(_SMOOTHED_SWEEPS, n_free // 2),
            **phases,
            tolerance=given.tolerance,
            chains=given.chains,
            shards=shards,
            seed=given.seed,
        )

    def peak_bytes(self, data: Encoded, words: Lexicon | None = None) -> float:
        """Estimate the memory that training adds."""
        uses, n_sides, by_group = data.tokens_by("tag"), len(self.sides), self._cells(data, words)
        n_tokens, widths = float(uses.sum()), self._widths
        # Only a tag with a token for every four cells keeps a table of its own.
        cells = np.prod(widths, dtype=np.float64)
        by_tag = cells * (np.count_nonzero(4 * uses >= cells) + 32) * n_sides
        shared, own = ((22, 8), (44, 14))[n_sides - 1]
        of_tags = shared * n_tokens + self.chains * (own * n_tokens + 10 * by_group + 4 * by_tag)
        return of_tags + _n_tokens(words) * (22 + 12 * self.chains)

    def result_bytes(self, data: Encoded) -> float:
        """The same for the caller, where only workers see the rows."""
        by_tag = np.minimum(data.tokens_by("tag"), math.prod(self._widths)).sum(dtype=float)
        return self.chains * (6 * self._cells(data, None) + 12 * by_tag)

    @property
    def _widths(self) -> list[int]:
        return [min(side.cap, 2 * side.n_labels + 16) for side in self.sides]  # caps are rare

    def _cells(self, data: Encoded, words: Lexicon | None) -> int:
        """In the counts by item and by user."""
        n_items = len(data.items) if words else int(np.count_nonzero(data.tokens_by("item")))
        return sum(n * k for n, k in zip((n_items, data.n_taggers), self._widths, strict=False))


def _n_tokens(words: Lexicon | None) -> int:
    return int(words.counts.sum(dtype=np.float64)) if words else 0


def _side(given: Settings, noun: str, prior: str, default: int) -> Side:
    grows = f"max_{noun}" in given.values
    cap = given.whole(f"max_{noun}", least=1, most=MOST_LABELS) if grows else MOST_LABELS
    if not grows and is_vector(given.values[prior]):
        default = len(list(given.values[prior]))
    n_labels = given.whole(f"n_{noun}", min(default, cap), least=1, most=MOST_LABELS)
    if n_labels > cap:
        raise SettingError(f"n_{noun}={n_labels} is the start, and is above max_{noun}={cap}.")
    if grows:
        return Side(n_labels, cap, Prior(given.prior(prior)))
    return Side(n_labels, n_labels, prior_of(given, prior, n_labels, 0))


def default_count(size: int, most: int) -> int:
    """Components grow with the square root of the data: 6 for 1,000, and 63 for 100,000."""
    return min(max(round(math.sqrt(size) / 5), 2), most)
