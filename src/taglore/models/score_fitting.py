"""Training FFSM, PFSM and CPFSM. Importing this imports Numba."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from taglore import _checks
from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Positions, Scores
from taglore.answers.related import Correlations
from taglore.data.choices import NEEDS_CHOICES
from taglore.data.matrices import scaled
from taglore.errors import SettingError, UnsupportedJobError
from taglore.models.feature_scores import FeatureScores
from taglore.models.recipe import Settings
from taglore.models.tag_similarity import prior_similarity
from taglore.training.correlated import CorrelatedSampler, NormalInverseWishart
from taglore.training.executor import Executor, Threads
from taglore.training.factorizing import Factorization, Factorizer
from taglore.training.loop import MEASURE_EVERY, SWEEP_LIMIT, Run
from taglore.training.masked import Masked, MaskedSampler
from taglore.training.progress import Silent, progress_bar
from taglore.training.streams import Purpose, stream
from taglore.validation import tuning

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.1, 100, 5000
_TRIAL_SWEEPS, _TRIAL_PASSES = 40, 10  # of Gibbs sampling, and of least squares
_STEP, _USUAL_RIDGE = 3.0, 3.0
_BY_POPULARITY = 0.1  # of a held-out chance, so that one impossible pair does not decide all
_MOST_CORRELATED = 2000


class Priors(NamedTuple):
    alpha: float = 5.0  # if it is left out, the sum over the tags
    beta: float = 1.0  # and that for an item's most used tag


class Penalties(NamedTuple):
    missing_weight: float
    regularization: float


def fit_ffsm(catalog: Catalog, values: dict[str, Any], *, label: str, **how: Any) -> FeatureScores:
    job = _Job.checked(catalog, values)
    limits = {"missing_weight": 1, "regularization": 1e6}
    given = {
        name: _checks.number(name, values[name], least=1e-6, most=most)
        for name, most in limits.items()
        if values[name] is not None
    }

    def started(problem: Factorization, penalties: Penalties, chains: int) -> Factorizer:
        weight, ridge = min(penalties.missing_weight, 1), penalties.regularization
        return Factorizer(problem, weight, ridge, executor, chains=chains, seed=job.seed)

    def trials(choices: csr_array) -> Callable[[Penalties], FeatureScores]:
        problem = Factorization.of(choices, job.marks)

        def trial(penalties: Penalties) -> FeatureScores:
            Run(Silent()).advance(factorizer := started(problem, penalties, 1), _TRIAL_PASSES)
            return job.factorized(factorizer)

        return trial

    with Threads(how["threads"]) as executor, progress_bar(label, how["progress"]) as bar:
        # A penalty that suits much data would shrink the factors of little to nothing.
        ridge = min(0.1 * (job.choices.nnz / job.marks.shape[1]) ** 0.5, _USUAL_RIDGE)
        penalties = job.tuned(Penalties(1 / 3, ridge)._replace(**given), given, trials)
        run, converged = Run(bar), None
        factorizer = started(Factorization.of(job.choices, job.marks), penalties, job.chains)
        if job.n_sweeps is None:
            converged = _descend(run, factorizer, job.tolerance)
        else:
            bar.expect(job.n_sweeps)
            run.advance(factorizer, job.n_sweeps, averaging=True)
        scores = _finished(job.factorized(factorizer), run, converged, penalties, given)
    trace = scores.trace.select("chain", "sweep", objective=-pl.col("log_joint"))
    return replace(scores, trace=trace)


def fit_pfsm(catalog: Catalog, values: dict[str, Any], *, label: str, **how: Any) -> FeatureScores:
    job = _Job.checked(catalog, values)
    with Threads(how["threads"]) as executor, progress_bar(label, how["progress"]) as bar:
        gibbs, run = _Gibbs(job, executor, how.get("priors")), Run(bar)
        sampler = gibbs.sampler(job.choices, gibbs.priors, job.chains)
        converged = run.finish(sampler, job.n_sweeps, gibbs.n_averaged, job.tolerance)
        return gibbs.finished(sampler, run, converged)


def fit_cpfsm(catalog: Catalog, values: dict[str, Any], *, label: str, **how: Any) -> FeatureScores:
    job, settings = _Job.checked(catalog, values), Settings(values)
    n_warm = settings.phase("warm_sweeps", 50, 2, job.n_sweeps)
    strength = _checks.number("prior_strength", values["prior_strength"], least=1e-3, most=1e9)
    reach = job.marks.T @ np.diff(job.choices.indptr).clip(max=1)  # in items that were chosen
    n_tags = min(settings.whole("max_tags", least=1, most=_MOST_CORRELATED), np.sum(reach > 0))
    tags = np.argsort(-reach, kind="stable")[:n_tags]
    with (
        threadpool_limits(1),
        Threads(how["threads"]) as executor,
        progress_bar(label, how["progress"]) as bar,
    ):
        similarity = prior_similarity(catalog, tags, values["vectors"], values["similarity"])
        with_rest = np.eye(n_tags + (np.sum(reach > 0) > n_tags))
        with_rest[:n_tags, :n_tags] = similarity
        gibbs, run = _Gibbs(job, executor, how.get("priors"), n_warm), Run(bar)
        warm = gibbs.sampler(job.choices, gibbs.priors, job.chains)
        run.advance(warm, n_warm)
        sampler = CorrelatedSampler(warm, tags, NormalInverseWishart(with_rest, strength))
        converged = run.finish(sampler, job.n_sweeps, gibbs.n_averaged, job.tolerance)
        scores, (shares, covariance) = gibbs.finished(warm, run, converged), sampler.means()
    correlations = Correlations(
        tags,
        _centred_correlation(covariance[:n_tags, :n_tags], shares[:, :-1].mean(axis=0)),
        similarity,
    )
    return replace(_with_shares(scores, tags, shares), correlations=correlations)


@dataclass(frozen=True, eq=False)
class _Job:
    """The data and the settings that all three models have."""

    catalog: Catalog
    values: dict[str, Any]
    choices: csr_array  # Y, [item, user]
    cells: Positions  # those that are modelled
    n_sweeps: int | None
    tolerance: float
    chains: int
    seed: int

    @classmethod
    def checked(cls, catalog: Catalog, values: dict[str, Any]) -> "_Job":
        if not catalog.tagged_choices.nnz:
            raise UnsupportedJobError(f"Scoring tags needs {NEEDS_CHOICES}; this data has none.")
        settings = Settings(values)
        return cls(
            catalog,
            values,
            catalog.tagged_choices,
            catalog.leading_cells(settings.whole("max_item_tags", len(catalog.data.tags), least=1)),
            None if values["n_sweeps"] is None else settings.whole("n_sweeps", least=1),
            _checks.number("tolerance", values["tolerance"], least=0, most=1),
            settings.whole("chains", least=1),
            settings.whole("seed", least=0),
        )

    @cached_property
    def uses(self) -> csr_array:
        """[item, tag], for the cells that are modelled."""
        counts = self.catalog.tag_counts
        starts = self.cells.searchsorted(counts.indptr)
        return csr_array(
            (counts.data[self.cells], counts.indices[self.cells], starts), counts.shape
        )

    @cached_property
    def marks(self) -> csr_array:
        """T."""
        return self.uses.sign()

    def tuned(
        self,
        usual: tuning.Settings,
        given: dict[str, float],
        trials: Callable[[csr_array], Callable[[tuning.Settings], FeatureScores]],
    ) -> tuning.Settings:
        """The settings that are not `given`, by the likelihood of some held-out pairs."""
        pairs, factors = self.choices.tocoo(), {n: _STEP for n in usual._fields if n not in given}
        # An item's only user may have given it all its tags, which would give the pair away.
        shared = np.flatnonzero(np.diff(self.choices.indptr)[pairs.row] > 1)
        n_held = min(int(_HELD_OUT_SHARE * len(shared)), _MOST_HELD_OUT)
        if n_held < _FEWEST_HELD_OUT or not factors:
            return usual
        held = stream(self.seed, Purpose.HOLDING_OUT).permutation(shared)[:n_held]
        items, users, rest = pairs.row[held], pairs.col[held], self.choices.copy()
        rest.data[held] = 0
        rest.eliminate_zeros()
        trial, sizes = trials(rest), rest.sum(axis=1) + 1
        popular = _BY_POPULARITY * sizes[items] / sizes.sum()
        return tuning.climb(
            usual, factors, lambda s: np.log(trial(s).chances(users, items) + popular).tolist()
        )

    def scores(
        self, credits: Any, cell_priors: Any, user_weights: csr_array, tag_priors: Any
    ) -> FeatureScores:
        """From the first two for the modelled cells alone."""
        spread = np.zeros((len(credits) + 1, self.catalog.tag_counts.nnz), np.float32)
        spread[:-1, self.cells], spread[-1, self.cells] = credits, cell_priors
        of_users = user_weights, np.asarray(tag_priors, np.float32)
        return FeatureScores(
            self.catalog, spread[:-1], spread[-1], *of_users, {}, pl.DataFrame(), None
        )

    def factorized(self, factorizer: Factorizer) -> FeatureScores:
        """Θ and Φ are each scaled by the other's sum, which leaves nothing arbitrary in them."""
        tags, n_tags, factors = self.marks.indices, self.marks.shape[1], factorizer.factors()
        credits = [phi * theta.sum(axis=0)[tags] for theta, phi in factors]
        first, *others = (scaled(t, columns=np.bincount(tags, phi, n_tags)) for t, phi in factors)
        weights = csr_array(sum(others, first) / np.float32(len(factors)))
        weights.eliminate_zeros()
        return self.scores(credits, 0, weights, np.zeros(n_tags))


