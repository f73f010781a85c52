"""Training the topic models: initialisation, warm starts and phases. This imports Numba."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from taglore.data.corpus import Codes, Corpus
from taglore.data.lineage import Places, match_tokens
from taglore.kernels.state import Labels
from taglore.models.itm.config import Config, Side
from taglore.models.itm.dirichlet import Hierarchical, LabelPrior, Symmetric
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.hdp import GrowingSampler, renumbered, used_labels
from taglore.models.itm.posterior import Mixtures, Posterior
from taglore.models.itm.shard import INTERESTS, TOPICS
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.runtime import Attempt

_SPLIT_MERGE_ROUNDS = 10  # rounds of split and merge moves in the growing phase
_TRACED = (("alpha", "gamma"), ("beta", "interest_gamma"))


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
        tag_priors = np.array([chain.tag_prior for chain in chains])
        return Posterior(data, topics, interests, tag_priors, run.trace_frame(), converged)

    lower = f"fewer topics{', interests' * (len(config.sides) > 1)} or chains"
    return inputs.train(phases, config.peak_bytes(data), lower)


@dataclass(frozen=True)
class _Training:
    corpus: Corpus
    config: Config
    executor: Executor
    run: Run

    def started(self, warm_start: WarmStart[FittedTopics] | None) -> GibbsSampler:
        """Initialise the sampler. A model with interests gets its topics from sweeps without."""
        if warm_start:
            return self._sampler(warm_chains(warm_start, self.corpus, self.config))
        chains = [Chain([], [], self.config.eta) for _ in range(self.config.chains)]
        self._start_at_random(chains, TOPICS, Purpose.INITIAL_TOPICS)
        if len(self.config.sides) > 1:
            if self.config.warm_sweeps:
                chains = self._after_warm_sweeps(chains)
            self._start_at_random(chains, INTERESTS, Purpose.INITIAL_INTERESTS)
        return self._sampler(chains)

    def advance(self, sampler: GibbsSampler, n_sweeps: int) -> None:
        """Run sweeps, with periodic split and merge moves if the config has them."""
        growth = self.config.growth
        if isinstance(sampler, GrowingSampler) and growth and growth.split_merge:
            interval = max(self.config.grow_sweeps // _SPLIT_MERGE_ROUNDS, MEASURE_EVERY)
            for _ in range(n_sweeps // interval):
                self.run.advance(sampler, interval)
                if not self.run.is_replaying:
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


def warm_config(config: Config, warm_start: WarmStart[FittedTopics]) -> Config:
    """Keep the number of components, and shorten the run. HDP may grow during the burn-in."""
    n_sweeps, n_averaged = warm_start.schedule(config.average_last, fraction=2)
    sides = (
        Side(mixtures.priors.shape[1], side.cap, side.prior)
        for mixtures, side in zip(_sides(warm_start.fitted.posterior), config.sides, strict=True)
    )
    return replace(
        config,
        sides=tuple(sides),
        n_sweeps=n_sweeps,
        warm_sweeps=0,
        grow_sweeps=warm_start.burn_in if config.growth else 0,
        average_last=n_averaged,
        seed=warm_start.seed(config.seed),
    )


def warm_chains(warm_start: WarmStart[FittedTopics], corpus: Corpus, config: Config) -> list[Chain]:
    """Old tokens keep their labels. A new token copies those of a similar old one."""
    posterior, lineage = warm_start.fitted.posterior, warm_start.lineage
    old = posterior.corpus
    places = match_tokens(
        (
            lineage.tags[old.tag],
            lineage.items[old.item_codes][old.item],
            lineage.users[old.user_codes][old.user],
        ),
        (corpus.tag, corpus.item_codes[corpus.item], corpus.user_codes[corpus.user]),
    )
    random = stream(config.seed, Purpose.INITIAL_TOPICS)
    keys = (corpus.tag, corpus.item), (corpus.user,)  # for topics, and for interests
    chains = [Chain([], [], float(eta)) for eta in posterior.tag_priors]
    for side, mixtures in enumerate(_sides(posterior)):
        sources = _filled(places, keys[side], len(old), random)
        for number, chain in enumerate(chains):
            labels: Labels = mixtures.labels[number, sources]
            chain.labels.append(labels)
            last = posterior.trace.filter(pl.col("chain") == number).row(-1, named=True)
            value, gamma = (last.get(name, 0.0) for name in _TRACED[side])
            prior: LabelPrior = Symmetric(value, mixtures.priors.shape[1])
            if config.growth:
                prior = Hierarchical(value, gamma, mixtures.priors[number] / value)
            chain.label_priors.append(prior)
    return chains


def _sides(posterior: Posterior) -> list[Mixtures]:
    return [side for side in (posterior.topics, posterior.interests) if side is not None]


def _filled(
    places: Places, keys: tuple[Codes, ...], n_old: int, random: np.random.Generator
) -> Places:
    """Map each new token to a random old one with the same code in a column, or else to any."""
    filled, is_old = places.copy(), places >= 0
    for codes in keys:
        gaps, known = np.flatnonzero(filled < 0), codes[is_old]
        sizes = np.bincount(known, minlength=int(codes.max()) + 1)
        gaps = gaps[sizes[codes[gaps]] > 0]
        picks = (np.cumsum(sizes) - sizes)[codes[gaps]] + random.integers(sizes[codes[gaps]])
        filled[gaps] = places[is_old][np.argsort(known, kind="stable")[picks]]
    filled[filled < 0] = random.integers(n_old, size=np.count_nonzero(filled < 0))
    return filled
