"""Measures of how well each tag fits a text, each from 0 to 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.catalog import Catalog
from taglore.answers.ranking import Scores
from taglore.data import matrices
from taglore.jobs.effort import Effort
from taglore.jobs.signals.voting import nearest_vote
from taglore.models.labeled_lda.fitted import has_words_and_tags
from taglore.models.labeled_lda.inference import TagWords
from taglore.storage import sparse_state

_COST = 1.5
_MOST_CLASSIFIED, _FEWEST_TEXTS = 2000, 2  # tags; and for each
_SHORT = 0.25  # of the usual length. A shorter text is not stretched to be as sure as a long one.
_UNSEEN_TEXTS = 3


@dataclass(frozen=True, eq=False)
class TextSignals:
    catalog: Catalog
    topics: TagWords
    keyness: NDArray[np.float32]  # [word]: how much it tells of some tag
    classifiers: csr_array  # [each word and then the intercept, tag]; no column for a rare tag

    @classmethod
    def fit(cls, catalog: Catalog, topics: TagWords, effort: Effort) -> "TextSignals":
        from taglore.jobs.signals.linear_svm import fit_classifiers

        words, marks = _examples(catalog, topics)
        keyness, sizes = _keyness(words, marks), marks.sum(axis=0)
        common = np.argsort(-sizes, kind="stable")[:_MOST_CLASSIFIED]
        common = np.sort(common[sizes[common] >= min(_FEWEST_TEXTS, sizes.max())])
        features = _Vectors(words, keyness).examples
        found = fit_classifiers(
            features, marks[:, common], _COST, seed=effort.seed, threads=effort.threads
        )
        arrays = found.data, common[found.indices], found.indptr
        return cls(catalog, topics, keyness, csr_array(arrays, (found.shape[0], len(sizes))))

    def scores(self, words: csr_array) -> dict[str, Scores]:
        """[text, tag]. All are 0 for a text with no known word."""
        (plain, keyed, marks), (weights, intercepts) = self._examples, self._margins
        margins = (keyed.of(words) @ weights).toarray() + intercepts
        has_words = np.diff(words.indptr)[:, None] > 0
        names = csr_array((words > 0).astype(np.float32) @ self._names).toarray()
        return {
            "classifiers": np.clip((margins + 1.5) / 3, 0, 1) * has_words,
            "labeled LDA": np.sqrt(self.topics.mixes(words)),
            "similar texts": nearest_vote(plain.cosines(words), marks),
            "key words": np.sqrt(nearest_vote(keyed.cosines(words), marks)),
            "name": np.minimum(np.square(names), 1),
        }

    def state(self) -> dict[str, Any]:
        return {"keyness": self.keyness, "classifiers": sparse_state.of(self.classifiers)}

    @classmethod
    def from_state(cls, catalog: Catalog, topics: TagWords, state: dict[str, Any]) -> "TextSignals":
        return cls(catalog, topics, state["keyness"], sparse_state.restored(state["classifiers"]))

    @cached_property
    def _examples(self) -> tuple["_Vectors", "_Vectors", csr_array]:
        words, marks = _examples(self.catalog, self.topics)
        return _Vectors(words, np.ones_like(self.keyness)), _Vectors(words, self.keyness), marks

    @cached_property
    def _margins(self) -> tuple[csr_array, Scores]:
        """A tag without a classifier gets the margin of one that has seen nothing in favour."""
        intercepts = self.classifiers[[-1]].toarray()
        return self.classifiers[:-1], np.where(intercepts == 0, np.float32(-1), intercepts)

    @cached_property
    def _names(self) -> csr_array:
        """A trial's vocabulary still has the tags that were held out, so those are left out."""
        shares = self.topics.lexicon.shares_in(self.catalog.data.tags.names)
        return matrices.scaled(shares, columns=self.catalog.tag_sizes > 0)


class _Vectors:
    """Texts as TF-IDF times a factor for each word, at about unit length."""

    def __init__(self, examples: csr_array, factors: NDArray[np.float32]) -> None:
        self._weights, self._short = matrices.rarity(examples) * factors, 0.0
        self._short = _SHORT * float(np.median(self._weighted(examples)[1]))
        self.examples = self.of(examples)

    def of(self, words: csr_array) -> csr_array:
        weighted, lengths = self._weighted(words)
        return matrices.scaled(weighted, rows=1 / np.hypot(lengths, self._short))

    def cosines(self, words: csr_array) -> csr_array:
        """[text, example]."""
        return csr_array(self.of(words) @ self._by_word)

    def _weighted(self, words: csr_array) -> tuple[csr_array, NDArray[np.float32]]:
        weighted = words.copy()
        weighted.data = ((1 + np.log(words.data)) * self._weights[words.indices]).astype(np.float32)
        return weighted, np.sqrt(weighted.power(2).sum(axis=1))

    @cached_property
    def _by_word(self) -> csr_array:
        return self.examples.T.tocsr()


def _examples(catalog: Catalog, topics: TagWords) -> tuple[csr_array, csr_array]:
    """The words and the tags of the items that have both."""
    usable = has_words_and_tags(catalog, topics.lexicon)
    return topics.lexicon.counts[usable], catalog.tag_marks[usable]


def _keyness(words: csr_array, marks: csr_array) -> NDArray[np.float32]:
    """The fourth root of a word's highest correlation with a tag, less where either is rare."""
    has_word, n = csr_array((words > 0).astype(np.float64)), words.shape[0]
    both = csr_array(has_word.T @ marks).tocoo()
    of_word, of_tag = has_word.sum(axis=0)[both.row], marks.sum(axis=0)[both.col].astype(float)
    spreads = [(size + _UNSEEN_TEXTS) * (n - size + 1) for size in (of_word, of_tag)]
    correlations = (both.data * n - of_word * of_tag) / np.sqrt(spreads[0] * spreads[1])
    highest = np.full(words.shape[1], 0.01)
    np.maximum.at(highest, both.row, correlations)
    return (highest**0.25).astype(np.float32)
