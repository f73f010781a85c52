"""Training the topic models: initialisation and phases. This imports Numba."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from taglore.data.corpus import Corpus
from taglore.data.encoded import Encoded
from taglore.data.lexicon import Lexicon
from taglore.models.itm import steps
from taglore.models.itm.config import Config
from taglore.models.itm.dirichlet import Dirichlet, Hierarchical, LabelPrior
from taglore.models.itm.fitted import FittedTopics
from taglore.models.itm.gibbs import Chain, GibbsSampler
from taglore.models.itm.hdp import GrowingSampler
from taglore.models.itm.layout import Plan
from taglore.models.itm.parts import AnyCorpus
from taglore.models.itm.posterior import Posterior
from taglore.models.itm.results import Outcome, posterior_of
from taglore.models.itm.shard import INTERESTS, TOPICS, WORDS
from taglore.models.itm.warm_start import usable_start, warm_chains, warm_config
from taglore.models.training import TrainingInput, WarmStart
from taglore.runtime.checkpoint import SharedStorage
from taglore.runtime.executor import Executor
from taglore.runtime.loop import MEASURE_EVERY, Run
from taglore.runtime.progress import log
from taglore.runtime.runtime import Attempt

if TYPE_CHECKING:
    from taglore.runtime.workers import Workers
    from taglore.scanning.rows import ScannedRows

_SPLIT_MERGE_ROUNDS = 10  # rounds of split and merge moves in the growing phase


def sample_posterior(
    inputs: TrainingInput[FittedTopics], config: Config, data: Encoded, lexicon: Lexicon | None
) -> Posterior:
    """Of the taggings in `data`, the words in `lexicon`, or both."""
    warm_start = usable_start(inputs.warm_start, data, lexicon)
    config = warm_config(config, warm_start) if warm_start else config

    def phases(attempt: Attempt) -> Posterior:
        attempt.executor.reserve(n_bytes)
        run, storage = _run_and_storage(attempt) if inputs.rows else (attempt.run(), None)
        if config.n_sweeps is not None:
            run.progress.expect(config.n_sweeps)
        corpora = _corpora(data, lexicon, inputs.rows)
        training = _Training(*corpora, config, attempt.executor, run, storage)
        sampler = training.started(warm_start, lexicon)
        training.advance(sampler, config.grow_sweeps)
        if isinstance(sampler, GrowingSampler) and config.growth and config.growth.freeze:
            sampler.freeze()
        converged = run.finish(sampler, config.n_sweeps, config.average_last, config.tolerance)
        if storage:  # so that a worker that is lost from here on costs no sweep
            run.save(sampler)
        outcome = Outcome(inputs.catalog.data, run.trace_frame(), converged, lexicon)
        return posterior_of(sampler, training.corpus, config, outcome)

    lower = f"fewer topics{', interests' * (len(config.sides) > 1)} or chains"
    n_bytes = config.peak_bytes(data, lexicon)
    return inputs.train(phases, config.result_bytes(data) if inputs.rows else n_bytes, lower)


def _run_and_storage(attempt: Attempt) -> tuple[Run, SharedStorage | None]:
    """Labels are as many as the rows, so they are saved by the workers or not at all."""
    workers = cast("Workers", attempt.executor)
    if storage := workers.shared_storage(checkpoint := attempt.checkpoint.within("sweeps")):
        if saved := checkpoint.get():
            folder, shards = storage.path_of(saved["sampler"]["parts"]), saved["sampler"]["shards"]
            if not all(workers.each(partial(steps.is_whole, folder), shards)):
                storage.discard()
        return attempt.run(), storage
    log.warning("The workers share no checkpoint folder, so losing one would start the run over.")
    return Run(attempt.bar), None


def _corpora(
    data: Encoded, lexicon: Lexicon | None, rows: "ScannedRows | None"
) -> tuple[AnyCorpus, Corpus | None, bool]:
    """The tokens that are sampled as tags, any words beside them, and whether they are words."""
    if rows:
        from taglore.models.itm.scanned import ScannedCorpus

        return ScannedCorpus(rows), None, False
    if lexicon is None:
        return Corpus.of(data), None, False
    tagged = data.taggings["item"].unique().to_numpy()
    items = np.union1d(tagged, np.flatnonzero(np.diff(lexicon.counts.indptr))).astype(np.uint32)
    words = Corpus.of_words(lexicon.counts, items)
    return (Corpus.of(data, items), words, False) if len(tagged) else (words, None, True)


@dataclass(frozen=True)
class _Training:
    corpus: AnyCorpus
    words: Corpus | None
    is_of_words: bool  # whether `corpus` is
    config: Config
    executor: Executor
    run: Run
    storage: SharedStorage | None

    def started(
        self, warm_start: WarmStart[FittedTopics] | None, lexicon: Lexicon | None
    ) -> GibbsSampler:
        """Initialise the sampler. A model with interests gets its topics from sweeps without."""
        config = self.config
        if warm_start:
            assert isinstance(self.corpus, Corpus)
            return self._sampler(warm_chains(warm_start, self.corpus, self.words, lexicon, config))
        eta = config.word_eta if self.is_of_words else config.eta
        priors = [self._prior(side) for side in range(len(config.sides))]
        first = priors[:1] if config.warm_sweeps else priors
        word_prior = config.word_eta.value if self.words else 0.0
        sampler = self._sampler([Chain([], first, eta.value, None, word_prior)] * config.chains)
        if len(first) < len(priors):
            self.advance(sampler, config.warm_sweeps)
            sampler.add_interests(priors[INTERESTS])
        return sampler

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

    def _has_reached_cap(self) -> bool:
        """By the trace, so that a resumed run decides as the first one did."""
        return any(
            row["sweep"] == self.run.sweeps_done and row.get(name) == side.cap
            for row in self.run.trace[-self.config.chains :]
            for name, side in zip(("n_topics", "n_interests"), self.config.sides, strict=False)
        )

    def _prior(self, number: int) -> LabelPrior:
        side, growth = self.config.sides[number], self.config.growth
        if growth is None:
            return Dirichlet(side.prior.value, side.n_labels, side.prior.scales)
        weights = np.full(side.n_labels, 1 / side.n_labels)
        return Hierarchical(side.prior.value, growth.gamma, weights)

    def _sampler(self, chains: list[Chain]) -> GibbsSampler:
        config, given = self.config, (self.corpus, chains, self.executor)
        options: dict[str, Any] = {"seed": config.seed, "learn_priors": config.learn_priors}
        options["storage"] = self.storage
        options["plan"] = config.shards and Plan.for_shards(config.shards)
        options["scales"] = (config.word_eta if self.is_of_words else config.eta).scales
        options["smoothed"] = TOPICS if self.is_of_words else WORDS, config.smoothed_sweeps
        if config.growth is None:
            scales = config.word_eta.scales
            return GibbsSampler(*given, words=self.words, word_scales=scales, **options)
        return GrowingSampler(*given, caps=[side.cap for side in config.sides], **options)
