"""Choosing a peer's setting on validation data."""

from functools import cache

WEIGHTS = (0, 0.03, 0.06, 0.12, 0.25, 0.5, 1, 2, 4, 8, 16)


def tune(score, **choices):
    """Coordinate ascent over each parameter's ordered choices, from the middle ones.

    `score(**setting)` must be measured on validation data.
    """

    def setting(places):
        return {name: choices[name][place] for name, place in zip(choices, places, strict=True)}

    scored = cache(lambda places: score(**setting(places)))
    best, before = tuple(len(values) // 2 for values in choices.values()), None
    while best != before:
        before = best
        for axis, values in enumerate(choices.values()):
            for step in (1, -1):
                while 0 <= best[axis] + step < len(values):
                    moved = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                    if scored(moved) <= scored(best):
                        break
                    best = moved
    return setting(best)


def described(setting):
    return " ".join(f"{name}={value}" for name, value in setting.items())
