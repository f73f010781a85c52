"""Random streams, named by what they are for and never by a thread."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    DRAWS = 1
    PRIORS = 2
    FIRST_TOPICS = 3
    FIRST_INTERESTS = 4
    WEIGHTS = 5
    REGROUPING = 6
    HOLDING_OUT = 7
    UPDATING = 8


def seeds(seed: int, purpose: Purpose, *place: int) -> np.random.SeedSequence:
    """`place` is the chain, and the sweep if there is one."""
    return np.random.SeedSequence([seed, purpose, *place])


def stream(seed: int, purpose: Purpose, *place: int) -> np.random.Generator:
    return np.random.default_rng(seeds(seed, purpose, *place))
