"""How well an item's title, text and tags match a typed query, from 0 to 1."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data import matrices, terms
from taglore.data.lexicon import is_telling
from taglore.data.matrices import Positions, Scores
from taglore.data.sparse_rows import rows_of
from taglore.data.terms import Bag
from taglore.data.vocabulary import Vocabulary
from taglore.ranking.scorer import Batch, DenseScorer, Query, Reason, Reasons
from taglore.signals.fitting import FitContext
from taglore.signals.signal import Signal, State

_TITLE, _TEXT, _TAGS = 3, 1, 2  # the fields' weights
_K1, _B = 1.2, 0.75
# How far another word stands for a typed one.
_INFLECTION, _COMPLETION, _TYPO, _PART = 0.85, 0.7, 0.8, 0.5
_SHORTEST_STEM, _LONGEST_ENDING, _SHORTEST_PART, _TWO_TYPOS_FROM = 4, 3, 5, 8  # letters
_MOST_WORDS, _MOST_VARIANTS, _MOST_REASONS = 32, 50, 3


class _Term(NamedTuple):
    typed: str
    meant: str  # as the collection has it
    shown: str
    matches: Scores  # [item]


class BM25(Signal, DenseScorer):
    """BM25F over its highest possible value. A word's variants count as that word."""

    id, label = "bm25", "words"
    _transient = ("_terms_of",)

    @classmethod
    def fit(cls, context: FitContext) -> State | None:
        if context.parent:  # no typed queries are held out
            return None
        catalog, stop_words = context.catalog, context.config.listed_stop_words
        data = catalog.data
        titles = data.titles.fill_null("") if data.titles.count() else _named(data.items.names)
        of_titles, of_texts, of_tags = bags = [
            Bag.of(texts, unwanted).split(terms.with_characters)
            for texts, unwanted in (
                (titles, ()),
                (terms.bodies_of(data), stop_words),
                (data.tags.names, ()),
            )
        ]
        words = Vocabulary(
            pl.Series(sorted({t for bag in bags for t in bag.terms}), dtype=pl.String)
        )
        counts = csr_array(
            _TITLE * _by_length(of_titles.within(words))
            + _TEXT * _by_length(of_texts.within(words))
            + _TAGS * _by_length(csr_array(catalog.tag_counts @ of_tags.within(words)))
        )
        counts.data /= counts.data + _K1
        postings = counts.T.tocsr().astype(np.float32)
        return {"postings": postings, "words": words.names.to_frame(), "stop_words": stop_words}

    def score_all(self, batch: Batch) -> Scores:
        return np.stack([self._scores(query) for query in batch])

    def reasons(self, query: Query, answers: Positions) -> Reasons:
        """The typed words that each item matches."""
        found = self._terms_of(_typed(query))
        are_shown = is_telling(pl.Series([term.shown for term in found], dtype=pl.String))
        typed = list(compress(found, are_shown))
        return [
            [Reason("word", None, t.shown) for t in typed if t.matches[item]][:_MOST_REASONS]
            for item in answers
        ]

    def corrected(self, text: str, is_word: Callable[[str], bool]) -> str:
        """With typos and unfinished words as the collection has them, unless they are words too."""
        meant = {t.typed: t.meant for t in self._terms_of(text) if t.typed != t.meant}
        meant = {typed: word for typed, word in meant.items() if not is_word(typed)}
        return re.sub(r"\w+", lambda word: meant.get(word[0].lower(), word[0]), text)

    def _scores(self, query: Query) -> Scores:
        n_items = len(self.catalog.data.items)
        total, most = np.zeros(n_items, np.float32), 1e-9
        for term in self._terms_of(_typed(query)):
            size = max(np.count_nonzero(term.matches), 1)
            rarity = float(matrices.bm25_idf(np.array(size), n_items))
            total, most = total + rarity * term.matches, most + rarity
        return total / most

    def _terms(self, text: str) -> Iterator[_Term]:
        """Stop words count only where there is nothing else."""
        found = terms.spelled_words(pl.Series([text]))
        last, telling = found["word"].last(), found.filter(terms.is_content(self._stop_words))
        typed = dict((telling if len(telling) else found)["word", "piece"].rows())
        words = dict.fromkeys(part for word in typed for part in terms.with_characters(word))
        for word in [*words][:_MOST_WORDS]:
            variants = self._variants(word, is_last=word == last)
            codes = np.fromiter(variants, np.intp)
            lists = rows_of(self.state["postings"], codes)
            matches = np.zeros(len(self.catalog.data.items), np.float32)
            strengths = np.fromiter(variants.values(), "f").repeat(lists.lengths)
            np.maximum.at(matches, lists.columns, lists.values * strengths)
            nearest = max(variants, key=lambda code: (variants[code], self._sizes[code]), default=0)
            meant = self._words.listed[nearest] if variants else word
            is_as_typed = (
                meant == word and typed.get(word, "").isalpha() and not terms.HAN.search(word)
            )
            yield _Term(word, meant, typed[word] if is_as_typed else meant, matches)

    def _variants(self, word: str, *, is_last: bool) -> dict[int, float]:
        """The words that may be meant, each with how far it stands for this one."""
        names, own, size = self._words.names, self._words.code(word), len(word)
        found: dict[int, float] = {}

        def add(codes: list[int | None] | pl.Series, strength: float) -> None:
            known = sorted((c for c in codes if c is not None), key=lambda c: -self._sizes[c])
            for code in known[:_MOST_VARIANTS]:
                found[code] = max(found.get(code, 0), strength)

        add([own], 1)
        longer = names.str.starts_with(word).arg_true()
        if is_last:  # a whole word is less likely to be unfinished
            add(longer, _COMPLETION if own is None else _COMPLETION / 2)
        if not word.isalpha() or terms.HAN.search(word):
            return found
        stem = terms.stems(word)[0]
        add([self._words.code(form) for form in (stem, f"{stem}s", f"{stem[:-1]}ies")], _INFLECTION)
        if size >= _SHORTEST_STEM:
            add(longer.filter(self._lengths[longer] <= size + _LONGEST_ENDING), _PART)
            shortest = max(size - _LONGEST_ENDING, _SHORTEST_STEM)
            add([self._words.code(word[:end]) for end in range(shortest, size)], _PART)
        if size >= _SHORTEST_PART:
            compounds = names.str.contains(word, literal=True).arg_true()
            add(compounds.filter(self._lengths[compounds] > size + _LONGEST_ENDING), _PART)
        if own is None and size >= _SHORTEST_STEM:
            add([] if is_last and len(longer) else self._misspelled(word), _TYPO)
            ends = range(_SHORTEST_PART, size - _LONGEST_ENDING)
            add([self._words.code(part) for n in ends for part in (word[:n], word[-n:])], _PART)
        return found

    def _misspelled(self, word: str) -> list[int | None]:
        """The nearest words by edits, of which swapping two letters is one."""
        from rapidfuzz import distance, process

        most = 1 + (len(word) >= _TWO_TYPOS_FROM)
        near = process.extract(
            word, self._words.listed, scorer=distance.OSA.distance, score_cutoff=most, limit=None
        )
        # Few typos are in the first letter, and many short words differ only there.
        near = [one for one in near if one[0][0] == word[0] or len(word) > _SHORTEST_PART]
        return [code for _, edits, code in near if edits == near[0][1]]

    @cached_property
    def _terms_of(self) -> Callable[[str], list[_Term]]:
        return lru_cache(1)(lambda text: list(self._terms(text)))  # for the reasons too

    @cached_property
    def _words(self) -> Vocabulary:
        return Vocabulary(self.state["words"]["name"])

    @cached_property
    def _lengths(self) -> Positions:
        return self._words.names.str.len_chars().to_numpy()

    @cached_property
    def _sizes(self) -> Positions:
        return np.diff(self.state["postings"].indptr)

    @cached_property
    def _stop_words(self) -> set[str]:
        return set(self.state["stop_words"])


def _typed(query: Query) -> str:
    return terms.as_string(query.text or "")


def _named(ids: pl.Series) -> pl.Series:
    """Ids that can stand in for titles."""
    return ids.set(~ids.str.contains(r"\p{L}"), "")


def _by_length(counts: csr_array) -> csr_array:
    lengths = counts.sum(axis=1)
    usual = lengths.sum() / max(np.count_nonzero(lengths), 1) or 1
    return matrices.scaled(counts, rows=1 / (1 - _B + _B * lengths / usual))
