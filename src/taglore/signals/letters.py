"""How well each tag fits a text's letter n-grams, from 0 to 1.

They find a word in its inflections and compounds, and in scripts without spaces.
"""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices, terms
from taglore.data.matrices import Scores
from taglore.data.needs import TAGGED_TEXTS
from taglore.data.terms import Bag
from taglore.data.vocabulary import Vocabulary
from taglore.ranking.scorer import Batch, DenseScorer
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Context, Signal, State
from taglore.signals.text import chances_of, classifiers

MOST_LETTERS = 6_000_000  # to train on. With more text than that, words alone do nearly as well.
_MANY_TEXTS = 200  # from which an n-gram must be in two
_TELLING_LENGTH = 5  # of an n-gram that a text does not share with another by chance
_COST = 1.0


class LetterSVM(Signal, DenseScorer):
    """A classifier for each common tag."""

    id, label, needs = "letter_svm", "classifiers of letters", (TAGGED_TEXTS,)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        catalog = context.catalog
        if catalog.data.details.schema.get("text") == pl.List:  # whose words may be mere labels
            return None
        documents = terms.documents_of(catalog.data)
        lengths = documents.str.len_chars().to_numpy()
        items = np.flatnonzero(lengths * (catalog.item_sizes > 0))
        items = items[:: int(lengths[items].sum()) // MOST_LETTERS + 1]
        bag = _bag(documents.gather(items).to_list(), context.config.listed_stop_words)
        sizes = np.bincount(bag.counts.indices, minlength=len(bag.terms))
        if not len(kept := np.flatnonzero(sizes > (len(items) >= _MANY_TEXTS))):
            return None
        counts, marks = bag.counts[:, kept], catalog.tag_marks[items]
        rarity = matrices.rarity(counts).astype(np.float32)
        return {
            "ngrams": pl.DataFrame({"name": pl.Series(bag.terms).gather(kept), "rarity": rarity}),
            "weights": classifiers(matrices.tf_idf(counts, rarity), marks, _COST, context),
            "stop_words": context.config.listed_stop_words,
        }

    def score_all(self, batch: Batch) -> Scores:
        counts = batch.cached(self.bag).within(self._ngrams)
        features = matrices.tf_idf(counts, self.state["ngrams"]["rarity"].to_numpy())
        return (
            chances_of(features, self.state["weights"]) * (counts @ self._are_telling > 0)[:, None]
        )

    def bag(self, batch: Batch) -> Bag:
        """Of each query's text, or else of its item's."""
        texts = [
            terms.as_string(query.text)
            if query.text is not None
            else ("" if query.item is None else self._documents[query.item])
            for query in batch
        ]
        return _bag(texts, self.state["stop_words"])

    @cached_property
    def _documents(self) -> pl.Series:
        return terms.documents_of(self.catalog.data)

    @cached_property
    def _ngrams(self) -> Vocabulary:
        return Vocabulary(self.state["ngrams"]["name"])

    @cached_property
    def _are_telling(self) -> Scores:
        pattern = rf"^(?:.{{{_TELLING_LENGTH}}}| .+ |{terms.HAN.pattern})$"
        return self._ngrams.names.str.contains(pattern).to_numpy().astype(np.float32)


class NameLetters(Signal, DenseScorer):
    """How many of the n-grams of the tag's name are in the text, and how often."""

    id, label = "name_letters", "name's letters"

    def __init__(self, context: Context, state: State) -> None:
        super().__init__(context, state)
        self._svm = context.signal(LetterSVM)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        return {} if context.has_signal(LetterSVM) else None

    def score_all(self, batch: Batch) -> Scores:
        ngrams, shares = self._names
        counts = batch.cached(self._svm.bag).within(ngrams)
        covered = csr_array(counts.sign() @ shares).toarray()
        counts.data /= counts.data + 1
        return np.minimum(csr_array(counts @ shares).toarray() * covered**2, 1) * (covered > 0.4)

    @cached_property
    def _names(self) -> tuple[Vocabulary, csr_array]:
        """The n-grams, and their shares [n-gram, tag]. A split's held-out tags are left out."""
        catalog = self.catalog
        bag = Bag.of(catalog.data.tags.names).split(terms.ngrams)
        totals = np.maximum(bag.counts.sum(axis=1), 1)
        shares = matrices.scaled(bag.counts, rows=(catalog.tag_sizes > 0) / totals)
        return Vocabulary(pl.Series(bag.terms, dtype=pl.String)), shares.T.tocsr()


def _bag(documents: list[str], stop_words: list[str]) -> Bag:
    return Bag.of(list(map(terms.with_title_twice, documents)), stop_words).split(terms.ngrams)
