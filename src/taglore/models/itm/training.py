"""Training the topic models: the phases of a run. Importing this imports Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from taglore.data.corpus import Corpus
from taglore.models import footprints
from taglore.models.itm.config import Config
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.growth import GrowingSampler, renumbered, used_labels
from taglore.models.itm.posterior import Mixtures, Posterior
from taglore.models.itm.priors import Hierarchical, LabelPrior, Symmetric
from taglore.models.itm.shard import INTERESTS, TOPICS
from taglore.models.itm.warm_start import warm_chains, warm_config
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.executor import Executor
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.runtime import Attempt
from taglore.runtime.streams import Purpose, stream

_REGROUPINGS = 10  # in the growing phase


def sample_posterior(inputs: TrainingInput[FittedTopics], config: Config) -> Posterior:
    data, warm_start = inputs.catalog.data, inputs.warm_start
    config = warm_config(config, warm_start) if warm_start else config

    def phases(attempt: Attempt) -> Posterior:
        corpus, run = Corpus.of(data), attempt.run()
        if config.n_sweeps is not None:
            run.progress.expect(config.n_sweeps)
        training = _Training(corpus, config, attempt.executor, run)
        sampler = training.started(warm_start)
        training.advance(sampler, config.grow_sweeps)
        if isinstance(sampler, GrowingSampler) and config.growth and config.growth.freeze:
            sampler.freeze()
        converged = run.finish(sampler, config.n_sweeps, config.average_last, config.tolerance)

        chains = sampler.chains()
        attempt.executor.hold([])
        topics = training.mixtures(sampler, chains, TOPICS)
        interests = training.mixtures(sampler, chains, INTERESTS) if len(config.sides) > 1 else None
        trace = pl.DataFrame(run.trace, infer_schema_length=None).sort("chain", "sweep")
        tag_priors = np.array([chain.tag_prior for chain in chains])
        return Posterior(data, topics, interests, tag_priors, trace, converged)

    return inputs.train(footprints.of_topic_model(data, config), phases)


@dataclass(frozen=True)
class _Training:
    corpus: Corpus
    config: Config
    executor: Executor
    run: Run

    def started(self, warm_start: WarmStart[FittedTopics] | None) -> GibbsSampler:
        """The model's sampler. One with interests takes its first topics from sweeps without."""
        if warm_start:
            return self._sampler(warm_chains(warm_start, self.corpus, self.config))
        chains = [Chain([], [], self.config.eta) for _ in range(self.config.chains)]
        self._start_at_random(chains, TOPICS, Purpose.FIRST_TOPICS)
        if len(self.config.sides) > 1:
            if self.config.warm_sweeps:
                chains = self._after_warm_sweeps(chains)
            self._start_at_random(chains, INTERESTS, Purpose.FIRST_INTERESTS)
        return self._sampler(chains)

    def advance(self, sampler: GibbsSampler, n_sweeps: int) -> None:
        """Sweeps in which components, if they can grow, are split and merged now and then."""
        growth = self.config.growth
        if isinstance(sampler, GrowingSampler) and growth and growth.split_merge:
            interval = max(self.config.grow_sweeps // _REGROUPINGS, MEASURE_EVERY)
            for _ in range(n_sweeps // interval):
                self.run.advance(sampler, interval)
                if not self.run.is_catching_up:
                    sampler.split_and_merge(self.run.sweeps_done)
            n_sweeps %= interval
        self.run.advance(sampler, n_sweeps)

    def mixtures(self, sampler: GibbsSampler, chains: list[Chain], side: int) -> Mixtures:
        counts = sampler.summed_counts(side)
        labels = np.stack([chain.labels[side] for chain in chains])
        priors = np.stack([chain.label_priors[side].per_label for chain in chains])
        if self.config.growth:  # keep the components that have tokens, the largest first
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
        side, growth = self.config.sides[number], self.config.growth
        prior: LabelPrior = Symmetric(side.prior, side.n_labels)
        if growth:
            prior = Hierarchical(
                side.prior, growth.gamma, np.full(side.n_labels, 1 / side.n_labels)
            )
        for index, chain in enumerate(chains):
            random = stream(self.config.seed, purpose, index)
            chain.labels.append(
                random.integers(side.n_labels, size=len(self.corpus), dtype=np.uint16)
            )
            chain.label_priors.append(prior)

    def _after_warm_sweeps(self, chains: list[Chain]) -> list[Chain]:
        sampler = self._sampler(chains)
        self.advance(sampler, self.config.warm_sweeps)
        chains = sampler.chains()
        self.executor.hold([])
        return chains

    def _sampler(self, chains: list[Chain]) -> GibbsSampler:
        config = self.config
        options: dict[str, Any] = {"seed": config.seed, "learn_priors": config.learn_priors}
        if config.growth is None:
            return GibbsSampler(self.corpus, chains, self.executor, **options)
        caps = [side.cap for side in config.sides]
        return GrowingSampler(self.corpus, chains, self.executor, caps=caps, **options)
