"""CPFSM's sampler: PFSM's, with a logistic-normal mix of the most used tags for each user."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from taglore.kernels import masked
from taglore.kernels.logistic import Doubles, redraw_logits
from taglore.models.masked_gibbs import Chain, MaskedSampler, log_rising
from taglore.runtime.checkpoint import State

_MEAN_STRENGTH = 1.0  # the prior on μ, in users


class NormalInverseWishart(NamedTuple):
    """With μ₀ = 0, and the scale and degrees of freedom under which Σ has the mean `similarity`."""

    similarity: Doubles
    strength: float  # in users

    def posterior_draw(self, logits: Doubles, random: np.random.Generator) -> tuple[Doubles, ...]:
        """μ, and R such that Σ⁻¹ = R Rᵀ, by Bartlett's decomposition."""
        n_users, n_tags = map(int, logits.shape)
        weight = _MEAN_STRENGTH + n_users
        centre = logits.sum(axis=0) / weight
        spread = np.vstack([logits - centre, np.sqrt(_MEAN_STRENGTH) * centre])
        scale = self.strength * self.similarity + spread.T @ spread
        freedom = n_tags + 1 + self.strength + n_users
        bartlett = np.tril(random.standard_normal((n_tags, n_tags)), -1)
        np.fill_diagonal(bartlett, np.sqrt(random.chisquare(freedom - np.arange(n_tags))))
        lower = np.linalg.cholesky(scale)
        noise = solve_triangular(bartlett, random.standard_normal((n_tags,)), trans="T", lower=True)
        root = solve_triangular(lower, bartlett, trans="T", lower=True)
        return centre + lower @ noise / np.sqrt(weight), root


@dataclass
class LogisticNormal:
    """One chain's η, μ and Σ."""

    prior: NormalInverseWishart
    logits: Doubles  # [user, column]
    mean: Doubles
    root: Doubles

    def redraw(self, counts: Doubles, random: np.random.Generator) -> None:
        if len(self.mean) > 1:  # or the mix is certain
            precision, (pulls, weights) = self.root @ self.root.T, np.empty((2, len(self.mean)))
            redraw_logits(self.logits, counts, self.mean, precision, pulls, weights, random)
        self.mean, self.root = self.prior.posterior_draw(self.logits, random)

    def log_density(self) -> float:
        """Of η."""
        (n_users, n_tags), whitened = self.logits.shape, (self.logits - self.mean) @ self.root
        each = np.linalg.slogdet(self.root)[1] - n_tags * np.log(2 * np.pi) / 2
        return float(n_users * each - np.square(whitened).sum() / 2)

    def covariance(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.root @ self.root.T), np.float64)


class CorrelatedSampler:
    """Carries on from a PFSM sampler's state. BLAS must be held to one thread around it.

    `tags` are the correlated labels. Any others that are in use share one more column of η, for
    which `prior` must have a last row.
    """

    def __init__(
        self, warm: MaskedSampler, tags: NDArray[np.intp], prior: NormalInverseWishart
    ) -> None:
        self._warm, self._n_kept = warm, 0
        warm.each(_start, (tags, prior))

    def sweep(self, number: int) -> None:
        self._warm.each(_sweep)

    def measure(self, number: int) -> list[dict[str, float]]:
        return [{"log_joint": log_joint} for log_joint in self._warm.each(_log_joint)]

    def keep(self) -> None:
        self._warm.keep()
        self._warm.each(_keep)
        self._n_kept += 1

    def state(self) -> State:
        own = self._warm.each(_state)
        return {"warm": self._warm.state(), "chains": own, "n_kept": self._n_kept}

    def restore(self, state: State) -> None:
        self._warm.restore(state["warm"])
        self._warm.each_with(_restore, state["chains"])
        self._n_kept = state["n_kept"]

    def means(self) -> tuple[Doubles, ...]:
        """Θ [user, each of the tags and then the rest], and Σ, over the chains and states kept."""
        by_chain = zip(*self._warm.each(_kept), strict=True)
        return tuple(np.mean(sums, axis=0) / self._n_kept for sums in by_chain)


