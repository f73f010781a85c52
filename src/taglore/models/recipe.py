"""A topic model's settings, checked and with the gaps filled in."""

import math
from dataclasses import dataclass
from typing import Any

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.errors import SettingError
from taglore.training.limits import LARGEST_PRIOR, MOST_LABELS, SMALLEST_PRIOR

_USUAL_WARM_SWEEPS = 100
_USUAL_AVERAGED_SWEEPS = 100
_MOST_USUAL_TOPICS, _MOST_USUAL_INTERESTS = 128, 8


@dataclass(frozen=True)
class Recipe:
    n_topics: int
    n_interests: int
    alpha: float
    beta: float
    eta: float
    learn_priors: bool
    n_sweeps: int | None
    warm_sweeps: int
    average_last: int
    tolerance: float
    chains: int
    seed: int

    @classmethod
    def checked(cls, settings: dict[str, Any], data: Encoded) -> "Recipe":
        """From the settings of ITM, or of LDA, which has none for interests."""
        given = {name: value for name, value in settings.items() if value is not None}

        def whole(name: str, default: int | None, least: int, most: int | None = None) -> int:
            return _checks.whole_number(name, given.get(name, default), least=least, most=most)

        def prior(name: str) -> float:
            value = settings.get(name, 1.0)
            return _checks.number(name, value, least=SMALLEST_PRIOR, most=LARGEST_PRIOR)

        has_interests = "n_interests" in settings and data.n_taggers > 1
        usual_interests = (
            _usual_count(data.n_taggers, _MOST_USUAL_INTERESTS) if has_interests else 1
        )
        usual_topics = _usual_count(int(data.tokens_by_tagging().sum()), _MOST_USUAL_TOPICS)
        n_interests = whole("n_interests", usual_interests, 1, MOST_LABELS)
        n_sweeps = whole("n_sweeps", None, 1) if "n_sweeps" in given else None
        fifth = math.inf if n_sweeps is None else n_sweeps // 5
        warm_sweeps = whole("warm_sweeps", int(min(_USUAL_WARM_SWEEPS, fifth)), 0)
        if n_interests == 1:
            warm_sweeps = 0
        average_last = whole("average_last", int(max(1, min(_USUAL_AVERAGED_SWEEPS, fifth))), 1)
        if n_sweeps is not None and warm_sweeps + average_last > n_sweeps:
            raise SettingError(
                f"n_sweeps={n_sweeps} leaves no room for warm_sweeps={warm_sweeps} and "
                f"average_last={average_last}."
            )
        _checks.one_of("learn_priors", settings["learn_priors"], (True, False))
        return cls(
            n_topics=whole("n_topics", usual_topics, 1, MOST_LABELS),
            n_interests=n_interests,
            alpha=prior("alpha"),
            beta=prior("beta"),
            eta=prior("eta"),
            learn_priors=bool(settings["learn_priors"]),
            n_sweeps=n_sweeps,
            warm_sweeps=warm_sweeps,
            average_last=average_last,
            tolerance=_checks.number("tolerance", settings["tolerance"], least=0, most=1),
            chains=whole("chains", None, 1),
            seed=whole("seed", None, 0),
        )


def _usual_count(size: int, most: int) -> int:
    """Components grow with the square root of the data: 6 for 1,000, and 63 for 100,000."""
    return min(max(round(math.sqrt(size) / 5), 2), most)
