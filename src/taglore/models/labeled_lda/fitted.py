"""All that a run of Labeled LDA leaves, and the tables that describe it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from taglore.answers.audit import CreditScorer
from taglore.answers.explain import Chances, Crediter, Document
from taglore.answers.suggest import batch_size_for, words_of
from taglore.data.catalog import Catalog
from taglore.data.lexicon import Lexicon
from taglore.data.matrices import Mask, Scores, row_of
from taglore.models.labeled_lda.inference import TagWords
from taglore.models.training import tokens_of
from taglore.ranking.scorer import Batch, DenseScorer

_STORED = ("topics", "credits", "trace", "converged")
_TOP_WORDS = {"query": int, "rank": int, "tag": str, "word": str, "score": float}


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
        priors = topic_priors(self.catalog.tag_marks[self.items], self.words.has_background)
        weights, rows = priors.toarray() * np.float64(self.words.alpha), self._rows_and_words()[0]
        for topics in self.topics:
            np.add.at(weights, (rows, topics), 1 / len(self.topics))
        return weights / weights.sum(axis=1, keepdims=True)

    def top_words(self, tags: Iterable[Any], n: int) -> pl.DataFrame:
        model, by_tag, rows = self.words, self.words.counts.T.tocsr(), []
        for query, name in enumerate(tags):
            for tag in self.catalog.used_tags([name], required=True)[0].tolist():
                words, counts = row_of(by_tag, tag)
                chances = (counts + model.eta) / (counts.sum() + model.eta * by_tag.shape[1])
                for rank, place in enumerate(np.argsort(-counts, kind="stable")[:n], start=1):
                    word = model.lexicon.words.names[int(words[place])]
                    rows.append(
                        (query, rank, self.catalog.data.tags.names[tag], word, chances[place])
                    )
        return pl.DataFrame(rows, _TOP_WORDS, orient="row")

    def state(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in _STORED}
        return {"tag_words": self.words.state(), **plain}

    @classmethod
    def from_state(cls, catalog: Catalog, state: dict[str, Any]) -> "FittedWords":
        words = TagWords.from_state(state["tag_words"])
        return cls(catalog, words, *(state[name] for name in _STORED))

    def _rows_and_words(self) -> list[NDArray[np.integer]]:
        """Of each token. A row is a place in `items`."""
        return tokens_of(self.words.lexicon.counts[self.items])


class TextScorer(DenseScorer, Crediter):
    """The share of a text that each tag wrote, and each tag's credit for its words."""

    ignores = ("user",)

    def __init__(self, words: TagWords, catalog: Catalog) -> None:
        self._words, self.lexicon, self.batch_size = words, words.lexicon, batch_size_for(catalog)

    def score_all(self, batch: Batch) -> Scores:
        return self._words.mixes(batch.cached(words_of, self.lexicon))

    def thresholds(self, batch: Batch) -> list[float]:
        return [self._words.threshold] * len(batch)

    def credits(self, document: Document) -> Iterator[Chances]:
        return self._words.credits(document)


def has_words_and_tags(catalog: Catalog, lexicon: Lexicon) -> Mask:
    return (np.diff(lexicon.counts.indptr) > 0) & (catalog.item_sizes > 0)


def topic_priors(marks: csr_array, has_background: bool) -> csr_array:
    """[text, topic], in units of α. The background is expected to write half of each text."""
    if not has_background:
        return marks
    return csr_array(sparse.hstack([marks, csr_array(marks.sum(axis=1)[:, None])], format="csr"))