@dataclass
class _Extension:
    tastes: LogisticNormal
    users: NDArray[np.intp]  # who have tokens
    mixes: masked.Mixes
    kept_shares: Doubles
    kept_covariance: Doubles

    def counts(self, by_user: csr_array) -> Doubles:
        """Shaped like η."""
        arrays = by_user.data, self.mixes.columns[by_user.indices], by_user.indptr
        counts = csr_array(arrays, shape=self.mixes.shares.shape).toarray()
        return counts[self.users, : len(self.tastes.mean)].astype(np.float64)

    def share_out(self) -> None:
        shares, width = self.mixes.shares, len(self.tastes.mean)
        shares[:, :width] = softmax(self.tastes.mean)
        shares[self.users, :width] = softmax(self.tastes.logits, axis=1)


def _start(chain: Chain, message: tuple[NDArray[np.intp], NormalInverseWishart]) -> None:
    (tags, prior), layout, by_user = message, chain.layout, chain.by_group()
    columns = np.full(len(layout.total_priors), len(tags), np.uint32)
    columns[tags] = np.arange(len(tags))
    rest_prior = layout.group_priors[columns == len(tags)].sum()
    shares = np.zeros((by_user.shape[0], len(tags) + 1), np.float32)
    users, blank = np.flatnonzero(np.diff(by_user.indptr)), np.zeros_like(prior.similarity)
    tastes = LogisticNormal(prior, blank, blank[0], blank)
    mixes = masked.Mixes(shares, columns, rest_prior if rest_prior else np.float32(1))
    chain.extension = own = _Extension(tastes, users, mixes, np.zeros(shares.shape), blank.copy())
    counts = own.counts(by_user)
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + 1)
    logs = np.log(counts / counts.sum(axis=1, keepdims=True) + usual)
    noise = chain.random.standard_normal(logs.shape) / np.sqrt(1 + counts)  # or Σ starts near 0
    tastes.logits = logs - logs.mean() + noise
    tastes.mean, tastes.root = prior.posterior_draw(tastes.logits, chain.random)
    own.share_out()


def _sweep(chain: Chain, _: None) -> None:
    own: _Extension = chain.extension
    masked.sweep_mixed(chain.layout, chain.counts, chain.uniforms(), own.mixes)
    own.tastes.redraw(own.counts(chain.by_group()), chain.random)
    own.share_out()


def _log_joint(chain: Chain, _: None) -> float:
    """Of the items, their tags and η, given μ and Σ."""
    own: _Extension = chain.extension
    by_user, mixes = chain.by_group(), own.mixes
    total = np.sum(own.counts(by_user) * log_softmax(own.tastes.logits, axis=1))
    is_in_rest = mixes.columns == mixes.shares.shape[1] - 1
    rest = by_user[:, is_in_rest]
    total += log_rising(chain.layout.group_priors[is_in_rest][rest.indices], rest.data)
    total -= log_rising(mixes.rest_prior, rest.sum(axis=1))
    return float(total) + chain.log_of_slots() + own.tastes.log_density()


def _keep(chain: Chain, _: None) -> None:
    own: _Extension = chain.extension
    own.kept_shares += own.mixes.shares
    own.kept_covariance += own.tastes.covariance()


def _state(chain: Chain, _: None) -> list[Doubles]:
    tastes = chain.extension.tastes
    return [tastes.logits, tastes.mean, tastes.root, *_kept(chain, None)]


def _restore(chain: Chain, state: list[Doubles]) -> None:
    own: _Extension = chain.extension
    own.tastes = LogisticNormal(own.tastes.prior, *state[:3])
    own.kept_shares, own.kept_covariance = state[3:]
    own.share_out()


def _kept(chain: Chain, _: None) -> tuple[Doubles, Doubles]:
    return chain.extension.kept_shares, chain.extension.kept_covariance
