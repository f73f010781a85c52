"""The Dirichlet and HDP priors: their likelihoods, and resampling their parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from taglore.kernels.state import Counts, Offsets
from taglore.models.priors import Prior
from taglore.models.training import LARGEST_PRIOR, SMALLEST_PRIOR

Histogram = tuple[NDArray[np.int64], NDArray[np.int64]]  # distinct counts, and their frequencies

Weights = NDArray[np.float64]

_LEAST_WEIGHT = 1e-20  # negligible, but its products still fit in float32


@dataclass(frozen=True)
class CountSummary:
    """The sufficient statistics of a count table under a Dirichlet prior of a given shape."""

    cells: Histogram
    row_totals: Histogram
    n_columns: int
    scales: Weights | float = 1.0  # of the prior, for each entry of `cells`

    @classmethod
    def of_cells(
        cls, counts: Counts, columns: Counts, scales: Weights, row_totals: Histogram
    ) -> "CountSummary":
        """From the filled cells. The prior of a column is its scale times the mean prior."""
        keys, frequencies = np.unique(counts * np.int64(len(scales)) + columns, return_counts=True)
        counts, columns = np.divmod(keys, len(scales))
        return cls((counts, frequencies), row_totals, len(scales), scales[columns])

    def log_likelihood(self, prior: float) -> float:
        """Log probability of the tokens, with each row's distribution integrated out."""
        in_cells = log_rising(prior * self.scales, self.cells)
        return in_cells - log_rising(prior * self.n_columns, self.row_totals)

    def token_log_likelihood(self, prior: float) -> float:
        """The same under each row's posterior mean, which is the ITM paper's equation 3."""
        (counts, frequencies), (totals, n_rows) = self.cells, self.row_totals
        in_cells = frequencies * counts * np.log(counts + prior * self.scales)
        return float(
            in_cells.sum() - np.sum(n_rows * totals * np.log(totals + prior * self.n_columns))
        )

    def resample_prior(self, prior: float, random: np.random.Generator, rate: float = 1) -> float:
        if self.n_columns == 1:  # the likelihood does not depend on the prior
            return prior
        return slice_sample(self.log_likelihood, prior, random, rate)


def slice_sample(
    log_likelihood: Callable[[float], float],
    value: float,
    random: np.random.Generator,
    rate: float = 1,
) -> float:
    """One step of Neal's slice sampler on a prior's logarithm, under an Exp(rate) hyperprior.

    Auxiliary-variable updates have the same target but mix slowly, because they condition on as
    many variables as there is data. This one is also cheap, since it reads only histograms.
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


def log_rising(base: Weights | float, histogram: Histogram) -> float:
    """Σ log Γ(base + n) − log Γ(base), over the counts n."""
    counts, frequencies = histogram
    return float((frequencies * (gammaln(base + counts) - gammaln(base))).sum())


class GroupCounts(NamedTuple):
    """One chain's label counts by item or by user."""

    table: Counts  # [group, label], with empty rows and columns as padding
    cells: Histogram
    sizes: Histogram  # of the groups


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """Dirichlet(value · scales), which is symmetric without them."""

    value: float  # α or β, or its mean
    n_labels: int
    scales: Weights | None = None

    @property
    def per_label(self) -> Weights:
        return Prior(self.value, self.scales).values(self.n_labels)

    def log_likelihood(self, counts: GroupCounts) -> float:
        return self._summary(counts).log_likelihood(self.value)

    def resampled(self, counts: GroupCounts, random: np.random.Generator) -> "Dirichlet":
        """Resample the value, under an Exp(1) hyperprior on the total, as for HDP's μ."""
        value = self._summary(counts).resample_prior(self.value, random, rate=self.n_labels)
        return replace(self, value=value)

    def _summary(self, counts: GroupCounts) -> CountSummary:
        if self.scales is None:
            return CountSummary(counts.cells, counts.sizes, self.n_labels)
        cells = np.nonzero(counts.table)
        return CountSummary.of_cells(counts.table[cells], cells[1], self.scales, counts.sizes)


@dataclass(frozen=True, eq=False)
class Hierarchical:
    """The hierarchical Dirichlet process prior (Teh et al.), given its global weights.

    Given the weights it is Dirichlet(μ · weights), so the finite models' kernels sample it. An
    unused label with positive weight is a potential new component. One with zero weight cannot be
    drawn.
    """

    value: float  # μ
    gamma: float  # γ
    weights: Weights

    @property
    def n_labels(self) -> int:
        return len(self.weights)

    @property
    def per_label(self) -> Weights:
        return np.maximum(self.value * self.weights, _LEAST_WEIGHT) * (self.weights > 0)

    def log_likelihood(self, counts: GroupCounts) -> float:
        """log p(labels | global weights), with each group's mixture integrated out."""
        cells = np.flatnonzero(counts.table > 0)
        priors = self.per_label[cells % counts.table.shape[1]]
        in_cells = gammaln(priors + counts.table.ravel()[cells]) - gammaln(priors)
        return float(in_cells.sum()) - log_rising(self.value, counts.sizes)

    def with_concentrations(
        self, n_tables: Offsets, sizes: Histogram, random: np.random.Generator
    ) -> "Hierarchical":
        """Resample μ given the number of CRF tables, and γ given the number of components."""
        in_all, n_used = n_tables.sum(), np.count_nonzero(n_tables)
        value = slice_sample(
            lambda mu: in_all * np.log(mu) - log_rising(mu, sizes), self.value, random
        )
        gamma = slice_sample(
            lambda gamma: n_used * np.log(gamma) + gammaln(gamma) - gammaln(gamma + in_all),
            self.gamma,
            random,
        )
        return replace(self, value=value, gamma=gamma)

    def with_weights(
        self, n_tables: Offsets, random: np.random.Generator, *, births: bool
    ) -> "Hierarchical":
        """Resample the weights from Dirichlet(tables, γ), which removes the empty components.

        The mass of the unused components is divided among the empty slots by stick breaking. The
        remainder of the stick is spread over them too, so new components keep their exact rate.
        """
        weights = random.standard_gamma(n_tables)
        spare = np.flatnonzero(n_tables == 0)
        if births and len(spare):
            left = np.cumprod([1, *random.beta(self.gamma, 1, len(spare))])
            sticks = -np.diff(left) + left[-1] / len(spare)
            weights[spare] = random.standard_gamma(self.gamma) * sticks
        return replace(self, weights=weights / weights.sum())


LabelPrior = Dirichlet | Hierarchical