class _Gibbs:
    """PFSM's part. `chosen` priors, from an earlier model, save choosing them again."""

    def __init__(
        self, job: _Job, executor: Executor, chosen: dict[str, float] | None, n_warm: int = 0
    ) -> None:
        self._job, self._executor, settings = job, executor, Settings(job.values)
        self._given = {n: settings.prior(n) for n in Priors._fields if job.values[n] is not None}
        self.n_averaged = settings.phase("average_last", 100, 5, job.n_sweeps)
        if job.n_sweeps is not None and n_warm + self.n_averaged > job.n_sweeps:
            phases = f"warm_sweeps={n_warm} and " * bool(n_warm) + f"average_last={self.n_averaged}"
            raise SettingError(f"n_sweeps={job.n_sweeps} leaves no room for {phases}.")
        usual = Priors(**self._given | (chosen or {}))
        self.priors = usual if chosen else job.tuned(usual, self._given, self._trials)

    def sampler(self, choices: csr_array, priors: Priors, chains: int) -> MaskedSampler:
        problem = Masked.choices(choices, *self._spread(priors))
        return MaskedSampler(problem, self._executor, chains=chains, seed=self._job.seed)

    def finished(self, sampler: MaskedSampler, run: Run, converged: bool | None) -> FeatureScores:
        scores = replace(self._scores(sampler, self.priors), token_tags=sampler.labels())
        return _finished(scores, run, converged, self.priors, self._given)

    def _spread(self, priors: Priors) -> tuple[NDArray[np.float64], csr_array]:
        """α [tag] and β [item, tag]."""
        marks, uses = self._job.marks, self._job.uses
        sizes = np.maximum(marks.sum(axis=0), 1e-3).astype(np.float64)
        alpha = np.ones(len(sizes)) if "alpha" in self._given else sizes / sizes.sum()
        if "beta" not in self._given:
            marks = scaled(uses, rows=1 / np.maximum(uses.max(axis=1).toarray(), 1))
        return priors.alpha * alpha, marks * np.float32(priors.beta)

    def _scores(self, sampler: MaskedSampler, priors: Priors) -> FeatureScores:
        alpha, beta = self._spread(priors)
        return self._job.scores(sampler.mean_slot_counts(), beta.data, sampler.mean_counts(), alpha)

    def _trials(self, choices: csr_array) -> Callable[[Priors], FeatureScores]:
        def trial(priors: Priors) -> FeatureScores:
            sampler = self.sampler(choices, priors, chains=1)
            Run(Silent()).finish(sampler, _TRIAL_SWEEPS, _TRIAL_SWEEPS // 2, tolerance=0)
            return self._scores(sampler, priors)

        return trial


def _descend(run: Run, factorizer: Factorizer, tolerance: float) -> bool:
    """The objective never rises, so one measurement's gain tells when it is level."""
    before = -np.inf
    while run.sweeps_done < SWEEP_LIMIT:
        seen = len(run.trace)
        run.advance(factorizer, MEASURE_EVERY)
        now = float(np.mean([row["log_joint"] for row in run.trace[seen:]]))
        if now - before <= tolerance * abs(now):
            return True
        before = now
    return False


def _finished(
    scores: FeatureScores, run: Run, converged: bool | None, used: Any, given: dict[str, float]
) -> FeatureScores:
    chosen = {name: value for name, value in used._asdict().items() if name not in given}
    trace = pl.DataFrame(run.trace).sort("chain", "sweep")
    return replace(scores, chosen=chosen, trace=trace, converged=converged)


def _with_shares(scores: FeatureScores, tags: Positions, shares: NDArray[Any]) -> FeatureScores:
    """With CPFSM's Θ for `tags`, in the units in which PFSM's counts divide the rest."""
    is_rest = ~np.isin(np.arange(len(scores.tag_priors)), tags) & shares[:, -1].any()
    rest, priors = scaled(scores.user_weights, columns=is_rest), scores.tag_priors * is_rest
    units: Scores = np.ones(len(shares), np.float32)
    if is_rest.any():
        units = (rest.sum(axis=1) + priors.sum()) / np.maximum(shares[:, -1], 1e-20)
    own = csr_array((shares[:, :-1] * units[:, None]).astype(np.float32))
    own = csr_array((own.data, tags[own.indices], own.indptr), rest.shape).sorted_indices()
    return replace(scores, user_weights=csr_array(rest + own), tag_priors=priors)


def _centred_correlation(covariance: NDArray[Any], shares: NDArray[Any]) -> NDArray[np.float64]:
    """Of η less its mean, weighted by `shares`, or else many rare tags would set the level."""
    with_mean = np.average(covariance, axis=0, weights=shares)
    centred = covariance - with_mean - with_mean[:, None] + np.average(with_mean, weights=shares)
    spreads = np.sqrt(np.maximum(np.diag(centred), 1e-30))
    correlation = np.clip((centred + centred.T) / 2 / np.outer(spreads, spreads), -1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation
