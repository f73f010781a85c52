"""A symmetric Dirichlet prior over the rows of a count table: its likelihood, and learning it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from taglore.models.training import LARGEST_PRIOR, SMALLEST_PRIOR

Histogram = tuple[NDArray[np.int64], NDArray[np.int64]]  # counts, and how often each is


@dataclass(frozen=True)
class CountSummary:
    """All that the likelihood needs to know of a table."""

    cells: Histogram
    row_totals: Histogram
    n_columns: int

    def log_likelihood(self, prior: float) -> float:
        """Log probability of the tokens, with each row's distribution integrated out."""
        return log_rising(prior, self.cells) - log_rising(prior * self.n_columns, self.row_totals)

    def resample_prior(self, prior: float, random: np.random.Generator, rate: float = 1) -> float:
        if self.n_columns == 1:  # the data says nothing of it
            return prior
        return slice_sample(self.log_likelihood, prior, random, rate)


def slice_sample(
    log_likelihood: Callable[[float], float],
    value: float,
    random: np.random.Generator,
    rate: float = 1,
) -> float:
    """One step of Neal's slice sampler on a prior's logarithm, under an Exp(rate) hyperprior.

    The usual auxiliary-variable updates have the same target but creep: they are conditioned on
    variables as many as the data. This one is cheap, since it reads only histograms.
    """

    def log_density(log_value: float) -> float:
        value = float(np.exp(log_value))
        return log_likelihood(value) - rate * value + log_value

    current = float(np.log(value))
    level = log_density(current) - random.exponential()
    low, high = float(np.log(SMALLEST_PRIOR)), float(np.log(LARGEST_PRIOR))
    while True:
        proposal = random.uniform(low, high)
        if log_density(proposal) >= level:
            return float(np.exp(proposal))
        low, high = (proposal, high) if proposal < current else (low, proposal)


def compact(frequencies: NDArray[np.int64]) -> Histogram:
    """The histogram of positive counts, given how often each of 0, 1, 2, ... occurs."""
    counts = np.flatnonzero(frequencies[1:]) + 1
    return counts, frequencies[counts]


def joined(histograms: Sequence[Histogram]) -> Histogram:
    counts, frequencies = map(np.concatenate, zip(*histograms, strict=True))
    return counts, frequencies


def histogram(counts: NDArray[np.integer]) -> Histogram:
    distinct, frequencies = np.unique(counts[counts > 0], return_counts=True)
    return distinct.astype(np.int64), frequencies


def log_rising(base: float, histogram: Histogram) -> float:
    """Σ log Γ(base + n) − log Γ(base), over the counts n."""
    counts, frequencies = histogram
    return float((frequencies * (gammaln(base + counts) - gammaln(base))).sum())
