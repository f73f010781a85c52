"""The `explain` job: Labeled LDA's credit, helped by plain counts, names and the words nearby."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.explain import Chances, Document
from taglore.answers.ranking import Positions
from taglore.data.matrices import shares
from taglore.jobs.job import Job, Stored
from taglore.jobs.workshop import Workshop
from taglore.models.labeled_lda.inference import TagWords, blocks_of, cells_of, tabulated

# No data says which word earned a tag, so these are fixed, and there is nothing to store.
_OF_TOPIC, _OF_TEXTS, _OF_NAME = 0.49, 0.49, 0.02
_CONTEXT_WORDS, _CONTEXT_ROUNDS, _CONTEXT_SHARE = 10, 3, 0.8


class Explain(Job):
    def __init__(self, catalog: Catalog, model: TagWords) -> None:
        self._catalog, self._model, self.lexicon = catalog, model, model.lexicon
        self.blends = {}

    @classmethod
    def fit(cls, workshop: Workshop) -> "Explain":
        model = workshop.word_model()
        assert model is not None  # or the job would not be supported
        return cls(workshop.catalog, model._fitted.words)

    def credits(self, document: Document) -> Iterator[Chances]:
        words, reach = document.words, _CONTEXT_ROUNDS * _CONTEXT_WORDS
        chances_of = tabulated(partial(self._chances, document), document)
        mix = self._model.mix_of(chances_of, document)
        for block in blocks_of(len(words), len(document.tags)):
            start = max(block.start - reach, 0)  # no word further away affects the block
            weights = _in_context(chances_of(words[start : block.stop + reach]), mix)
            yield self._model.beside_ordinary(
                words[block], weights[block.start - start : block.stop - start]
            )

    @classmethod
    def _restored(cls, stored: Stored) -> "Explain":
        return cls(stored.catalog, stored.models["labeledlda"]._fitted.words)

    def _chances(self, document: Document, words: Positions) -> Chances:
        """[word, tag]. Tags that go together split their words, so their whole texts count too."""
        (counts, totals), tags = self._in_texts, document.tags
        others = cells_of(counts, words, tags) - np.outer(document.trained[words], document.is_own)
        lengths = totals[tags] - len(document.words) * document.is_own
        return (
            _OF_TOPIC * self._model.chances_of(document, words)
            + _OF_TEXTS * self._model.smoothed(words, np.maximum(others, 0), np.maximum(lengths, 0))
            + _OF_NAME * cells_of(self._in_names, words, tags)
        )

    @cached_property
    def _in_texts(self) -> tuple[csr_array, NDArray[Any]]:
        """[word, tag], and the sum for each tag."""
        counts = csr_array(self.lexicon.counts.T.tocsr() @ self._catalog.tag_marks)
        return counts, np.bincount(counts.indices, counts.data, counts.shape[1])

    @cached_property
    def _in_names(self) -> csr_array:
        return self.lexicon.shares_in(self._catalog.data.tags.names)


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
