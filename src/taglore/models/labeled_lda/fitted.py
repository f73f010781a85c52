"""A trained Labeled LDA: inference for new texts, credit attribution and result tables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.audit import CreditScorer
from taglore.answers.explain import Crediter, Document
from taglore.answers.suggest import batch_size_for, words_of
from taglore.data import matrices
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import Mask, Positions, Scores
from taglore.data.vocabulary import Vocabulary
from taglore.models.inference import SWEEPS, Priors, mixes_of
from taglore.models.priors import Prior
from taglore.models.terms import Probs, TopicTerms
from taglore.models.training import tokens_of
from taglore.ranking.scorer import Batch, DenseScorer

ALPHA, ETA = 1.0, 0.2

_INFERENCE_ROUNDS = 6  # running to the fixed point ranks tags worse
_CREDIT_ROUNDS = 10
_LEAST_KEPT = 0.02  # the share of a count that remains when a text's own words are subtracted
_CELLS_AT_ONCE, _FEWEST_WORDS_AT_ONCE = 2**19, 64  # a cell is a word and a tag

WordProbs = Callable[[Positions], Probs]  # p(word | tag) as [word, tag], for some of a text's words

_STORED = ("topics", "credits", "trace", "converged")
_STORED_OF_WORDS = "n_texts", "alpha", "eta", "threshold", "inference", "tag_scales", "word_scales"
_TOP_WORDS = {"query": int, "rank": int, "tag": str, "word": str, "score": float}


@dataclass(frozen=True, eq=False)
class TagWords:
    """The tags' word distributions β, as counts and priors."""

    lexicon: Lexicon
    counts: csr_array  # [word, each tag and then any background]: the mean over the kept states
    n_texts: NDArray[np.float32]  # [tag]: its training texts
    alpha: float  # the mean, as η is
    eta: float
    threshold: float
    inference: str = "em"
    tag_scales: Probs | None = None  # each tag's α over the mean
    word_scales: Probs | None = None

    @property
    def has_background(self) -> bool:
        return self.counts.shape[1] > len(self.n_texts)

    def mixes(self, words: csr_array) -> Scores:
        """θ [text, tag] for new texts, which may use every tag. One without words has zeros."""
        return np.minimum(self.topic_mixes(words)[:, : len(self.n_texts)], 1)

    def topic_mixes(self, words: csr_array) -> Scores:
        """The same with a column for any background."""
        if self.inference == "gibbs":
            mixes = mixes_of(words, self.terms.probs, self.priors(), n_sweeps=SWEEPS)
            return (mixes * (np.diff(words.indptr) > 0)[:, None]).astype(np.float32)
        cells = np.append(0, np.diff(self.counts.indptr)[words.indices].cumsum())
        starts = np.unique(cells[words.indptr[:-1]] // _CELLS_AT_ONCE, return_index=True)[1]
        edges = [0, *starts[1:], words.shape[0]]
        return np.concatenate([self._mixes(words[start:end]) for start, end in pairwise(edges)])

    def priors(self, marks: csr_array | None = None) -> Priors:
        """α [text, topic] for texts with these tags. One without any may use them all."""
        every = csr_array(np.ones((1, len(self.n_texts)), np.float32))
        if marks is None or not marks.nnz:
            return self._alphas(every).toarray()[0]
        is_bare = csr_array((np.diff(marks.indptr) == 0)[:, None].astype(np.float32))
        return self._alphas(csr_array(marks.sign() + is_bare @ every))

    @cached_property
    def terms(self) -> TopicTerms:
        return TopicTerms(
            "word", self.lexicon.words, self.counts, Prior(self.eta, self.word_scales)
        )

    def _alphas(self, marks: csr_array) -> csr_array:
        priors = topic_priors(marks, self.has_background, self.tag_scales)
        return priors.astype(np.float64) * self.alpha

    def _mixes(self, words: csr_array) -> Scores:
        """EM with β fixed.

        Words are weighted by TF-IDF, and a prior with the same total weight as the text favours
        frequent tags, as in Rubin et al.'s Prior-LDA.
        """
        (n_texts, _), n_topics = words.shape, self.counts.shape[1]
        texts = np.repeat(np.arange(n_texts), np.diff(words.indptr))
        weights = (1 + np.log(words.data)) * self._idf[words.indices]
        weights /= np.bincount(texts, weights, n_texts)[texts].astype(np.float32)
        # One row for each word of each text, with a block of topic columns for each text.
        rows = self._sparse_beta[words.indices]
        columns = rows.indices + np.repeat(
            (texts * n_topics).astype(np.int32), np.diff(rows.indptr)
        )
        seen = csr_array((rows.data, columns, rows.indptr), shape=(len(texts), n_texts * n_topics))
        mixes = np.tile(self._prior, (n_texts, 1))
        scales = np.float32(1 if self.word_scales is None else self.word_scales[words.indices])
        for _ in range(_INFERENCE_ROUNDS):
            unseen = mixes * self._smoothing
            ratios = weights / (seen @ mixes.ravel() + unseen.sum(axis=1)[texts] * scales)
            shares = mixes * (seen.T @ ratios).reshape(mixes.shape)
            of_texts = np.bincount(texts, ratios * scales, n_texts).astype(np.float32)
            shares += unseen * of_texts[:, None]
            mixes = shares + self._prior
        return shares

    def credits(self, document: Document) -> Iterator[Probs]:
        """Yield p(tag | word) in blocks of words, by equation 3 with expected counts."""
        word_probs = tabulated(partial(self.word_probs, document), document)
        mix, words = self.mix_of(word_probs, document), document.words
        for block in blocks_of(len(words), len(document.tags)):
            yield self.normalised(words[block], word_probs(words[block]) * mix)

    def word_probs(self, document: Document, words: Positions) -> Probs:
        """Leave-one-out p(word | tag), or a training text's rare words would fit its own tags."""
        tags, own = document.tags, np.outer(document.trained[words], document.is_own)
        counts = cells_of(self.counts, words, tags)
        in_its_tags = np.sum(counts * (own > 0), axis=1, keepdims=True)
        counts = counts * np.maximum(1 - own / np.maximum(in_its_tags, 1), _LEAST_KEPT)
        return self.smoothed(words, counts, self._totals[tags])

    def smoothed(self, words: Positions, counts: NDArray[Any], totals: NDArray[Any]) -> Probs:
        """Smooth towards the background. Uniform smoothing would give rare words to rare tags."""
        weight = self.eta * self.counts.shape[0]
        return (counts + weight * self._background[words, None]) / (totals + weight)

    def mix_of(self, word_probs: WordProbs, document: Document) -> Probs:
        words, counts = np.unique(document.words, return_counts=True)
        mix = np.ones(len(document.tags))
        for _ in range(_CREDIT_ROUNDS):
            credited = Prior(self.alpha, self.tag_scales).values(len(self.n_texts))[document.tags]
            for block in blocks_of(len(words), len(mix)):
                shares = matrices.shares(word_probs(words[block]) * mix)
                credited += (counts[block, None] * shares).sum(axis=0)
            mix = credited
        return mix / mix.sum()

    def normalised(self, words: Positions, weights: Probs) -> Probs:
        """Normalise against an equal share of background, or a lone tag would get every word."""
        return weights / (weights.sum(axis=1, keepdims=True) + self._background[words, None])

    def state(self) -> dict[str, Any]:
        return {
            "words": self.lexicon.words.names.to_frame(),
            "item_words": self.lexicon.counts,
            "word_tags": self.counts,
            **{name: getattr(self, name) for name in _STORED_OF_WORDS},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TagWords":
        words: pl.DataFrame = state["words"]
        lexicon = Lexicon(Vocabulary(words.to_series()), state["item_words"])
        return cls(lexicon, state["word_tags"], *(state[name] for name in _STORED_OF_WORDS))

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        return self.counts.astype(np.float64).sum(axis=0)

    @cached_property
    def _smoothing(self) -> Scores:
        """Each topic's probability of a word that has no counts in it."""
        return (self.eta / (self._totals + self.eta * self.counts.shape[0])).astype(np.float32)

    @cached_property
    def _sparse_beta(self) -> csr_array:
        """[word, topic]: β minus `_smoothing`, which leaves it sparse."""
        return matrices.narrowed(matrices.scaled(self.counts, columns=self._smoothing / self.eta))

    @cached_property
    def _prior(self) -> Scores:
        roots = np.sqrt(self.n_texts)
        return np.append(roots / roots.sum(), [1] * self.has_background).astype(np.float32)

    @cached_property
    def _idf(self) -> Scores:
        return (matrices.rarity(self.lexicon.counts) - 0.99).astype(np.float32)

    @cached_property
    def _background(self) -> NDArray[np.float64]:
        """The background topic's word distribution, or without one the corpus unigram's."""
        texts = self.lexicon.counts
        counts = self.counts[:, -1].toarray() if self.has_background else texts.sum(axis=0)
        smoothed = counts + Prior(self.eta, self.word_scales).values(len(counts))
        return smoothed / smoothed.sum()


def blocks_of(n_words: int, n_tags: int) -> list[slice]:
    size = max(_CELLS_AT_ONCE // n_tags, _FEWEST_WORDS_AT_ONCE)
    return [slice(start, start + size) for start in range(0, n_words, size)]


def tabulated(word_probs: WordProbs, document: Document) -> WordProbs:
    """Memoise the function as a table, if the text's distinct words fit in one block."""
    distinct = np.unique(document.words)
    if len(blocks_of(len(distinct), len(document.tags))) > 1:
        return word_probs
    table = word_probs(distinct)
    return lambda words: table[distinct.searchsorted(words)]


def cells_of(matrix: csr_array, words: Positions, tags: Positions) -> NDArray[Any]:
    """Gather [word, tag] densely. Common words have long rows, so each is read only once."""
    distinct, places = np.unique(words, return_inverse=True)
    return matrix[distinct][:, tags].toarray()[places]


@dataclass(eq=False)
class FittedWords:
    catalog: Catalog
    words: TagWords
    topics: NDArray[np.int32]  # [chain, token], in order of item and then of word
    credits: NDArray[np.float32]  # [cell]
    trace: pl.DataFrame
    converged: bool | None

    def __post_init__(self) -> None:
        self.audit = CreditScorer(self.catalog, self.credits)
        self.scorer = TextScorer(self.words, self.catalog)
        self.scorers = {"suggest": self.scorer, "explain": self.scorer, "audit": self.audit}
        self.items = np.flatnonzero(has_words_and_tags(self.catalog, self.words.lexicon))

    def tokens(self, chain: int) -> pl.DataFrame:
        data, topics, (rows, words) = self.catalog.data, self.topics[chain], self._rows_and_words()
        with_background = data.tags.names.clone().extend_constant(None, 1)
        return pl.DataFrame(
            {
                "item": data.items.names.gather(self.items[rows]),
                "word": self.words.lexicon.words.names.gather(words),
                "tag": with_background.gather(topics),
                "topic": topics,
            }
        )

    def item_topics(self) -> NDArray[np.float64]:
        priors = csr_array(self.words.priors(self.catalog.tag_marks[self.items]))
        weights, rows = priors.toarray(), self._rows_and_words()[0]
        for topics in self.topics:
            np.add.at(weights, (rows, topics), 1 / len(self.topics))
        return weights / weights.sum(axis=1, keepdims=True)

    def top_words(self, tags: Iterable[Any], n: int) -> pl.DataFrame:
        terms, names = self.words.terms, self.catalog.data.tags.listed
        rows = [
            (query, rank, names[tag], terms.names.listed[word], prob)
            for query, name in enumerate(tags)
            for tag in self.catalog.used_tags([name], required=True)[0].tolist()
            for rank, (word, prob) in enumerate(zip(*terms.top(tag, n), strict=True), start=1)
        ]
        return pl.DataFrame(rows, _TOP_WORDS, orient="row")

    def word_posteriors(self, texts: list[Any], mixes: Probs, allowed: Probs) -> pl.DataFrame:
        """p(topic | word) ∝ β θ, given each text's θ, for the topics whose prior is `allowed`."""
        found = self.words.lexicon.found_in(texts, offsets=True).drop_nulls()
        weights = self.words.terms.probs(found["code"].to_numpy()) * mixes[found["text"]]
        words, topics = np.nonzero(allowed[found["text"]])
        places = found.select("start", "end", "word", query=pl.col("text").cast(pl.Int64))[words]
        return places.select("query", "start", "end", "word").with_columns(
            tag=self.catalog.data.tags.names.clone().extend_constant(None, 1).gather(topics),
            probability=matrices.shares(weights)[words, topics],
        )

    def state(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in _STORED}
        return {"tag_words": self.words.state(), **plain}

    @classmethod
    def from_state(cls, catalog: Catalog, state: dict[str, Any]) -> "FittedWords":
        words = TagWords.from_state(state["tag_words"])
        return cls(catalog, words, *(state[name] for name in _STORED))

    def _rows_and_words(self) -> list[NDArray[np.integer]]:
        """Each token's row, which indexes `items`, and its word."""
        return tokens_of(self.words.lexicon.counts[self.items])


class TextScorer(DenseScorer, Crediter):
    """Scores tags by a text's inferred θ, and attributes the text's words to tags."""

    ignores = ("user",)

    def __init__(self, words: TagWords, catalog: Catalog) -> None:
        self._words, self.lexicon, self.batch_size = words, words.lexicon, batch_size_for(catalog)

    def score_all(self, batch: Batch) -> Scores:
        return self._words.mixes(batch.cached(words_of, self.lexicon))

    def thresholds(self, batch: Batch) -> list[float]:
        return [self._words.threshold] * len(batch)

    def credits(self, document: Document) -> Iterator[Probs]:
        return self._words.credits(document)


def has_words_and_tags(catalog: Catalog, lexicon: Lexicon) -> Mask:
    return (np.diff(lexicon.counts.indptr) > 0) & (catalog.item_sizes > 0)


def topic_priors(marks: csr_array, has_background: bool, scales: Probs | None) -> csr_array:
    """[text, topic], in units of α. The background has as much prior as all the text's tags."""
    marks = marks if scales is None else matrices.scaled(marks, columns=scales)
    if not has_background:
        return marks
    return csr_array(sparse.hstack([marks, csr_array(marks.sum(axis=1)[:, None])], format="csr"))
