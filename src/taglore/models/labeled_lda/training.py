"""Training Labeled LDA. Importing this imports Numba."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore import _checks
from taglore.answers.suggest import batch_size_for
from taglore.data.lexicon import Lexicon
from taglore.data.lineage import recoded
from taglore.data.matrices import scaled, slices
from taglore.errors import UnsupportedJobError
from taglore.evaluation.metrics import best_cutoff
from taglore.models.labeled_lda.fitted import (
    ALPHA,
    ETA,
    FittedWords,
    TagWords,
    has_words_and_tags,
    topic_priors,
)
from taglore.models.masked_gibbs import Masked, MaskedSampler, peak_bytes
from taglore.models.priors import Prior, prior_of
from taglore.models.training import TrainingInput, WarmStart, carried_labels
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.loop import Run
from taglore.runtime.runtime import Attempt

_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.2, 30, 500
_TRIAL_SWEEPS = 15
_DEFAULT_THRESHOLD, _OF_EVEN_SHARE = 0.15, 0.5  # the latter is lower where texts have many tags


def fit_tag_words(inputs: TrainingInput[FittedWords], lexicon: Lexicon) -> FittedWords:
    catalog, settings, warm_start = inputs.catalog, inputs.settings, inputs.warm_start
    n_sweeps, tolerance, chains = settings.n_sweeps, settings.tolerance, settings.chains
    settings.check_fits(average_last=(n_averaged := settings.phase("average_last", 100, 2)))
    threshold = None if settings.values["threshold"] is None else settings.share("threshold")
    marks, usable = catalog.tag_marks, has_words_and_tags(catalog, lexicon)
    if not usable.any():
        raise UnsupportedJobError(
            "LabeledLDA needs an item that has both a tag and a word that stop_words, min_df and "
            "max_df let through; this data has none."
        )
    _checks.one_of("inference", inference := settings.values["inference"], ("em", "gibbs"))
    alpha = prior_of(settings, "alpha", catalog.data.tags, ALPHA)
    eta = prior_of(settings, "eta", lexicon.words, ETA)
    if warm_start:
        threshold = warm_start.fitted.words.threshold
        n_sweeps, n_averaged = warm_start.schedule(n_averaged, fraction=2)
    has_background = settings.flag("background")
    training = _Training(lexicon, marks, alpha, eta, has_background, inference, inputs.seed)

    def phases(attempt: Attempt) -> FittedWords:
        cutoff = threshold
        if cutoff is None:
            learn = partial(
                training.learned_threshold, usable, attempt.executor, batch_size_for(catalog)
            )
            cutoff = attempt.checkpoint.within("threshold").once(learn)
        first = _warm_topics(warm_start, lexicon, usable) if warm_start else None
        run, sampler = attempt.run(), training.sampler(usable, attempt.executor, chains, first)
        converged = run.finish(sampler, n_sweeps, n_averaged, tolerance)
        model = replace(training.model(usable, sampler), threshold=cutoff)
        credits = training.credits(usable, sampler)
        return FittedWords(catalog, model, sampler.labels(), credits, run.trace_frame(), converged)

    n_bytes = peak_bytes(float(lexicon.counts.sum()), marks.nnz, chains)
    return inputs.train(phases, n_bytes, "fewer chains")


def _warm_topics(
    warm_start: WarmStart[FittedWords], lexicon: Lexicon, usable: NDArray[np.bool_]
) -> NDArray[np.int32]:
    old, lineage = warm_start.fitted, warm_start.lineage
    rows = np.append(np.where(usable, np.cumsum(usable) - 1, -1), -1)[lineage.items[old.items]]
    words = recoded(old.words.lexicon.words, lexicon.words)
    topics = np.append(lineage.tags, np.int32(len(lineage.new.tags)))  # the background is last
    counts = old.words.lexicon.counts[old.items], lexicon.counts[usable]
    return carried_labels(old.topics, *counts, (rows, words, topics))


@dataclass(frozen=True)
class _Training:
    lexicon: Lexicon
    marks: csr_array  # [item, tag]
    alpha: Prior
    eta: Prior
    has_background: bool
    inference: str
    seed: int

    def sampler(
        self,
        items: NDArray[np.bool_],
        executor: Executor,
        chains: int,
        first: NDArray[np.int32] | None = None,
    ) -> MaskedSampler:
        priors = topic_priors(self.marks[items], self.has_background, self.alpha.scales)
        problem = Masked.texts(self.lexicon.counts[items], priors * self.alpha.value, *self.eta)
        return MaskedSampler(problem, executor, chains=chains, seed=self.seed, first=first)

    def model(self, items: NDArray[np.bool_], sampler: MaskedSampler) -> TagWords:
        n_texts = scaled(self.marks, rows=items).sum(axis=0)
        counts = sampler.mean_counts()
        (alpha, tag_scales), (eta, word_scales) = self.alpha, self.eta
        settings = alpha, eta, _DEFAULT_THRESHOLD, self.inference, tag_scales, word_scales
        return TagWords(self.lexicon, counts, n_texts, *settings)

    def credits(self, items: NDArray[np.bool_], sampler: MaskedSampler) -> NDArray[np.float32]:
        """For each (item, tag) cell, the posterior mean of the words assigned to the tag."""
        slots = topic_priors(self.marks[items], self.has_background, None).indices
        credits = np.zeros(self.marks.nnz, np.float32)
        counts = sampler.mean_slot_counts().mean(axis=0)[slots < self.marks.shape[1]]
        credits[np.repeat(items, np.diff(self.marks.indptr))] = counts
        return credits

    def learned_threshold(
        self, usable: NDArray[np.bool_], executor: Executor, batch_size: int
    ) -> float:
        """The threshold with the best micro-F1 on texts that a short run holds out."""
        n_held = min(int(_HELD_OUT_SHARE * usable.sum()), _MOST_HELD_OUT)
        if n_held < _FEWEST_HELD_OUT:
            return min(_DEFAULT_THRESHOLD, _OF_EVEN_SHARE / self.marks[usable].sum(axis=1).mean())
        held = stream(self.seed, Purpose.HOLDOUT).permutation(np.flatnonzero(usable))[:n_held]
        rest = usable & ~np.isin(np.arange(len(usable)), held)
        sampler = self.sampler(rest, executor, chains=1)
        Run().finish(sampler, _TRIAL_SWEEPS, n_averaged=1, tolerance=0)
        model, scores, truth = self.model(rest, sampler), [], []
        for items in slices(held, batch_size):
            mixes = model.mixes(self.lexicon.counts[items])
            scores.append(mixes[mixes > 1e-3])
            truth.append(self.marks[items].toarray()[mixes > 1e-3] > 0)
        return best_cutoff(np.concatenate(scores), np.concatenate(truth), self.marks[held].nnz)
