"""PFSM: its priors, their tuning, and training by masked Gibbs sampling."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.data.matrices import scaled
from taglore.models.fsm.fitted import FeatureScores
from taglore.models.fsm.training import Config, finished
from taglore.models.masked_gibbs import Masked, MaskedSampler, peak_bytes
from taglore.models.priors import prior_of
from taglore.models.training import LARGEST_PRIOR, TrainingInput, WarmStart, carried_labels
from taglore.runtime.executor import Executor
from taglore.runtime.loop import Run, Sampler
from taglore.runtime.runtime import Attempt

_TRIAL_SWEEPS = 40
_PAPERS_PRIOR = 0.5  # for the tags or items that a mapping leaves out
_HIGHEST_MEAN_ALPHA = 0.5  # a higher α may predict as well, but makes Θ too flat to inform Φ


class Priors(NamedTuple):
    alpha: float = 5.0  # the sum over the tags, unless the user gives α
    beta: float = 1.0  # the value for an item's most used tag, unless the user gives β


def fit_pfsm(inputs: TrainingInput[FeatureScores]) -> FeatureScores:
    gibbs = PFSMTraining(Config(inputs), inputs)

    def phases(attempt: Attempt) -> FeatureScores:
        (sampler, priors), run = gibbs.started(attempt), attempt.run()
        return gibbs.finish(run, sampler, sampler, priors)

    return inputs.train(phases, gibbs.n_bytes, "fewer chains")


class PFSMTraining:
    """The steps of training PFSM, which CPFSM shares."""

    def __init__(
        self, config: Config, inputs: TrainingInput[FeatureScores], n_warm: int = 0
    ) -> None:
        self._config, self._chosen = config, inputs.like.chosen if inputs.like else None
        settings = inputs.settings
        data = config.catalog.data
        given = {
            name: prior_of(settings, name, components, _PAPERS_PRIOR)
            for name, components in zip(Priors._fields, (data.tags, data.items), strict=True)
            if settings.values[name] is not None
        }
        self._given = {name: prior.value for name, prior in given.items()}
        self._scales = {name: prior.scales for name, prior in given.items()}
        n_averaged = settings.phase("average_last", 100, 5)
        settings.check_fits(warm_sweeps=n_warm, average_last=n_averaged)
        self._schedule = config.n_sweeps, n_averaged
        if config.warm_start:
            self._schedule = config.warm_start.schedule(n_averaged, fraction=3)
        self.n_bytes = peak_bytes(float(config.choices.sum()), config.marks.nnz, config.chains)

    def started(self, attempt: Attempt) -> tuple[MaskedSampler, Priors]:
        config, priors = self._config, Priors(**self._given | (self._chosen or {}))
        if not self._chosen:
            limits = {"alpha": _HIGHEST_MEAN_ALPHA * config.marks.shape[1], "beta": LARGEST_PRIOR}
            free = {name: most for name, most in limits.items() if name not in self._given}
            trials = partial(self._trials, attempt.executor)
            priors = config.tuned(priors, free, trials, attempt.checkpoint)
        problem = Masked.choices(config.choices, *self._expanded(priors))
        first = _warm_tags(config, config.warm_start) if config.warm_start else None
        sampler = MaskedSampler(
            problem, attempt.executor, chains=config.chains, seed=config.seed, first=first
        )
        return sampler, priors

    def finish(
        self, run: Run, sampler: Sampler, masked: MaskedSampler, priors: Priors
    ) -> FeatureScores:
        """Run `sampler` to the end, and read the counts of `masked`, which it is or extends."""
        converged = run.finish(sampler, *self._schedule, self._config.tolerance)
        scores = replace(self._scores(masked, priors), token_tags=masked.labels())
        return finished(scores, run, converged, priors, self._given)

    def _expanded(self, priors: Priors) -> tuple[NDArray[np.float64], csr_array]:
        """Expand the two scalars to α [tag] and β [item, tag]."""
        marks, uses = self._config.marks, self._config.uses
        sizes = np.maximum(marks.sum(axis=0), 1e-3).astype(np.float64)
        alpha = np.ones(len(sizes)) if "alpha" in self._given else sizes / sizes.sum()
        if (scales := self._scales.get("alpha")) is not None:
            alpha = scales
        if "beta" in self._given:
            marks = scaled(marks, rows=self._scales["beta"])
        else:
            marks = scaled(uses, rows=1 / np.maximum(uses.max(axis=1).toarray(), 1))
        return priors.alpha * alpha, marks * np.float32(priors.beta)

    def _scores(self, sampler: MaskedSampler, priors: Priors) -> FeatureScores:
        alpha, beta = self._expanded(priors)
        return self._config.scores(
            sampler.mean_slot_counts(), beta.data, sampler.mean_counts(), alpha
        )

    def _trials(self, executor: Executor, choices: csr_array) -> Callable[[Priors], FeatureScores]:
        def trial(priors: Priors) -> FeatureScores:
            problem = Masked.choices(choices, *self._expanded(priors))
            sampler = MaskedSampler(problem, executor, chains=1, seed=self._config.seed)
            run = Run(measure_every=_TRIAL_SWEEPS)  # nothing reads its trace
            run.finish(sampler, _TRIAL_SWEEPS, _TRIAL_SWEEPS // 2, tolerance=0)
            return self._scores(sampler, priors)

        return trial


def _warm_tags(config: Config, warm_start: WarmStart[FeatureScores]) -> NDArray[np.int32]:
    old, lineage = warm_start.fitted, warm_start.lineage
    assert old.token_tags is not None
    codes = lineage.items, lineage.users, lineage.tags
    return carried_labels(old.token_tags, old.catalog.choice_tokens, config.choices, codes)
