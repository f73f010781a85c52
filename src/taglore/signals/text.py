"""How well each tag fits a text, from 0 to 1."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from taglore.answers.suggest import words_of
from taglore.data import matrices
from taglore.data.matrices import Scores
from taglore.data.sparse_rows import highest_with_ties, rows_of
from taglore.models import LabeledLDA
from taglore.models.labeled_lda.fitted import FittedWords
from taglore.ranking.scorer import Batch, DenseScorer
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State

_COST = 1.5
_MOST_CLASSIFIED, _FEWEST_TEXTS = 2000, 2  # tags; and for each
_SHORT = 0.25  # of the usual length. A shorter text is not stretched to be as sure as a long one.
_UNSEEN_TEXTS = 3
_N_VOTERS, _ABSTAINING = 30, 0.05  # the second is so that far neighbours decide little


class _TextSignal(Signal, DenseScorer):
    """It reads the words that Labeled LDA knows."""

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._model = context.fitted(LabeledLDA)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_model(LabeledLDA) else None

    def score_all(self, batch: Batch) -> Scores:
        if (words := batch.cached(words_of, self._model.words.lexicon)).nnz:
            return self._of_words(words)
        return np.zeros((len(batch), len(self.catalog.data.tags)), np.float32)

    @abstractmethod
    def _of_words(self, words: csr_array) -> Scores: ...


class LabeledLDAShares(_TextSignal):
    id, label = "labeled_lda", "labeled LDA"

    def _of_words(self, words: csr_array) -> Scores:
        return np.sqrt(self._model.words.mixes(words))


class TextKNN(_TextSignal):
    """The vote of the nearest tagged texts by TF-IDF."""

    id, label = "text_knn", "similar texts"

    def _of_words(self, words: csr_array) -> Scores:
        return np.array(
            [nearest_vote(r, self._marks) for r in self.vectors.cosines(words).toarray()]
        )

    @cached_property
    def vectors(self) -> "_Vectors":
        return _Vectors(_examples(self._model)[0], self.state.get("keyness", np.float32(1)))

    @cached_property
    def _marks(self) -> csr_array:
        return _examples(self._model)[1]


class KeywordKNN(TextKNN):
    """The same, with each word weighted by how much it tells of some tag."""

    id, label = "keyword_knn", "key words"

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if not context.has_model(LabeledLDA):
            return None
        return {"keyness": _keyness(*_examples(context.fitted(LabeledLDA)))}

    def _of_words(self, words: csr_array) -> Scores:
        return np.sqrt(super()._of_words(words))


class LinearSVM(_TextSignal):
    """A classifier for each common tag."""

    id, label = "linear_svm", "classifiers"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._keywords = context.signal(KeywordKNN)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if not context.has_model(LabeledLDA):
            return None
        features = context.signal(KeywordKNN).vectors.examples
        marks = _examples(context.fitted(LabeledLDA))[1]
        return {"weights": classifiers(features, marks, _COST, context)}

    def _of_words(self, words: csr_array) -> Scores:
        chances = chances_of(self._keywords.vectors.of(words), self.state["weights"])
        return chances * (np.diff(words.indptr)[:, None] > 0)


class TagName(_TextSignal):
    """How much of the tag's name is in the text."""

    id, label = "tag_name", "name"

    def _of_words(self, words: csr_array) -> Scores:
        shares = csr_array((words > 0).astype(np.float32) @ self._names).toarray()
        return np.minimum(np.square(shares), 1)

    @cached_property
    def _names(self) -> csr_array:
        """A validation split's vocabulary still has its held-out tags, so those are left out."""
        shares = self._model.words.lexicon.shares_in(self.catalog.data.tags.names)
        return matrices.scaled(shares, columns=self.catalog.tag_sizes > 0)


def classifiers(
    features: csr_array, marks: csr_array, cost: float, context: FitContext
) -> csr_array:
    """Linear SVMs for the common tags: [each feature and then the intercept, tag]."""
    from taglore.signals.svm_training import fit_classifiers

    sizes, threads = marks.sum(axis=0), context.runtime.threads
    common = np.argsort(-sizes, kind="stable")[:_MOST_CLASSIFIED]
    common = np.sort(common[sizes[common] >= min(_FEWEST_TEXTS, sizes.max())])
    found = fit_classifiers(features, marks[:, common], cost, seed=context.seed, threads=threads)
    arrays = found.data, common[found.indices], found.indptr
    return csr_array(arrays, (found.shape[0], len(sizes)))


def chances_of(features: csr_array, weights: csr_array) -> Scores:
    """A tag without a classifier gets the margin of one that has seen nothing in favour."""
    intercepts = np.full(weights.shape[1], -1, np.float32)
    np.put(intercepts, *matrices.row_of(weights, weights.shape[0] - 1))
    shape = features.shape[0], weights.shape[0]
    padded = csr_array((features.data, features.indices, features.indptr), shape)
    return np.clip(((padded @ weights).toarray() + intercepts + 1.5) / 3, 0, 1)


def nearest_vote(cosines: Scores, marks: csr_array) -> Scores:
    """From [neighbour] and [neighbour, tag], each tag's share of the votes."""
    voters = highest_with_ties(cosines, _N_VOTERS)
    votes = np.square(cosines[voters])
    return (rows_of(marks, voters).summed(votes) / (votes.sum() + _ABSTAINING)).astype(np.float32)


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


def _examples(model: FittedWords) -> tuple[csr_array, csr_array]:
    """The words and the tags of the items that have both."""
    return model.words.lexicon.counts[model.items], model.catalog.tag_marks[model.items]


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
