"""The two priors on a group's mix of labels: the finite models', and HDP's."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from taglore.kernels.state import Counts, Offsets
from taglore.models.itm.dirichlet import CountSummary, Histogram, log_rising, slice_sample

Weights = NDArray[np.float64]

_LEAST_WEIGHT = 1e-20  # as good as none, and its products still fit in float32


class GroupCounts(NamedTuple):
    """One chain's labels by item, or by user."""

    table: Counts  # [group, label], with empty rows and columns as padding
    cells: Histogram
    sizes: Histogram  # of the groups


@dataclass(frozen=True)
class Symmetric:
    """Dirichlet(value, ..., value)."""

    value: float  # α or β
    n_labels: int

    @property
    def per_label(self) -> Weights:
        return np.full(self.n_labels, self.value)

    def log_likelihood(self, counts: GroupCounts) -> float:
        return self._summary(counts).log_likelihood(self.value)

    def resampled(self, counts: GroupCounts, random: np.random.Generator) -> "Symmetric":
        """The total is Exp(1) beforehand, as HDP's is."""
        value = self._summary(counts).resample_prior(self.value, random, rate=self.n_labels)
        return replace(self, value=value)

    def _summary(self, counts: GroupCounts) -> CountSummary:
        return CountSummary(counts.cells, counts.sizes, self.n_labels)


@dataclass(frozen=True, eq=False)
class Hierarchical:
    """A Dirichlet process around global weights that all groups share (Teh et al.).

    Given the weights it is Dirichlet(μ · weights), so the finite models' kernels sample it. A label
    is a slot: an empty one with some weight is a component waiting to be born, and one with no
    weight cannot be drawn.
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
        """Of the labels given the global weights, with each group's mix integrated out."""
        cells = np.flatnonzero(counts.table > 0)
        priors = self.per_label[cells % counts.table.shape[1]]
        in_cells = gammaln(priors + counts.table.ravel()[cells]) - gammaln(priors)
        return float(in_cells.sum()) - log_rising(self.value, counts.sizes)

    def with_concentrations(
        self, n_tables: Offsets, sizes: Histogram, random: np.random.Generator
    ) -> "Hierarchical":
        """Redraw μ and γ. Tokens open tables under μ, as tables open components under γ."""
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
        """Redraw the weights from Dirichlet(tables, γ), which retires the empty components.

        The last part, that of all unused components, is broken into a stick for each empty slot.
        What is left of it is spread over them, so that births keep their exact rate.
        """
        weights = random.standard_gamma(n_tables)
        spare = np.flatnonzero(n_tables == 0)
        if births and len(spare):
            left = np.cumprod([1, *random.beta(self.gamma, 1, len(spare))])
            sticks = -np.diff(left) + left[-1] / len(spare)
            weights[spare] = random.standard_gamma(self.gamma) * sticks
        return replace(self, weights=weights / weights.sum())


LabelPrior = Symmetric | Hierarchical
