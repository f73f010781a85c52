"""The Gibbs step restricted to two labels, for trying out splits and merges."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.state import Rows

Halves = NDArray[np.uint8]

_SMALL, _LARGE = 1e-150, 1e150  # a running product becomes a logarithm before it leaves float64


class Division(NamedTuple):
    """Some tokens, each in one of two halves."""

    rows: Rows  # [token, 3]: the rows of `counts` for its group, its word and its context
    half: Halves
    counts: NDArray[np.int32]  # [row, half]


@kernel
def tally(division: Division) -> None:
    for token in range(len(division.half)):
        _count(division, token, 1)


@kernel
def redivide(
    division: Division, priors: tuple[float, float], eta: float, eta_total: float, key: np.uint64
) -> float:
    """Redraw each token's half. Returns the log probability of these very draws."""
    log_chance, chance = 0.0, 1.0
    for token in range(len(division.half)):
        _count(division, token, -1)
        first = _weight(_counts_in(division, token, 0), priors[0], eta, eta_total)
        second = _weight(_counts_in(division, token, 1), priors[1], eta, eta_total)
        is_second = simd.lane(simd.uniforms(key, token), 0) * (first + second) >= first
        division.half[token] = is_second
        _count(division, token, 1)
        chance *= (second if is_second else first) / (first + second)
        if chance < _SMALL:
            log_chance, chance = log_chance + math.log(chance), 1.0
    return log_chance + math.log(chance)


@kernel
def take_apart(
    division: Division, priors: tuple[float, float], eta: float, eta_total: float
) -> float:
    """Empty the counts, and return the log of p(tokens in their halves) / p(tokens as one).

    By the chain rule, each is the product of a token's weight given those still left.
    """
    log_ratio, ratio = 0.0, 1.0
    for token in range(len(division.half)):
        _count(division, token, -1)
        half = division.half[token]
        own, other = _counts_in(division, token, half), _counts_in(division, token, 1 - half)
        both = own[0] + other[0], own[1] + other[1], own[2] + other[2]
        ratio *= _weight(own, priors[half], eta, eta_total)
        ratio /= _weight(both, priors[0] + priors[1], eta, eta_total)
        if not _SMALL < ratio < _LARGE:
            log_ratio, ratio = log_ratio + math.log(ratio), 1.0
    return log_ratio + math.log(ratio)


@inlined
def _weight(
    counts: tuple[float, float, float], prior: float, eta: float, eta_total: float
) -> float:
    in_group, with_tag, in_all = counts
    return (in_group + prior) * (with_tag + eta) / (in_all + eta_total)


@inlined
def _counts_in(division: Division, token: int, half: int) -> tuple[float, float, float]:
    rows, counts = division.rows, division.counts
    return counts[rows[token, 0], half], counts[rows[token, 1], half], counts[rows[token, 2], half]


@inlined
def _count(division: Division, token: int, change: int) -> None:
    for table in range(3):
        division.counts[division.rows[token, table], division.half[token]] += change
