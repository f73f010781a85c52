"""Training LDA and ITM: the phases of a run. Importing this imports Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from taglore.data.corpus import Corpus
from taglore.data.encoded import Encoded
from taglore.models.posterior import Mixtures, Posterior
from taglore.models.recipe import Recipe
from taglore.training.executor import Executor, Threads
from taglore.training.gibbs import Chain, GibbsSampler
from taglore.training.loop import Run
from taglore.training.progress import progress_bar

_FIRST_TOPICS, _FIRST_INTERESTS = 3, 4  # what a random stream is for; the sampler has 1 and 2


def sample_posterior(
    data: Encoded, recipe: Recipe, *, threads: int | None, progress: bool | None, label: str
) -> Posterior:
    with Threads(threads) as executor, progress_bar(label, progress) as bar:
        run = Run(bar)
        if recipe.n_sweeps is not None:
            bar.expect(recipe.n_sweeps)
        training = _Training(Corpus.of(data), recipe, executor)
        sampler = training.warmed_up(run)

        converged = None
        if recipe.n_sweeps is None:
            converged = run.converge(sampler, recipe.tolerance)
            bar.expect(run.sweeps_done + recipe.average_last)
        else:
            run.advance(sampler, recipe.n_sweeps - run.sweeps_done - recipe.average_last)
        run.advance(sampler, recipe.average_last, averaging=True)

        chains = sampler.chains()
        topics = training.mixtures(sampler, chains, 0)
        interests = training.mixtures(sampler, chains, 1) if recipe.n_interests > 1 else None
    trace = pl.DataFrame(run.trace, infer_schema_length=None).sort("chain", "sweep")
    tag_priors = np.array([chain.tag_prior for chain in chains])
    return Posterior(data, topics, interests, tag_priors, trace, converged)


@dataclass(frozen=True)
class _Training:
    corpus: Corpus
    recipe: Recipe
    executor: Executor

    def warmed_up(self, run: Run) -> GibbsSampler:
        """The model's sampler. ITM takes its first topics from some sweeps of LDA."""
        recipe = self.recipe
        chains = [
            Chain(
                [self._random_labels(_FIRST_TOPICS, n, recipe.n_topics)], [recipe.alpha], recipe.eta
            )
            for n in range(recipe.chains)
        ]
        if recipe.n_interests == 1:
            return self._sampler(chains)
        if recipe.warm_sweeps:
            chains = self._after_lda(chains, run)
        for number, chain in enumerate(chains):
            chain.labels.append(self._random_labels(_FIRST_INTERESTS, number, recipe.n_interests))
            chain.label_priors.append(recipe.beta)
        return self._sampler(chains)

    def mixtures(self, sampler: GibbsSampler, chains: list[Chain], side: int) -> Mixtures:
        return Mixtures(
            codes=(self.corpus.item_codes, self.corpus.user_codes)[side],
            summed_counts=sampler.summed_counts(side),
            n_summed=sampler.n_kept,
            priors=np.array([chain.label_priors[side] for chain in chains]),
            labels=np.stack([chain.labels[side] for chain in chains]),
        )

    def _after_lda(self, chains: list[Chain], run: Run) -> list[Chain]:
        sampler = self._sampler(chains)
        run.advance(sampler, self.recipe.warm_sweeps)
        chains = sampler.chains()
        self.executor.hold([])
        return chains

    def _sampler(self, chains: list[Chain]) -> GibbsSampler:
        recipe = self.recipe
        n_labels = (recipe.n_topics, recipe.n_interests)[: len(chains[0].labels)]
        return GibbsSampler(
            self.corpus,
            n_labels,
            chains,
            self.executor,
            seed=recipe.seed,
            learn_priors=recipe.learn_priors,
        )

    def _random_labels(self, purpose: int, chain: int, n_labels: int) -> Any:
        random = np.random.default_rng([self.recipe.seed, purpose, chain])
        return random.integers(n_labels, size=len(self.corpus), dtype=np.uint16)
