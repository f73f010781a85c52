"""ContentITM's Gibbs sampler: ITM's two passes over the tags, and LDA's pass over the words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taglore.data.corpus import Codes, Corpus
from taglore.kernels.state import Labels, Rows
from taglore.models.itm import dirichlet, shard
from taglore.models.itm.gibbs import (
    Chain,
    GibbsSampler,
    summary_by_tag,
    token_scales,
    tokens_with,
)
from taglore.models.itm.layout import Plan, plan_route, split_tags
from taglore.models.itm.shard import TOPICS, WORDS, Pass, Shard
from taglore.models.priors import Values
from taglore.runtime.executor import Executor, Purpose, stream


class ContentSampler(GibbsSampler):
    """Tags and words share the counts by item and topic, so both corpora number items alike."""

    def __init__(
        self,
        tags: Corpus,
        chains: Sequence[Chain],
        executor: Executor,
        *,
        words: Corpus,
        word_scales: Values | None = None,
        plan: Plan | None = None,
        **options: Any,
    ) -> None:
        self._words, self._word_scales = words, word_scales
        self._word_sizes = np.bincount(words.tag)
        plan = plan or Plan.for_size(len(tags) + len(words))
        super().__init__(tags, chains, executor, plan=plan, **options)

    def measure(self, number: int) -> list[dict[str, float]]:
        rows = super().measure(number)
        for chain, (row, by_word) in enumerate(zip(rows, self._word_summaries(), strict=True)):
            if self._learn_priors:
                random = stream(self._seed, Purpose.PRIORS, chain, number, WORDS)
                self._word_priors[chain] = by_word.resample_prior(self._word_priors[chain], random)
            row["log_joint"] += by_word.log_likelihood(self._word_priors[chain])
            row["word_eta"] = self._word_priors[chain]
        return rows

    def chains(self) -> list[Chain]:
        chains, replies = super().chains(), iter(self._ask_shards(shard.word_topics, None))
        for chain, prior in zip(chains, self._word_priors, strict=True):
            chain.word_topics, chain.word_prior = np.empty(len(self._words), np.uint16), prior
            for positions in self._word_positions:
                chain.word_topics[positions] = next(replies)
        return chains

    def _passes(self) -> list[int]:
        return [WORDS, *super()._passes()]

    def _groups(self) -> tuple[Codes, Codes]:
        return np.concatenate([self._corpus.item, self._words.item]), self._corpus.user

    def _labels(self, chain: Chain) -> list[Labels]:
        return [np.concatenate([chain.labels[TOPICS], _word_topics(chain)]), *chain.labels[1:]]

    def _emissions(self, chain: int, pass_number: int) -> tuple[NDArray[np.uint32], float, int]:
        if pass_number != WORDS:
            return super()._emissions(chain, pass_number)
        return self._word_totals[chain], self._word_priors[chain], self._words.n_tags

    def _shards(self, chains: Sequence[Chain]) -> list[list[Shard]]:
        words, side, by_shard = self._words, self._sides[TOPICS], super()._shards(chains)
        totals = [np.bincount(_word_topics(chain), minlength=side.n_labels) for chain in chains]
        self._word_totals = np.array(totals, np.uint32)[:, None]  # [chain, context, topic]
        self._word_priors = [chain.word_prior for chain in chains]
        self._word_positions: list[Rows] = []
        sets = split_tags(self._word_sizes, self._plan.shards)
        for shards, own in zip(by_shard, sets, strict=True):
            members = tokens_with(words, own)
            tokens = words.tag[members], words.item[members]
            route, order = plan_route(
                *tokens, own, side.blocks, self._plan, n_contexts=1, width=side.width
            )
            self._word_positions.append(positions := members[order])
            scales = token_scales(words, self._word_scales, positions)
            for number, chain in enumerate(chains):
                of_words = Pass(route, None, _word_topics(chain)[positions], scales, 1, side.width)
                shards[number] = replace(shards[number], words=of_words)
        return by_shard

    def _word_summaries(self) -> list[dirichlet.CountSummary]:
        replies = iter(self._ask_shards(shard.word_histogram, int(self._word_sizes.max())))
        summaries = [
            dirichlet.CountSummary(
                dirichlet.joined([next(replies) for _ in range(self._plan.shards)]),
                dirichlet.histogram(totals),
                self._words.n_tags,
            )
            for totals in self._word_totals
        ]
        if self._word_scales is None:
            return summaries
        return [
            summary_by_tag(self._words, [_word_topics(chain)], self._word_scales, summary)
            for chain, summary in zip(self.chains(), summaries, strict=True)
        ]

    def _ask_shards(self, step: Any, message: Any) -> list[Any]:
        return self._executor.map(step, [message] * (self._plan.shards * self.n_chains))


def _word_topics(chain: Chain) -> Labels:
    assert chain.word_topics is not None
    return chain.word_topics
