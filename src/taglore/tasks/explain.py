"""Explanations: Labeled LDA's credit, helped by plain counts, names and the words nearby."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.explain import Chances, Document, explain, snippet
from taglore.data.matrices import Positions, shares
from taglore.data.needs import TAGGED_TEXTS
from taglore.models import LabeledLDA
from taglore.models.labeled_lda.fitted import TextScorer, blocks_of, cells_of, tabulated
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, State
from taglore.tasks.task import Task

# No data says which word earned a tag, so these are fixed, and there is nothing to store.
_OF_TOPIC, _OF_TEXTS, _OF_NAME = 0.49, 0.49, 0.02
_CONTEXT_WORDS, _CONTEXT_ROUNDS, _CONTEXT_SHARE = 10, 3, 0.8


class Explain(TextScorer, Task):
    title, needs = "Explanations and snippets", (TAGGED_TEXTS,)
    questions, models = (explain, snippet), (LabeledLDA,)

    def __init__(self, context: Context, state: State) -> None:
        Task.__init__(self, context, state)
        TextScorer.__init__(self, context.fitted(LabeledLDA).words, context.catalog)

    @classmethod
    def fit(cls, context: FitContext, previous: State | None) -> State | None:
        """None where the texts have no usable word."""
        return super().fit(context, previous) if context.has_model(LabeledLDA) else None

    def credits(self, document: Document) -> Iterator[Chances]:
        words, reach = document.words, _CONTEXT_ROUNDS * _CONTEXT_WORDS
        chances_of = tabulated(partial(self._chances, document), document)
        mix = self._words.mix_of(chances_of, document)
        for block in blocks_of(len(words), len(document.tags)):
            start = max(block.start - reach, 0)  # no word further away affects the block
            weights = _in_context(chances_of(words[start : block.stop + reach]), mix)
            yield self._words.normalised(
                words[block], weights[block.start - start : block.stop - start]
            )

    def _chances(self, document: Document, words: Positions) -> Chances:
        """[word, tag]. Tags that go together split their words, so their whole texts count too."""
        (counts, totals), tags = self._in_texts, document.tags
        others = cells_of(counts, words, tags) - np.outer(document.trained[words], document.is_own)
        lengths = totals[tags] - len(document.words) * document.is_own
        return (
            _OF_TOPIC * self._words.word_probs(document, words)
            + _OF_TEXTS * self._words.smoothed(words, np.maximum(others, 0), np.maximum(lengths, 0))
            + _OF_NAME * cells_of(self._in_names, words, tags)
        )

    @cached_property
    def _in_texts(self) -> tuple[csr_array, NDArray[Any]]:
        """[word, tag], and the sum for each tag."""
        counts = csr_array(self.lexicon.counts.T.tocsr() @ self.catalog.tag_marks)
        return counts, np.bincount(counts.indices, counts.data, counts.shape[1])

    @cached_property
    def _in_names(self) -> csr_array:
        return self.lexicon.shares_in(self.catalog.data.tags.names)


def _in_context(chances: Chances, mix: Chances) -> Chances:
    """Each place in the text has a mix of its own, since subjects come in passages."""
    places = np.arange(len(chances))
    starts = np.maximum(places - _CONTEXT_WORDS, 0)
    ends = np.minimum(places + _CONTEXT_WORDS + 1, len(chances))
    for _ in range(_CONTEXT_ROUNDS):
        running = np.cumsum(np.pad(shares(chances * mix), ((1, 0), (0, 0))), axis=0)
        nearby = shares(running[ends] - running[starts])
        mix = _CONTEXT_SHARE * nearby + (1 - _CONTEXT_SHARE) / chances.shape[1]
    return chances * mix
