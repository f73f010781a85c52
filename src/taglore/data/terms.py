"""Texts as counts of terms, for the default model's text signals.

Stored models depend on these rules staying the same.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore.data.encoded import Encoded
from taglore.data.lexicon import Text
from taglore.data.tokenizer import words_of
from taglore.data.vocabulary import Vocabulary

HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff]")  # of which one character is often a word

_ACRONYMS = ("IT", "US", "WHO", "CAN")  # that would pass for stop words
_PREFIX, _NGRAM_SIZES = 4, (3, 4, 5)
_LONGEST_TITLE, _LONGEST_WORD = 300, 40
_TEXTS_AT_ONCE = 5000


class Bag(NamedTuple):
    """Some texts' terms, in order, and their counts."""

    terms: list[str]
    counts: csr_array  # [text, term]

    @classmethod
    def of(cls, texts: Sequence[str] | pl.Series, stop_words: Collection[str] = ()) -> "Bag":
        texts = pl.Series(texts, dtype=pl.String)
        cells = pl.concat(
            spelled_words(texts.slice(start, _TEXTS_AT_ONCE))
            .filter(is_content(stop_words))
            .group_by(pl.col("text") + start, "word")
            .len()
            for start in range(0, max(len(texts), 1), _TEXTS_AT_ONCE)
        )
        words = cells["word"].unique().sort()
        places = cells["text"].to_numpy(), words.search_sorted(cells["word"]).to_numpy()
        return cls(words.to_list(), _matrix(cells["len"], places, (len(texts), len(words))))

    def split(self, terms_of: Callable[[str], Iterable[str]]) -> "Bag":
        """With each term replaced by several."""
        pairs = [(code, new) for code, old in enumerate(self.terms) for new in terms_of(old)]
        terms = {term: code for code, term in enumerate(sorted({term for _, term in pairs}))}
        places = [code for code, _ in pairs], [terms[term] for _, term in pairs]
        parts = _matrix(np.ones(len(pairs)), places, (len(self.terms), len(terms)))
        return Bag(list(terms), csr_array(self.counts @ parts).sorted_indices())

    def within(self, vocabulary: Vocabulary) -> csr_array:
        """[text, term of the vocabulary]."""
        codes = map(vocabulary.code, self.terms)
        known = [(own, code) for own, code in enumerate(codes) if code is not None]
        shape = len(self.terms), len(vocabulary)
        mapping = _matrix(np.ones(len(known)), np.reshape(known, (-1, 2)).T, shape)
        return csr_array(self.counts @ mapping).sorted_indices()


def spelled_words(texts: pl.Series) -> pl.DataFrame:
    """As `words_of`, with half-width letters widened and Turkish's two i's as one."""
    found = words_of(texts.str.normalize("NFKC"), pieces=True)
    found = found.filter(pl.col("word").str.len_chars() <= _LONGEST_WORD)
    return found.with_columns(pl.col("word").str.replace_all("ı", "i", literal=True))


def is_content(stop_words: Collection[str]) -> pl.Expr:
    """For the rows of `spelled_words`."""
    unwanted = [word.replace("ı", "i") for word in stop_words]
    return ~pl.col("word").is_in(unwanted) | pl.col("piece").is_in(_ACRONYMS)


def with_characters(word: str) -> list[str]:
    """The word, and each of its Han characters."""
    return [word, *HAN.findall(word)] if len(word) > 1 else [word]


def stems(word: str) -> list[str]:
    """The word less a plural s, and its first letters, which its inflections share."""
    if not word.isalpha() or HAN.search(word):
        return with_characters(word)
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = f"{word[:-3]}y" if word.endswith("ies") else word[:-1]
    return [word, f"{word[:_PREFIX]}*"]


def prefixes(words: pl.Series) -> pl.Series:
    """The second of each one's `stems`."""
    return words.str.slice(0, _PREFIX) + "*"


def ngrams(word: str) -> list[str]:
    """Letter n-grams, with a space for each end of the word, and Han characters."""
    padded = f" {word} "
    found = [padded[i : i + n] for n in _NGRAM_SIZES for i in range(len(padded) - n + 1)]
    return found + HAN.findall(word)


def bodies_of(data: Encoded) -> pl.Series:
    """Each item's text, which may be empty."""
    bodies = pl.repeat("", len(data.items), eager=True)
    if "text" not in data.details.columns:
        return bodies
    texts = data.details["text"]
    texts = texts.list.join(" ") if texts.dtype == pl.List else texts
    return bodies.scatter(data.details["item"], texts.fill_null(""))


def documents_of(data: Encoded) -> pl.Series:
    """Each item as a visitor would draft it: its title, and on the next line its text."""
    titles = data.titles.fill_null("").str.replace_all("\n", " ", literal=True)
    return (titles + "\n" + bodies_of(data)).str.strip_chars()


def as_string(text: Text) -> str:
    return (text if isinstance(text, str) else " ".join(text)).strip()


def title_of(document: str) -> str:
    """The first line, unless that is too long for a title."""
    first = document.partition("\n")[0]
    return first if len(first) <= _LONGEST_TITLE else ""


def with_title_twice(document: str) -> str:
    return f"{title_of(document)}\n{document}" if "\n" in document else document


def phrase_of(tag: str) -> str:
    return re.sub(r"[\s_/-]+", " ", tag)


def _matrix(values: Iterable[float], places: Iterable[object], shape: tuple[int, int]) -> csr_array:
    rows, columns = (np.asarray(codes, np.int32) for codes in places)
    return csr_array((np.asarray(values, np.float32), (rows, columns)), shape=shape)
