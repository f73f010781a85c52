"""Training PFSM and CPFSM. Importing this imports Numba."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from taglore import _checks
from taglore.answers.related import Correlations
from taglore.data.matrices import Positions, Scores, scaled
from taglore.models import footprints
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.fsm.logistic_normal import CorrelatedSampler, NormalInverseWishart
from taglore.models.fsm.tag_similarity import prior_similarity
from taglore.models.fsm.training import Scoring, finished
from taglore.models.masked_gibbs import Masked, MaskedSampler
from taglore.models.training import LARGEST_PRIOR, TrainingInput, WarmStart, carried_labels
from taglore.runtime.executor import Executor
from taglore.runtime.loop import Run, Sampler
from taglore.runtime.progress import Silent
from taglore.runtime.runtime import Attempt

_TRIAL_SWEEPS, _MOST_CORRELATED = 40, 2000
_HIGHEST_MEAN_ALPHA = 0.5  # a higher one may guess items as well, but leaves Φ no experts to go by


class Priors(NamedTuple):
    alpha: float = 5.0  # if it is left out, the sum over the tags
    beta: float = 1.0  # and that for an item's most used tag


def fit_pfsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    gibbs = _Gibbs(Scoring.checked(inputs), inputs)

    def phases(attempt: Attempt) -> FeatureScores:
        (sampler, priors), run = gibbs.started(attempt), attempt.run()
        return gibbs.finished(sampler, priors, run, gibbs.finish(run, sampler))

    return inputs.train(gibbs.footprint, phases)


def fit_cpfsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    job, settings, values = Scoring.checked(inputs), inputs.settings, inputs.settings.values
    n_warm = settings.phase("warm_sweeps", 50, 2)
    strength = _checks.number("prior_strength", values["prior_strength"], least=1e-3, most=1e9)
    reach = job.marks.T @ np.diff(job.choices.indptr).clip(max=1)  # in items that were chosen
    n_tags = min(settings.whole("max_tags", least=1, most=_MOST_CORRELATED), np.sum(reach > 0))
    tags = np.argsort(-reach, kind="stable")[:n_tags]
    gibbs = _Gibbs(job, inputs, n_warm)

    def phases(attempt: Attempt) -> tuple[FeatureScores, Any, Any]:
        (warm, priors), run = gibbs.started(attempt), attempt.run()
        run.advance(warm, 0 if job.warm_start else n_warm)
        sampler = CorrelatedSampler(warm, tags, NormalInverseWishart(with_rest, strength))
        scores = gibbs.finished(warm, priors, run, gibbs.finish(run, sampler))
        shares, covariance = sampler.means()
        return scores, shares, covariance

    with threadpool_limits(1):
        similarity = prior_similarity(job.catalog, tags, values["vectors"], values["similarity"])
        with_rest = np.eye(n_tags + (np.sum(reach > 0) > n_tags))
        with_rest[:n_tags, :n_tags] = similarity
        n_users = job.choices.shape[1]
        footprint = footprints.of_correlated(gibbs.footprint, n_users, n_tags, job.chains)
        scores, shares, covariance = inputs.train(footprint, phases)
    correlations = Correlations(
        tags,
        _centred_correlation(covariance[:n_tags, :n_tags], shares[:, :-1].mean(axis=0)),
        similarity,
        is_prior_given=values["vectors"] is not None or values["similarity"] is not None,
    )
    return replace(_with_shares(scores, tags, shares), correlations=correlations)


class _Gibbs:
    """PFSM's part."""

    def __init__(self, job: Scoring, inputs: TrainingInput[FeatureScores], n_warm: int = 0) -> None:
        self._job, self._chosen = job, inputs.like.chosen if inputs.like else None
        settings = inputs.settings
        self._given = {
            n: settings.prior(n) for n in Priors._fields if settings.values[n] is not None
        }
        n_averaged = settings.phase("average_last", 100, 5)
        settings.check_room(warm_sweeps=n_warm, average_last=n_averaged)
        self._schedule = job.n_sweeps, n_averaged
        if job.warm_start:
            self._schedule = job.warm_start.schedule(n_averaged, fraction=3)
        self.footprint = footprints.of_masked(float(job.choices.sum()), job.marks.nnz, job.chains)

    def started(self, attempt: Attempt) -> tuple[MaskedSampler, Priors]:
        job, priors = self._job, Priors(**self._given | (self._chosen or {}))
        if not self._chosen:
            limits = {"alpha": _HIGHEST_MEAN_ALPHA * job.marks.shape[1], "beta": LARGEST_PRIOR}
            free = {name: most for name, most in limits.items() if name not in self._given}
            trials = partial(self._trials, attempt.executor)
            priors = job.tuned(priors, free, trials, attempt.checkpoint)
        problem = Masked.choices(job.choices, *self._spread(priors))
        first = _warm_tags(job, job.warm_start) if job.warm_start else None
        how: dict[str, Any] = {"chains": job.chains, "seed": job.seed, "first": first}
        return MaskedSampler(problem, attempt.executor, **how), priors

    def finish(self, run: Run, sampler: Sampler) -> bool | None:
        return run.finish(sampler, *self._schedule, self._job.tolerance)

    def finished(
        self, sampler: MaskedSampler, priors: Priors, run: Run, converged: bool | None
    ) -> FeatureScores:
        scores = replace(self._scores(sampler, priors), token_tags=sampler.labels())
        return finished(scores, run, converged, priors, self._given)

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

    def _trials(self, executor: Executor, choices: csr_array) -> Callable[[Priors], FeatureScores]:
        def trial(priors: Priors) -> FeatureScores:
            problem = Masked.choices(choices, *self._spread(priors))
            sampler = MaskedSampler(problem, executor, chains=1, seed=self._job.seed)
            Run(Silent()).finish(sampler, _TRIAL_SWEEPS, _TRIAL_SWEEPS // 2, tolerance=0)
            return self._scores(sampler, priors)

        return trial


def _warm_tags(job: Scoring, warm_start: WarmStart[FeatureScores]) -> NDArray[np.int32]:
    old, lineage = warm_start.fitted, warm_start.lineage
    assert old.token_tags is not None
    codes = lineage.items, lineage.users, lineage.tags
    return carried_labels(old.token_tags, old.catalog.tagged_choices, job.choices, codes)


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
