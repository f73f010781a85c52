"""HDP's kernels: Chinese restaurant franchise (CRF) tables, and split and merge trials."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from taglore.kernels import simd
from taglore.kernels.compiling import inlined, kernel
from taglore.kernels.simd import LANES, splat, where_at_most
from taglore.kernels.state import Counts, Floats, Offsets, Rows, at

Halves = NDArray[np.uint8]

_SMALL, _LARGE = 1e-150, 1e150  # a running product moves into the log before it can overflow


@kernel
def draw_tables(by_group: Counts, priors: Floats, key: np.uint64, n_tables: Offsets) -> None:
    """Add a draw of CRT(n[group, k], prior[k]) to `n_tables[k]`, for every group."""
    width, n_drawn = len(priors), 0
    for row in range(0, len(by_group), width):
        for start in range(0, width, LANES):
            filled = simd.differing(simd.load(by_group, row + start), splat(0))
            while filled:
                label = start + trailing_zeros(filled)
                filled &= filled - 1
                n_tokens = int(by_group[at(row + label)])
                n_tables[at(label)] += _tables(n_tokens, priors[at(label)], key, n_drawn)
                n_drawn += n_tokens


@inlined
def _tables(n_tokens: int, prior: np.float32, key: np.uint64, n_drawn: int) -> int:
    """The token after i others opens a new table with probability prior / (prior + i)."""
    n_tables = 1
    for first in range(1, n_tokens, LANES):
        earlier = simd.lane_numbers() + splat(first)
        drawn = simd.uniforms(key, n_drawn + first) * (earlier + splat(prior))
        opens = simd.differing(where_at_most(splat(prior), drawn, splat(0), splat(1)), splat(0))
        opens &= (1 << min(n_tokens - first, LANES)) - 1
        while opens:
            opens &= opens - 1
            n_tables += 1
    return n_tables


class Partition(NamedTuple):
    """Some tokens partitioned into two halves, for a split or merge trial."""

    rows: Rows  # [token, 3]: the rows of `counts` for its group, its word and its context
    half: Halves
    counts: NDArray[np.int32]  # [row, half]


@kernel
def tally(partition: Partition) -> None:
    for token in range(len(partition.half)):
        _count(partition, token, 1)


@kernel
def restricted_scan(
    partition: Partition, priors: tuple[float, float], eta: float, eta_total: float, key: np.uint64
) -> float:
    """Run one restricted Gibbs scan, and return the log probability of its draws."""
    log_prob, prob = 0.0, 1.0
    for token in range(len(partition.half)):
        _count(partition, token, -1)
        first = _weight(_counts_in(partition, token, 0), priors[0], eta, eta_total)
        second = _weight(_counts_in(partition, token, 1), priors[1], eta, eta_total)
        is_second = simd.lane(simd.uniforms(key, token), 0) * (first + second) >= first
        partition.half[token] = is_second
        _count(partition, token, 1)
        prob *= (second if is_second else first) / (first + second)
        if prob < _SMALL:
            log_prob, prob = log_prob + math.log(prob), 1.0
    return log_prob + math.log(prob)


@kernel
def log_split_ratio(
    partition: Partition, priors: tuple[float, float], eta: float, eta_total: float
) -> float:
    """Empty the counts, and return the log of p(tokens in their halves) / p(tokens as one).

    By the chain rule, each is the product of every token's weight given the tokens that remain.
    """
    log_ratio, ratio = 0.0, 1.0
    for token in range(len(partition.half)):
        _count(partition, token, -1)
        half = partition.half[token]
        own, other = _counts_in(partition, token, half), _counts_in(partition, token, 1 - half)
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
def _counts_in(partition: Partition, token: int, half: int) -> tuple[float, float, float]:
    rows, counts = partition.rows, partition.counts
    return counts[rows[token, 0], half], counts[rows[token, 1], half], counts[rows[token, 2], half]


@inlined
def _count(partition: Partition, token: int, change: int) -> None:
    for table in range(3):
        partition.counts[partition.rows[token, table], partition.half[token]] += change
