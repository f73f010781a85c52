"""The Dirichlet and HDP priors: their likelihoods, and resampling their parameters."""

from collections.abc import Callable, Iterable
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


class Cells(NamedTuple):
    """A table's distinct counts above zero, by column where the prior tells those apart."""

    counts: Offsets
    frequencies: Offsets
    columns: Offsets

    @classmethod
    def of(cls, counts: Counts, columns: Counts) -> "Cells":
        n_columns = np.int64(columns.max(initial=0)) + 1
        keys, frequencies = np.unique(counts.astype(int) * n_columns + columns, return_counts=True)
        return cls(keys // n_columns, frequencies, keys % n_columns)

    @classmethod
    def joined(cls, parts: Iterable["Cells"]) -> "Cells":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class CountSummary:
    """The sufficient statistics of a count table under a Dirichlet prior of a given shape."""

    cells: Histogram
    row_totals: Histogram
    n_columns: int
    scales: Weights | float = 1.0  # of the prior, for each entry of `cells`

    @classmethod
    def of_cells(
        cls, cells: Cells, row_totals: Histogram, n_columns: int, scales: Weights | None
    ) -> "CountSummary":
        """The prior of a column is its scale times the mean prior."""
        own = 1.0 if scales is None else scales[cells.columns]
        return cls((cells.counts, cells.frequencies), row_totals, n_columns, own)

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


def histogram(counts: NDArray[np.integer]) -> Histogram:
    distinct, frequencies = np.unique(counts[counts > 0], return_counts=True)
    return distinct.astype(np.int64), frequencies


def log_rising(base: Weights | float, histogram: Histogram) -> float:
    """Σ log Γ(base + n) − log Γ(base), over the counts n."""
    counts, frequencies = histogram
    return float((frequencies * (gammaln(base + counts) - gammaln(base))).sum())


class GroupCounts(NamedTuple):
    """One chain's label counts by item or by user."""

    cells: Cells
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

    @property
    def is_symmetric(self) -> bool:
        return self.scales is None

    def log_likelihood(self, counts: GroupCounts) -> float:
        return self._summary(counts).log_likelihood(self.value)

    def resampled(self, counts: GroupCounts, random: np.random.Generator) -> "Dirichlet":
        """Resample the value, under an Exp(1) hyperprior on the total, as for HDP's μ."""
        value = self._summary(counts).resample_prior(self.value, random, rate=self.n_labels)
        return replace(self, value=value)

    def _summary(self, counts: GroupCounts) -> CountSummary:
        return CountSummary.of_cells(*counts, self.n_labels, self.scales)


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

    is_symmetric = False

    @property
    def n_labels(self) -> int:
        return len(self.weights)

    @property
    def per_label(self) -> Weights:
        return np.maximum(self.value * self.weights, _LEAST_WEIGHT) * (self.weights > 0)

    def log_likelihood(self, counts: GroupCounts) -> float:
        """log p(labels | global weights), with each group's mixture integrated out."""
        cells = counts.cells
        in_cells = log_rising(self.per_label[cells.columns], (cells.counts, cells.frequencies))
        return in_cells - log_rising(self.value, counts.sizes)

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
