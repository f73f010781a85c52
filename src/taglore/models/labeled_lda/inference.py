"""A trained Labeled LDA, and what it says of a text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.explain import Chances, Document
from taglore.data import matrices
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import Positions, Scores
from taglore.data.vocabulary import Vocabulary

_INFERENCE_ROUNDS = 6  # going on to the fixed point itself ranks worse
_CREDIT_ROUNDS = 10
_LEAST_KEPT = 0.02
_CELLS_AT_ONCE, _FEWEST_WORDS_AT_ONCE = 2**19, 64  # a cell is a word and a tag

ChancesOf = Callable[[Positions], Chances]  # [word, tag], for any of a document's words


@dataclass(frozen=True, eq=False)
class TagWords:
    lexicon: Lexicon
    counts: csr_array  # [word, each tag and then any background]: the mean over the kept states
    n_texts: NDArray[np.float32]  # [tag]: that it was learned from
    alpha: float
    eta: float
    threshold: float

    @property
    def has_background(self) -> bool:
        return self.counts.shape[1] > len(self.n_texts)

    def mixes(self, words: csr_array) -> Scores:
        """[text, tag]: the share of each text that each tag wrote, where any tag may have.

        It is EM for θ with the word distributions held still. Words weigh by TF-IDF, and a prior
        that is as heavy as the text favours the frequent tags, as in Rubin et al.'s Prior-LDA.
        """
        cells = np.append(0, np.diff(self.counts.indptr)[words.indices].cumsum())
        starts = np.unique(cells[words.indptr[:-1]] // _CELLS_AT_ONCE, return_index=True)[1]
        edges = [0, *starts[1:], words.shape[0]]
        return np.concatenate([self._mixes(words[start:end]) for start, end in pairwise(edges)])

    def _mixes(self, words: csr_array) -> Scores:
        (n_texts, _), n_topics = words.shape, self.counts.shape[1]
        texts = np.repeat(np.arange(n_texts), np.diff(words.indptr))
        weights = (1 + np.log(words.data)) * self._rarity[words.indices]
        weights /= np.bincount(texts, weights, n_texts)[texts].astype(np.float32)
        # A row for each word of each text, against the topics of that text.
        rows = self._chances[words.indices]
        columns = rows.indices + np.repeat(
            (texts * n_topics).astype(np.int32), np.diff(rows.indptr)
        )
        seen = csr_array((rows.data, columns, rows.indptr), shape=(len(texts), n_texts * n_topics))
        mixes = np.tile(self._prior, (n_texts, 1))
        for _ in range(_INFERENCE_ROUNDS):
            unseen = mixes * self._smoothing
            ratios = weights / (seen @ mixes.ravel() + unseen.sum(axis=1)[texts])
            shares = mixes * (seen.T @ ratios).reshape(mixes.shape)
            shares += unseen * np.bincount(texts, ratios, n_texts).astype(np.float32)[:, None]
            mixes = shares + self._prior
        return np.minimum(shares[:, : len(self.n_texts)], 1)

    def credits(self, document: Document) -> Iterator[Chances]:
        """Equation 3 with expected counts, for a text that is limited to these tags."""
        chances_of = tabulated(partial(self.chances_of, document), document)
        mix, words = self.mix_of(chances_of, document), document.words
        for block in blocks_of(len(words), len(document.tags)):
            yield self.beside_ordinary(words[block], chances_of(words[block]) * mix)

    def chances_of(self, document: Document, words: Positions) -> Chances:
        """[word, tag], less the text's own part, or its rare words would vouch for themselves."""
        tags, own = document.tags, np.outer(document.trained[words], document.is_own)
        counts = cells_of(self.counts, words, tags)
        in_its_tags = np.sum(counts * (own > 0), axis=1, keepdims=True)
        counts = counts * np.maximum(1 - own / np.maximum(in_its_tags, 1), _LEAST_KEPT)
        return self.smoothed(words, counts, self._totals[tags])

    def smoothed(self, words: Positions, counts: NDArray[Any], totals: NDArray[Any]) -> Chances:
        """Towards ordinary language. Even smoothing would give every rare word to a rare tag."""
        weight = self.eta * self.counts.shape[0]
        return (counts + weight * self._ordinary[words, None]) / (totals + weight)

    def mix_of(self, chances_of: ChancesOf, document: Document) -> Chances:
        words, counts = np.unique(document.words, return_counts=True)
        mix = np.ones(len(document.tags))
        for _ in range(_CREDIT_ROUNDS):
            credited = np.full(len(mix), self.alpha, np.float64)
            for block in blocks_of(len(words), len(mix)):
                shares = matrices.shares(chances_of(words[block]) * mix)
                credited += (counts[block, None] * shares).sum(axis=0)
            mix = credited
        return mix / mix.sum()

    def beside_ordinary(self, words: Positions, weights: Chances) -> Chances:
        """Half of a text is taken to be ordinary language, or a lone tag would earn every word."""
        return weights / (weights.sum(axis=1, keepdims=True) + self._ordinary[words, None])

    def distributions(self) -> NDArray[np.float64]:
        """β, [topic, word]."""
        smoothed = self.counts.T.toarray().astype(np.float64) + self.eta
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def state(self) -> dict[str, Any]:
        return {
            "words": self.lexicon.words.names.to_frame(),
            "item_words": self.lexicon.counts,
            "word_tags": self.counts,
            **{name: getattr(self, name) for name in ("n_texts", "alpha", "eta", "threshold")},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TagWords":
        words: pl.DataFrame = state["words"]
        lexicon = Lexicon(Vocabulary(words.to_series()), state["item_words"])
        others = (state[name] for name in ("n_texts", "alpha", "eta", "threshold"))
        return cls(lexicon, state["word_tags"], *others)

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        return self.counts.astype(np.float64).sum(axis=0)

    @cached_property
    def _smoothing(self) -> Scores:
        """Each topic's chance of a word that it never had."""
        return (self.eta / (self._totals + self.eta * self.counts.shape[0])).astype(np.float32)

    @cached_property
    def _chances(self) -> csr_array:
        """[word, topic]: over and above that."""
        return matrices.narrowed(matrices.scaled(self.counts, columns=self._smoothing / self.eta))

    @cached_property
    def _prior(self) -> Scores:
        roots = np.sqrt(self.n_texts)
        return np.append(roots / roots.sum(), [1] * self.has_background).astype(np.float32)

    @cached_property
    def _rarity(self) -> Scores:
        return (matrices.rarity(self.lexicon.counts) - 0.99).astype(np.float32)

    @cached_property
    def _ordinary(self) -> NDArray[np.float64]:
        """The background topic, or without one the words of all the texts."""
        texts = self.lexicon.counts
        counts = self.counts[:, -1].toarray() if self.has_background else texts.sum(axis=0)
        smoothed = counts.astype(np.float64) + self.eta
        return smoothed / smoothed.sum()


def blocks_of(n_words: int, n_tags: int) -> list[slice]:
    size = max(_CELLS_AT_ONCE // n_tags, _FEWEST_WORDS_AT_ONCE)
    return [slice(start, start + size) for start in range(0, n_words, size)]


def tabulated(chances_of: ChancesOf, document: Document) -> ChancesOf:
    """The same function, computed only once if the distinct words fit in a block."""
    distinct = np.unique(document.words)
    if len(blocks_of(len(distinct), len(document.tags))) > 1:
        return chances_of
    table = chances_of(distinct)
    return lambda words: table[distinct.searchsorted(words)]


def cells_of(matrix: csr_array, words: Positions, tags: Positions) -> NDArray[Any]:
    """A common word's row is long, so it is read once however often the word occurs."""
    distinct, places = np.unique(words, return_inverse=True)
    return matrix[distinct][:, tags].toarray()[places]
