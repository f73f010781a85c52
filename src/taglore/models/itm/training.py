"""Training the topic models: initialisation and phases. This imports Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from taglore.data.corpus import Corpus
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.models.itm.config import Config
from taglore.models.itm.content import ContentSampler
from taglore.models.itm.dirichlet import Dirichlet, Hierarchical, LabelPrior
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.hdp import GrowingSampler, renumbered, used_labels
from taglore.models.itm.posterior import Mixtures, Posterior, WordTopics
from taglore.models.itm.shard import INTERESTS, TOPICS, WORDS
from taglore.models.itm.warm_start import usable_start, warm_chains, warm_config
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.executor import Executor, Purpose, stream
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.runtime import Attempt

_SPLIT_MERGE_ROUNDS = 10  # rounds of split and merge moves in the growing phase


def sample_posterior(
    inputs: TrainingInput[FittedTopics], config: Config, data: Encoded, lexicon: Lexicon | None
) -> Posterior:
    """Of the taggings in `data`, the words in `lexicon`, or both."""
    warm_start = usable_start(inputs.warm_start, data, lexicon)
    config = warm_config(config, warm_start) if warm_start else config

    def phases(attempt: Attempt) -> Posterior:
        run = attempt.run()
        if config.n_sweeps is not None:
            run.progress.expect(config.n_sweeps)
        training = _Training(*_corpora(data, lexicon), config, attempt.executor, run)
        sampler = training.started(warm_start, lexicon)
        training.advance(sampler, config.grow_sweeps)
        if isinstance(sampler, GrowingSampler) and config.growth and config.growth.freeze:
            sampler.freeze()
        converged = run.finish(sampler, config.n_sweeps, config.average_last, config.tolerance)

        chains = sampler.chains()
        attempt.executor.hold([])
        topics = training.mixtures(sampler, chains, TOPICS)
        interests = training.mixtures(sampler, chains, INTERESTS) if len(config.sides) > 1 else None
        tag_priors, words = np.array([chain.tag_prior for chain in chains]), None
        if lexicon and training.words:
            labels = np.array([chain.word_topics for chain in chains])
            priors = np.array([chain.word_prior for chain in chains])
            words = WordTopics(lexicon, labels, priors, config.word_eta.scales)
        elif lexicon:
            words = WordTopics(lexicon, topics.labels, tag_priors, config.word_eta.scales)
            topics = topics.without_labels()
        outcome = run.trace_frame(), converged, config.eta.scales, words
        return Posterior(inputs.catalog.data, topics, interests, tag_priors, *outcome)

    lower = f"fewer topics{', interests' * (len(config.sides) > 1)} or chains"
    return inputs.train(phases, config.peak_bytes(data, lexicon), lower)


def _corpora(data: Encoded, lexicon: Lexicon | None) -> tuple[Corpus, Corpus | None, bool]:
    """The tokens that are sampled as tags, any words beside them, and whether they are words."""
    if lexicon is None:
        return Corpus.of(data), None, False
    tagged = data.taggings["item"].unique().to_numpy()
    items = np.union1d(tagged, np.flatnonzero(np.diff(lexicon.counts.indptr))).astype(np.uint32)
    words = Corpus.of_words(lexicon.counts, items)
    return (Corpus.of(data, items), words, False) if len(tagged) else (words, None, True)


@dataclass(frozen=True)
class _Training:
    corpus: Corpus
    words: Corpus | None
    is_of_words: bool  # whether `corpus` is
    config: Config
    executor: Executor
    run: Run

    def started(
        self, warm_start: WarmStart[FittedTopics] | None, lexicon: Lexicon | None
    ) -> GibbsSampler:
        """Initialise the sampler. A model with interests gets its topics from sweeps without."""
        config = self.config
        if warm_start:
            return self._sampler(warm_chains(warm_start, self.corpus, self.words, lexicon, config))
        eta = config.word_eta if self.is_of_words else config.eta
        chains = [Chain([], [], eta.value) for _ in range(config.chains)]
        self._start_at_random(chains, TOPICS, Purpose.INITIAL_TOPICS)
        for index, chain in enumerate(chains if self.words else ()):
            random = stream(config.seed, Purpose.INITIAL_WORD_TOPICS, index)
            size, chain.word_prior = len(self.words or ()), config.word_eta.value
            chain.word_topics = random.integers(
                config.sides[0].n_labels, size=size, dtype=np.uint16
            )
        if len(config.sides) > 1:
            if config.warm_sweeps:
                chains = self._after_warm_sweeps(chains)
            self._start_at_random(chains, INTERESTS, Purpose.INITIAL_INTERESTS)
        return self._sampler(chains)

    def advance(self, sampler: GibbsSampler, n_sweeps: int) -> None:
        """Run sweeps. Where components grow, split and merge them, or stop at their cap."""
        run, growth = self.run, self.config.growth
        if not (isinstance(sampler, GrowingSampler) and growth):
            run.advance(sampler, n_sweeps)
            return
        interval = max(self.config.grow_sweeps // _SPLIT_MERGE_ROUNDS, MEASURE_EVERY)
        for number in range(1, n_sweeps + 1):
            run.advance(sampler, 1)
            if growth.stop_at_cap and self._has_reached_cap():
                return
            if growth.split_merge and number % interval == 0 and not run.is_replaying:
                sampler.split_and_merge(run.sweeps_done)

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

    def _has_reached_cap(self) -> bool:
        """By the trace, so that a resumed run decides as the first one did."""
        return any(
            row["sweep"] == self.run.sweeps_done and row.get(name) == side.cap
            for row in self.run.trace[-self.config.chains :]
            for name, side in zip(("n_topics", "n_interests"), self.config.sides, strict=False)
        )

    def _start_at_random(self, chains: list[Chain], number: int, purpose: Purpose) -> None:
        side, growth = self.config.sides[number], self.config.growth
        prior: LabelPrior = Dirichlet(side.prior.value, side.n_labels, side.prior.scales)
        if growth:
            weights = np.full(side.n_labels, 1 / side.n_labels)
            prior = Hierarchical(side.prior.value, growth.gamma, weights)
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
        config, given = self.config, (self.corpus, chains, self.executor)
        options: dict[str, Any] = {"seed": config.seed, "learn_priors": config.learn_priors}
        options["scales"] = (config.word_eta if self.is_of_words else config.eta).scales
        options["smoothed"] = TOPICS if self.is_of_words else WORDS, config.smoothed_sweeps
        if self.words:
            scales = config.word_eta.scales
            return ContentSampler(*given, words=self.words, word_scales=scales, **options)
        if config.growth is None:
            return GibbsSampler(*given, **options)
        return GrowingSampler(*given, caps=[side.cap for side in config.sides], **options)
