"""Choosing a few positive settings on held-out questions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from taglore.validation.metrics import is_clear_gain

Settings = TypeVar("Settings", bound=NamedTuple)

_MOST_STEPS = 4


def climb(
    usual: Settings, factors: Mapping[str, float], outcomes: Callable[[Settings], Sequence[float]]
) -> Settings:
    """Scale each setting in turn by its factor, up or down, for as long as that clearly helps.

    `outcomes` gives the score of each question, always in the same order.
    """
    best, to_beat = usual, outcomes(usual)
    for name, factor in factors.items():
        before = best
        for step in (factor, 1 / factor):
            for _ in range(_MOST_STEPS):
                tried = best._replace(**{name: getattr(best, name) * step})
                if not is_clear_gain(scores := outcomes(tried), to_beat, standard_errors=1):
                    break
                best, to_beat = tried, scores
            if best != before:
                break
    return best
