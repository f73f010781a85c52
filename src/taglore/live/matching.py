"""The words and tags of the items that the journal has changed, which no trained signal knows."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices, terms
from taglore.data.catalog import Catalog
from taglore.data.lexicon import text_of
from taglore.data.matrices import Positions, Scores
from taglore.data.terms import Bag
from taglore.data.vocabulary import Vocabulary
from taglore.live.catalog import LiveCatalog
from taglore.ranking.scorer import NONE

_SAMPLE = 500  # items, which show how common a word is
_MOST_LETTERS, _MOST_TAGS = 2000, 20  # of an item


class Weighting:
    """TF-IDF over stems, with the rarities of a sample of the trained items."""

    def __init__(self, trained: Catalog, stop_words: Collection[str]) -> None:
        self._trained, self._stop_words = trained, stop_words

    def bag(self, texts: list[str]) -> Bag:
        """In rows of unit length."""
        bag = Bag.of(texts, self._stop_words).split(terms.stems)
        sizes, n_items = self._sizes
        rarity = matrices.bm25_idf(np.array([sizes.get(term, 0) for term in bag.terms]), n_items)
        return Bag(bag.terms, matrices.tf_idf(bag.counts, rarity))

    def words(self, text: str) -> list[str]:
        return Bag.of([text], self._stop_words).terms or Bag.of([text]).terms

    @cached_property
    def _sizes(self) -> tuple[dict[str, int], int]:
        items = range(0, n_items := len(self._trained.data.items), n_items // _SAMPLE + 1)
        bag = Bag.of([_with_tags(self._trained, item) for item in items]).split(terms.stems)
        return dict(zip(bag.terms, np.bincount(bag.counts.indices), strict=True)), len(items)


class ChangedItems:
    """Each of its arrays has a place for each of `catalog.changed`."""

    def __init__(self, catalog: LiveCatalog, weighting: Weighting) -> None:
        self._catalog, self._weighting = catalog, weighting
        self.stand_ins: dict[
            int, Positions
        ] = {}  # for each new item, the trained ones most like it

    def tags_of(self, item: int) -> Positions:
        own = matrices.row_of(self._catalog.tag_counts, item)[0]
        return np.union1d(own, self._catalog.added_tags.get(item, NONE))

    def document(self, item: int) -> str:
        return _with_tags(self._catalog, item, self._catalog.added_tags.get(item, NONE))

    def cosines(self, texts: list[str]) -> Scores:
        """[text, item]."""
        vocabulary, rows = self._vectors
        return (self._weighting.bag(texts).within(vocabulary) @ rows.T).toarray()

    def have_tags(self, tags: Positions) -> np.ndarray:
        """[tag, item]."""
        catalog = self._catalog
        return np.array(
            [np.isin(catalog.changed, catalog.items_with(tag)) for tag in tags.tolist()]
        )

    def have_words(self, text: str) -> tuple[list[str], np.ndarray]:
        """A typed query's words, and [word, item]. The last one may be unfinished."""
        (vocabulary, rows), words = self._vectors, self._weighting.words(text)
        last, marks = terms.spelled_words(pl.Series([text]))["word"].last(), []
        for word in words:
            is_meant = vocabulary.names == terms.stems(word)[0]
            is_meant |= vocabulary.names.str.starts_with(word) & (word == last)
            marks.append(rows @ is_meant.to_numpy().astype(np.float32) > 0)
        return words, np.array(marks)

    @cached_property
    def _vectors(self) -> tuple[Vocabulary, csr_array]:
        bag = self._weighting.bag([self.document(item) for item in self._catalog.changed.tolist()])
        return Vocabulary(pl.Series(bag.terms, dtype=pl.String)), bag.counts


def draft_of(catalog: Catalog, item: int) -> str:
    """The item's title, and on the next line the start of its text."""
    lines = dict.fromkeys(
        (catalog.data.titles[item], terms.as_string(text_of(catalog.data, item) or ""))
    )
    return "\n".join(filter(None, lines))[:_MOST_LETTERS]


def _with_tags(catalog: Catalog, item: int, added: Positions = NONE) -> str:
    tags, uses = matrices.row_of(catalog.tag_counts, item)
    tags = np.append(tags[np.argsort(-uses, kind="stable")[:_MOST_TAGS]], added)
    names = (terms.phrase_of(catalog.data.tags.listed[tag]) for tag in tags.tolist())
    return " ".join([*names, draft_of(catalog, item)])
