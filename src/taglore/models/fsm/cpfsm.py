"""CPFSM: PFSM with a logistic-normal Θ over the most used tags. This imports Numba."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax
from threadpoolctl import threadpool_limits

from taglore import _checks
from taglore.answers.related import Correlations, co_tagging
from taglore.data.catalog import Catalog
from taglore.data.frames import as_frame
from taglore.data.matrices import Positions, Scores, scaled
from taglore.data.vocabulary import as_name
from taglore.errors import DataError, DataWarning, SettingError
from taglore.kernels import masked
from taglore.kernels.logistic import BLOCK, Block, redraw_logits
from taglore.kernels.state import Doubles, Floats
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.fsm.pfsm import PFSMTraining
from taglore.models.fsm.training import Config
from taglore.models.masked_gibbs import Chain, MaskedSampler, log_rising
from taglore.models.priors import is_vector, vector_of
from taglore.models.training import TrainingInput
from taglore.readers.vectors import read_vectors
from taglore.runtime.checkpoint import State
from taglore.runtime.runtime import Attempt

_MOST_CORRELATED = 2000
_LARGEST_MEAN = 50  # a softmax of more underflows
_LEAST_EIGENVALUE = 0.05
_FORMS = "a square frame whose columns are named by tags, or a pair of the tags and a square matrix"


def fit_cpfsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    config, settings, values = Config(inputs), inputs.settings, inputs.settings.values
    n_warm = settings.phase("warm_sweeps", 50, 2)
    strength = _checks.number("prior_strength", values["prior_strength"], least=1e-3, most=1e9)
    mean_strength = _checks.number("mean_strength", values["mean_strength"], least=1e-3, most=1e9)
    reach = config.marks.T @ np.diff(config.choices.indptr).clip(max=1)  # chosen items a tag
    n_tags = min(settings.whole("max_tags", least=1, most=_MOST_CORRELATED), np.sum(reach > 0))
    tags = np.argsort(-reach, kind="stable")[:n_tags]
    gibbs = PFSMTraining(config, inputs, n_warm)

    def phases(attempt: Attempt) -> tuple[FeatureScores, tuple[Doubles, ...]]:
        (warm, priors), run = gibbs.started(attempt), attempt.run()
        run.advance(warm, 0 if config.warm_start else n_warm)
        sampler = CorrelatedSampler(warm, tags, prior)
        scores = gibbs.finish(run, sampler, warm, priors)
        return scores, sampler.means()

    with threadpool_limits(1):
        similarity = prior_similarity(config.catalog, tags, values["vectors"], values["similarity"])
        with_rest = np.eye(n_tags + (np.sum(reach > 0) > n_tags))
        with_rest[:n_tags, :n_tags] = similarity
        mean = _prior_mean(inputs, tags, len(with_rest))
        prior = NormalInverseWishart(with_rest, strength, mean, mean_strength)
        n_bytes = gibbs.n_bytes + 60.0 * config.choices.shape[1] * n_tags * config.chains
        scores, means = inputs.train(phases, n_bytes, "fewer chains or max_tags")
    shares, covariance, mean, logits = means
    correlations = Correlations(
        tags,
        _centred_correlation(covariance[:n_tags, :n_tags], shares[:, :-1].mean(axis=0)),
        similarity,
        is_prior_given=values["vectors"] is not None or values["similarity"] is not None,
    )
    parameters = {"mean": mean, "covariance": covariance, "logits": logits.astype(np.float32)}
    scores = _with_shares(scores, tags, shares)
    return replace(scores, correlations=correlations, parameters=parameters)


def _prior_mean(inputs: TrainingInput[FeatureScores], tags: Positions, size: int) -> Doubles:
    """μ₀. Where it is given by tag, that of the uncorrelated rest is 0."""
    given, limits = inputs.settings.values["prior_mean"], (-_LARGEST_MEAN, _LARGEST_MEAN)
    if not is_vector(given):
        return np.full(size, _checks.number("prior_mean", given, least=limits[0], most=limits[1]))
    by_tag = vector_of(inputs.settings, "prior_mean", inputs.catalog.data.tags, 0, *limits)
    return np.pad(by_tag[tags], (0, size - len(tags)))


def _with_shares(scores: FeatureScores, tags: Positions, shares: NDArray[Any]) -> FeatureScores:
    """Put CPFSM's Θ for `tags` into the user weights, on the scale of the other tags' counts."""
    is_rest = ~np.isin(np.arange(len(scores.tag_priors)), tags) & shares[:, -1].any()
    rest, priors = scaled(scores.user_weights, columns=is_rest), scores.tag_priors * is_rest
    units: Scores = np.ones(len(shares), np.float32)
    if is_rest.any():
        units = (rest.sum(axis=1) + priors.sum()) / np.maximum(shares[:, -1], 1e-20)
    own = csr_array((shares[:, :-1] * units[:, None]).astype(np.float32))
    own = csr_array((own.data, tags[own.indices], own.indptr), rest.shape).sorted_indices()
    return replace(scores, user_weights=csr_array(rest + own), tag_priors=priors)


def _centred_correlation(covariance: NDArray[Any], shares: NDArray[Any]) -> NDArray[np.float64]:
    """Correlations of centred η. The mean is weighted, or the many rare tags would dominate it."""
    with_mean = np.average(covariance, axis=0, weights=shares)
    centred = covariance - with_mean - with_mean[:, None] + np.average(with_mean, weights=shares)
    spreads = np.sqrt(np.maximum(np.diag(centred), 1e-30))
    correlation = np.clip((centred + centred.T) / 2 / np.outer(spreads, spreads), -1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation


class NormalInverseWishart(NamedTuple):
    """The prior on (μ, Σ), with parameters that make E[Σ] equal `similarity`."""

    similarity: Doubles
    strength: float  # in users
    mean: Doubles | float = 0.0  # μ₀
    mean_strength: float = 1.0  # λ, in users

    def posterior_draw(self, logits: Doubles, random: np.random.Generator) -> tuple[Doubles, ...]:
        """Draw μ, and R such that Σ⁻¹ = R Rᵀ, by Bartlett's decomposition."""
        n_users, n_tags = map(int, logits.shape)
        weight = self.mean_strength + n_users
        centre = (logits.sum(axis=0) + self.mean_strength * self.mean) / weight
        spread, shift = logits - centre, centre - self.mean
        scale = self.strength * self.similarity + spread.T @ spread
        scale += self.mean_strength * np.outer(shift, shift)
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

    def redraw(self, counts: Floats, random: np.random.Generator) -> None:
        if len(self.mean) > 1:  # with one component the softmax is constant
            n_users, n_tags = self.logits.shape
            keys = random.bit_generator.random_raw((-(-n_users // BLOCK), n_tags, 2))
            mean, precision = (a.astype(np.float32) for a in (self.mean, self.root @ self.root.T))
            block = Block.for_users(n_users, n_tags)
            redraw_logits(self.logits, counts, mean, precision, keys, block)
        self.mean, self.root = self.prior.posterior_draw(self.logits, random)

    def log_density(self) -> float:
        """log p(η | μ, Σ)."""
        (n_users, n_tags), whitened = self.logits.shape, (self.logits - self.mean) @ self.root
        each = np.linalg.slogdet(self.root)[1] - n_tags * np.log(2 * np.pi) / 2
        return float(n_users * each - np.square(whitened).sum() / 2)

    def covariance(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.root @ self.root.T), np.float64)


class CorrelatedSampler:
    """CPFSM's Gibbs sampler, which continues from a PFSM sampler. BLAS must use one thread.

    `tags` are the correlated tags. Any others in use share one more column of η, for which `prior`
    must have a last row.
    """

    def __init__(
        self, warm: MaskedSampler, tags: NDArray[np.intp], prior: NormalInverseWishart
    ) -> None:
        self._warm = warm
        warm.each(_start, (tags, prior))

    def sweep(self, number: int) -> None:
        self._warm.each(_sweep)

    def measure(self, number: int) -> list[dict[str, float]]:
        return [{"log_joint": log_joint} for log_joint in self._warm.each(_log_joint)]

    def keep(self) -> None:
        self._warm.keep()
        self._warm.each(_keep)

    def state(self) -> State:
        return {"warm": self._warm.state(), "chains": self._warm.each(_state)}

    def restore(self, state: State) -> None:
        self._warm.restore(state["warm"])
        self._warm.each_with(_restore, state["chains"])

    def means(self) -> tuple[Doubles, ...]:
        """Posterior means of Θ [user, each of `tags` and then the rest], Σ, μ and η."""
        by_chain = zip(*self._warm.each(_kept), strict=True)
        return tuple(np.mean(sums, axis=0) / self._warm.n_kept for sums in by_chain)


@dataclass
class _CpfsmState:
    normal: LogisticNormal
    users: NDArray[np.intp]  # those who have tokens
    mixes: masked.Mixes
    kept: list[Doubles]  # sums of `parameters`

    def parameters(self) -> list[Doubles]:
        """Θ, Σ, μ and η, which is μ for a user without tokens."""
        normal = self.normal
        logits = np.tile(normal.mean, (len(self.mixes.shares), 1))
        logits[self.users] = normal.logits
        return [self.mixes.shares.astype(np.float64), normal.covariance(), normal.mean, logits]

    def counts(self, by_user: csr_array) -> Floats:
        """Token counts by user and column of η."""
        arrays = by_user.data, self.mixes.columns[by_user.indices], by_user.indptr
        counts = csr_array(arrays, shape=self.mixes.shares.shape).toarray()
        return counts[self.users, : len(self.normal.mean)].astype(np.float32)

    def update_shares(self) -> None:
        shares, width = self.mixes.shares, len(self.normal.mean)
        shares[:, :width] = softmax(self.normal.mean)
        shares[self.users, :width] = softmax(self.normal.logits.astype(np.float32), axis=1)


def _start(chain: Chain, message: tuple[NDArray[np.intp], NormalInverseWishart]) -> None:
    (tags, prior), layout, by_user = message, chain.layout, chain.by_group()
    columns = np.full(len(layout.total_priors), len(tags), np.uint32)
    columns[tags] = np.arange(len(tags))
    rest_prior = layout.group_priors[columns == len(tags)].sum()
    shares = np.zeros((by_user.shape[0], len(tags) + 1), np.float32)
    users, blank = np.flatnonzero(np.diff(by_user.indptr)), np.zeros_like(prior.similarity)
    normal = LogisticNormal(prior, blank, blank[0], blank)
    mixes = masked.Mixes(shares, tags.astype(np.uint32), columns, rest_prior or np.float32(1))
    chain.extension = own = _CpfsmState(normal, users, mixes, [])
    counts = own.counts(by_user)
    overall = (counts.sum(axis=0) + 1) / (counts.sum() + 1)
    logs = np.log(counts / counts.sum(axis=1, keepdims=True) + overall)
    noise = chain.random.standard_normal(logs.shape) / np.sqrt(1 + counts)  # or Σ starts near 0
    normal.logits = logs - logs.mean() + noise
    normal.mean, normal.root = prior.posterior_draw(normal.logits, chain.random)
    own.update_shares()


def _sweep(chain: Chain, _: None) -> None:
    own: _CpfsmState = chain.extension
    chain.sweep(own.mixes)
    own.normal.redraw(own.counts(chain.by_group()), chain.random)
    own.update_shares()


def _log_joint(chain: Chain, _: None) -> float:
    """log p(items, tag assignments, η | μ, Σ)."""
    own: _CpfsmState = chain.extension
    by_user, mixes = chain.by_group(), own.mixes
    total = np.sum(own.counts(by_user) * log_softmax(own.normal.logits, axis=1))
    is_in_rest = mixes.columns == mixes.shares.shape[1] - 1
    rest = by_user[:, is_in_rest]
    total += log_rising(chain.layout.group_priors[is_in_rest][rest.indices], rest.data)
    total -= log_rising(mixes.rest_prior, rest.sum(axis=1))
    return float(total) + chain.log_of_slots() + own.normal.log_density()


def _keep(chain: Chain, _: None) -> None:
    own: _CpfsmState = chain.extension
    now = own.parameters()
    own.kept = [total + one for total, one in zip(own.kept, now, strict=True)] if own.kept else now


def _state(chain: Chain, _: None) -> list[Doubles]:
    normal = chain.extension.normal
    return [normal.logits, normal.mean, normal.root, *_kept(chain, None)]


def _restore(chain: Chain, state: list[Doubles]) -> None:
    own: _CpfsmState = chain.extension
    own.normal = LogisticNormal(own.normal.prior, *state[:3])
    own.kept = state[3:]
    own.update_shares()


def _kept(chain: Chain, _: None) -> list[Doubles]:
    return chain.extension.kept


def prior_similarity(catalog: Catalog, tags: Positions, vectors: Any, similarity: Any) -> Doubles:
    """The prior mean of Σ [tag, tag]. A tag that the source lacks is uncorrelated with the rest."""
    if vectors is not None and similarity is not None:
        raise SettingError("Give vectors or similarity, not both.")
    names = catalog.data.tags.names.gather(tags).to_list()
    if vectors is not None:
        cosines = _from_vectors(vectors, names)
    elif similarity is not None:
        cosines = _from_matrix(similarity, catalog, tags)
    else:
        cosines = co_tagging(catalog, tags)[:, tags]
    lacking = [name for name, own in zip(names, np.diag(cosines), strict=True) if not own]
    source = "similarity" if vectors is None else "vectors"
    if len(lacking) == len(names):
        raise DataError(f"Found none of the most used tags, such as {names[0]!r}, in the {source}.")
    if lacking:
        message = f"No {source} for {len(lacking)} of {len(names)} tags, such as {lacking[0]!r}."
        warnings.warn(message, DataWarning, stacklevel=2)
    np.fill_diagonal(cosines, 1)
    return _shrunk(cosines)


def _from_vectors(source: Any, names: list[str]) -> Doubles:
    if not isinstance(source, str | os.PathLike):
        raise SettingError(f"vectors must be a path or a model's name, not {source!r:.60}.")
    rows = read_vectors(os.fspath(source), names)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return rows @ rows.T


def _from_matrix(given: Any, catalog: Catalog, tags: Positions) -> Doubles:
    try:
        if isinstance(given, tuple):
            names, values = given
        else:
            frame = as_frame(given, "similarity")
            names, values = frame.columns, frame.to_numpy()
        names, matrix = [as_name(name) for name in names], np.array(values, np.float64)
    except (DataError, TypeError, ValueError):
        raise SettingError(f"similarity must be {_FORMS}.") from None
    if matrix.shape != (len(names), len(names)):
        raise SettingError(f"similarity must be {_FORMS}, but its shape is {matrix.shape}.")
    if not (np.all(np.abs(matrix) <= 1 + 1e-6) and np.allclose(matrix, matrix.T, atol=1e-4)):
        raise SettingError("similarity must be symmetric, with values from -1 to 1.")
    np.fill_diagonal(matrix, 1)
    rules, vocabulary = catalog.data.tag_rules, catalog.data.tags
    places = {vocabulary.code(rules.merged(name)): place for place, name in enumerate(names)}
    rows = [places.get(tag, -1) for tag in tags.tolist()]
    return np.pad((matrix + matrix.T) / 2, (0, 1))[np.ix_(rows, rows)]


def _shrunk(cosines: Doubles) -> Doubles:
    """Shrink towards the identity until positive definite: many tags' cosines are singular."""
    least = min(np.linalg.eigvalsh(cosines)[0], _LEAST_EIGENVALUE)
    kept = (1 - _LEAST_EIGENVALUE) / (1 - least)
    return kept * cosines + (1 - kept) * np.eye(len(cosines))
