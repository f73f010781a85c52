"""Training the topic models: the phases of a run. Importing this imports Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from taglore.data.corpus import Corpus
from taglore.models import footprints
from taglore.models.earlier import Earlier
from taglore.models.request import Request
from taglore.models.topics.fitted import FittedTopics
from taglore.models.topics.posterior import Mixtures, Posterior
from taglore.models.topics.recipe import Recipe
from taglore.models.topics.warm_chains import warm_chains, warm_recipe
from taglore.training.executor import Executor
from taglore.training.gibbs import Chain, GibbsSampler
from taglore.training.growth import GrowingSampler, renumbered, used_labels
from taglore.training.loop import MEASURE_EVERY, Run
from taglore.training.means import Attempt
from taglore.training.priors import Hierarchical, LabelPrior, Symmetric
from taglore.training.shard import INTERESTS, TOPICS
from taglore.training.streams import Purpose, stream

_REGROUPINGS = 10  # in the growing phase


def sample_posterior(request: Request[FittedTopics], recipe: Recipe) -> Posterior:
    data, earlier = request.catalog.data, request.earlier
    recipe = warm_recipe(recipe, earlier) if earlier else recipe

    def phases(attempt: Attempt) -> Posterior:
        corpus, run = Corpus.of(data), attempt.run()
        if recipe.n_sweeps is not None:
            run.progress.expect(recipe.n_sweeps)
        training = _Training(corpus, recipe, attempt.executor, run)
        sampler = training.started(earlier)
        training.advance(sampler, recipe.grow_sweeps)
        if isinstance(sampler, GrowingSampler) and recipe.growth and recipe.growth.freeze:
            sampler.freeze()
        converged = run.finish(sampler, recipe.n_sweeps, recipe.average_last, recipe.tolerance)

        chains = sampler.chains()
        attempt.executor.hold([])
        topics = training.mixtures(sampler, chains, TOPICS)
        interests = training.mixtures(sampler, chains, INTERESTS) if len(recipe.sides) > 1 else None
        trace = pl.DataFrame(run.trace, infer_schema_length=None).sort("chain", "sweep")
        tag_priors = np.array([chain.tag_prior for chain in chains])
        return Posterior(data, topics, interests, tag_priors, trace, converged)

    return request.train(footprints.of_topic_model(data, recipe), phases)


@dataclass(frozen=True)
class _Training:
    corpus: Corpus
    recipe: Recipe
    executor: Executor
    run: Run

    def started(self, earlier: Earlier[FittedTopics] | None) -> GibbsSampler:
        """The model's sampler. One with interests takes its first topics from sweeps without."""
        if earlier:
            return self._sampler(warm_chains(earlier, self.corpus, self.recipe))
        chains = [Chain([], [], self.recipe.eta) for _ in range(self.recipe.chains)]
        self._start_at_random(chains, TOPICS, Purpose.FIRST_TOPICS)
        if len(self.recipe.sides) > 1:
            if self.recipe.warm_sweeps:
                chains = self._after_warm_sweeps(chains)
            self._start_at_random(chains, INTERESTS, Purpose.FIRST_INTERESTS)
        return self._sampler(chains)

    def advance(self, sampler: GibbsSampler, n_sweeps: int) -> None:
        """Sweeps in which components, if they can grow, are split and merged now and then."""
        growth = self.recipe.growth
        if isinstance(sampler, GrowingSampler) and growth and growth.split_merge:
            interval = max(self.recipe.grow_sweeps // _REGROUPINGS, MEASURE_EVERY)
            for _ in range(n_sweeps // interval):
                self.run.advance(sampler, interval)
                if not self.run.is_catching_up:
                    sampler.regroup(self.run.sweeps_done)
            n_sweeps %= interval
        self.run.advance(sampler, n_sweeps)

    def mixtures(self, sampler: GibbsSampler, chains: list[Chain], side: int) -> Mixtures:
        counts = sampler.summed_counts(side)
        labels = np.stack([chain.labels[side] for chain in chains])
        priors = np.stack([chain.label_priors[side].per_label for chain in chains])
        if self.recipe.growth:  # keep the components that have tokens, the largest first
            orders = [used_labels(of_chain) for of_chain in labels]
            for chain, order in enumerate(orders):
                labels[chain] = renumbered(labels[chain], order)
                for table in (counts[chain], priors[chain]):
                    table[..., : len(order)] = table[..., order]
                    table[..., len(order) :] = 0
            most = max(map(len, orders))
            counts, priors = counts[..., :most].copy(), priors[:, :most].copy()
        codes = (self.corpus.item_codes, self.corpus.user_codes)[side]
        return Mixtures(codes, counts, sampler.n_kept, priors, labels)

    def _start_at_random(self, chains: list[Chain], number: int, purpose: Purpose) -> None:
        side, growth = self.recipe.sides[number], self.recipe.growth
        prior: LabelPrior = Symmetric(side.prior, side.n_labels)
        if growth:
            prior = Hierarchical(
                side.prior, growth.gamma, np.full(side.n_labels, 1 / side.n_labels)
            )
        for index, chain in enumerate(chains):
            random = stream(self.recipe.seed, purpose, index)
            chain.labels.append(
                random.integers(side.n_labels, size=len(self.corpus), dtype=np.uint16)
            )
            chain.label_priors.append(prior)

    def _after_warm_sweeps(self, chains: list[Chain]) -> list[Chain]:
        sampler = self._sampler(chains)
        self.advance(sampler, self.recipe.warm_sweeps)
        chains = sampler.chains()
        self.executor.hold([])
        return chains

    def _sampler(self, chains: list[Chain]) -> GibbsSampler:
        recipe = self.recipe
        options: dict[str, Any] = {"seed": recipe.seed, "learn_priors": recipe.learn_priors}
        if recipe.growth is None:
            return GibbsSampler(self.corpus, chains, self.executor, **options)
        caps = [side.cap for side in recipe.sides]
        return GrowingSampler(self.corpus, chains, self.executor, caps=caps, **options)
