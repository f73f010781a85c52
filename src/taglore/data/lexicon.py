"""A model's vocabulary of words, and the item × word count matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taglore import _checks
from taglore.data.encoded import Encoded
from taglore.data.matrices import scaled
from taglore.data.tokenizer import normalised, words_of
from taglore.data.vocabulary import Vocabulary
from taglore.errors import SettingError

Text = str | list[str]  # raw text, or a list of words

_MIN_SENTENCE_WORDS = 5
_BATCH_TEXTS = 5000
_MANY_TEXTS = 1000  # with this many, `min_df` defaults to 2


# scikit-learn's list is unsuitable: it has "interest", "system" and "fire", which are common tags.
_STOP_WORDS_BY_KIND = {
    "determiners": "a an the this that these those some any each every either neither both all"
    " such another other own same few many much more most no",
    "pronouns": "i me my myself we our ours ourselves you your yours yourself he him his himself"
    " she her hers herself it its itself they them their theirs themselves",
    "question words": "what which who whom whose when where why how whether",
    "prepositions": "about above across after against along among around as at before behind below"
    " between by during for from in into of off on onto out over per since than through to toward"
    " towards under until up upon via with within without",
    "conjunctions": "and or but nor so yet if because although though while unless whereas",
    "auxiliaries": "am is are was were be been being do does did doing have has had having can"
    " cannot could may might must shall should will would",
    "contractions": "i'm i've i'd i'll we're we've you're you've they're isn't aren't wasn't"
    " weren't don't doesn't didn't haven't hasn't can't couldn't won't wouldn't shouldn't",
    "adverbs": "not also again just only even very too then there here thus however quite rather",
    "addresses": "http https www",
}
_ENGLISH = " ".join(_STOP_WORDS_BY_KIND.values()).split()
# Words that may help to rank, but tell a visitor nothing of a subject.
_FILLERS_BY_KIND = {
    "verbs": "add added ask asked asking assume become believe call called come came consider"
    " considered feel find found get getting got give given go goes going gone guess happen help"
    " include included including"
    " keep know known let like look looked looking make made making mean need needed put said say"
    " saying see seem seemed seen show suppose sure take taken taking tell think thinking thought"
    " told tried try trying understand use used using want wanted wonder wondering work",
    "qualifiers": "able actually almost already always anyway bad basically best better big"
    " certain current currently different easy else enough especially etc ever exactly far first"
    " following good great instead last least less likely little long lot maybe never new next now"
    " often old one perhaps please possible pretty probably quite really recently right second"
    " relevant several similar simply since sometimes soon specific still three two"
    " useful usually well yes",
    "nouns": "anybody anyone anything bit case day edit everyone everything example fact idea kind"
    " com none nothing part people point reason somebody someone something sort stuff"
    " thank thing time way",
    "German": "aber auch auf aus bei das dass dem den der des die ein eine einem einen einer"
    " für ich ist kann mein meine mit nach nicht noch oder sich sie sind und von wenn wie wird zum",
    "French and Spanish": "aux avec ces cette como con dans del elle est las les los mais más nous"
    " par para pas pero plus por pour que qui sont sur una une vous",
}
_FILLERS = " ".join(_FILLERS_BY_KIND.values()).split()


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: Vocabulary
    counts: csr_array  # [item, word]

    @classmethod
    def of(
        cls, data: Encoded, stop_words: Any, min_df: Any, max_df: Any, *, of_tagged: bool = True
    ) -> "Lexicon":
        """Builds the lexicon. With `of_tagged`, it has only words that occur in a tagged item."""
        documents = documents_of(data)
        if min_df is None:
            min_df = 1 + (documents.count() >= _MANY_TEXTS)
        min_count = _checks.whole_number("min_df", min_df, least=1)
        max_count = _checks.number("max_df", max_df, least=0, most=1) * documents.count()
        unwanted = listed_stop_words(stop_words, pretokenized=documents.dtype == pl.List)
        cells = pl.concat(
            words_of(documents.slice(start, _BATCH_TEXTS))
            .group_by(pl.col("text") + start, "word")
            .len()
            for start in range(0, len(documents), _BATCH_TEXTS)
        )
        is_in_range = pl.len().over("word").is_between(min_count, max_count)
        is_kept = is_in_range & ~pl.col("word").is_in(unwanted)
        is_tagged = data.details["item"].is_in(data.taggings["item"].implode()) | (not of_tagged)
        cells = cells.with_columns(is_tagged=is_tagged.gather(cells["text"]))
        cells = cells.filter(is_kept, pl.col("is_tagged").any().over("word"))
        words = Vocabulary.of([cells["word"]])
        items = data.details["item"].gather(cells["text"])
        shape = len(data.items), len(words)
        return cls(words, _matrix(items, words.encode(cells["word"]), cells["len"], shape))

    def found_in(self, texts: Sequence[Text | None], *, offsets: bool = False) -> pl.DataFrame:
        """Tokenizes texts as `words_of` does, and adds each word's `code`, or null if unknown."""
        written = pl.Series([t if isinstance(t, str) else None for t in texts], dtype=pl.String)
        found = words_of(written, offsets=offsets)
        if any(isinstance(text, list) for text in texts):
            lists = [text if isinstance(text, list) else None for text in texts]
            split = words_of(pl.Series(lists, dtype=pl.List(pl.String)), offsets=offsets)
            found = pl.concat([found, split]).sort("text", maintain_order=True)
        return found.with_columns(code=found["word"].cast(self._enum, strict=False).to_physical())

    def count(self, texts: Sequence[Text | None]) -> csr_array:
        """Returns the [text, word] counts."""
        known, shape = self.found_in(texts).drop_nulls(), (len(texts), len(self.words))
        return _matrix(known["text"], known["code"], np.ones(len(known)), shape)

    def count_or_own(self, texts: Sequence[Text | None], items: Sequence[int | None]) -> csr_array:
        """Returns the [text, word] counts, using the item's stored words where a text is None."""
        own = [(row, i) for row, i in enumerate(items) if i is not None and texts[row] is None]
        rows, codes = np.array(own, np.int32).reshape(-1, 2).T
        shape, ones = (len(items), self.counts.shape[0]), np.ones(len(own), np.float32)
        words = csr_array((ones, (rows, codes)), shape=shape) @ self.counts
        if any(text is not None for text in texts):
            words = words + self.count(texts)
        return csr_array(words).sorted_indices()

    def shares_in(self, names: pl.Series) -> csr_array:
        """Returns a [word, name] matrix of the fraction of each name that each word makes up."""
        lengths = np.bincount(words_of(names)["text"], minlength=len(names))
        return scaled(self.count(names.to_list()), rows=1 / np.maximum(lengths, 1)).T.tocsr()

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.words.names)


def thinned(counts: csr_array, most: int | None) -> csr_array:
    """Keeps at most so many of each row's tokens, at even steps, and so in proportion."""
    if most is None:
        return counts
    kept, lengths = counts.sorted_indices(), np.diff(counts.indptr)
    so_far = np.append(0, kept.data.cumsum(dtype=np.float64)).astype(np.int64)
    before, sizes = so_far[kept.indptr[:-1]].repeat(lengths), np.diff(so_far[kept.indptr])
    sizes = sizes.repeat(lengths)
    start, end = (
        ((edge - before) * np.minimum(sizes, most) + sizes // 2) // np.maximum(sizes, 1)
        for edge in (so_far[:-1], so_far[1:])
    )
    kept.data = (end - start).astype(np.float32)
    kept.eliminate_zeros()
    return kept


def has_texts(data: Encoded) -> bool:
    """Whether some item has both a text and a tag."""
    return items_with_text(data).is_in(data.taggings["item"].implode()).any()


def items_with_text(data: Encoded) -> pl.Series:
    """Returns the items with a text.

    Titles count if most are sentences, as bookmarks' are; or phrases, if there is nothing else.
    """
    details = data.details
    has_text = details.get_column("text", default=pl.Series([None])).is_not_null()
    if "title" in details.columns and details.schema.get("text") != pl.List:
        lengths = details["title"].drop_nulls().str.count_matches(r"\p{L}{2,}")
        if 2 * (lengths >= (_MIN_SENTENCE_WORDS if data.n_rows else 2)).sum() > len(lengths):
            has_text |= details["title"].is_not_null()
    return details["item"].filter(has_text)


def text_of(data: Encoded, item: int) -> Text | None:
    """Returns the item's text, or else its title. Word offsets refer to this string."""
    if "text" in data.details.columns:
        texts = data.details["text"].filter(data.details["item"] == item).drop_nulls().to_list()
        if texts:
            return texts[0]
    return data.titles[item]


def is_telling(words: pl.Series) -> pl.Series:
    """Whether each is fit to show as a reason: no filler, number or piece of a longer word."""
    dull = [*_ENGLISH, *_FILLERS, *(f"{word}s" for word in _FILLERS)]
    is_word = words.str.contains(r"^(?:[\p{L}\p{M}]{3,}|\p{Lu}{2}|\p{Han}{2})$")
    return (is_word & ~words.str.to_lowercase().is_in(dull)).fill_null(False)


def documents_of(data: Encoded) -> pl.Series:
    """Returns each item's title and text joined, or its text alone if that is a list of words."""
    details = data.details
    if details.schema.get("text") == pl.List:
        return details["text"]
    joined = pl.concat_str(pl.col("^(title|text)$"), separator="\n", ignore_nulls=True)
    return details.select(joined.replace("", None)).to_series()


def listed_stop_words(setting: Any, *, pretokenized: bool = False) -> list[str]:
    if setting is None or (isinstance(setting, str) and setting == "english"):
        return [] if setting is None or pretokenized else _ENGLISH
    is_list = isinstance(setting, Iterable) and not isinstance(setting, str)
    if not (is_list and all(isinstance(word, str) for word in setting)):
        raise SettingError(
            f"stop_words must be 'english', None or a list of words, not {setting!r:.60}."
        )
    return [word if pretokenized else normalised(word) for word in setting]


def _matrix(rows: pl.Series, columns: pl.Series, counts: Any, shape: tuple[int, int]) -> csr_array:
    cells = rows.to_numpy().astype(np.int32), columns.to_numpy().astype(np.int32)
    return csr_array((np.asarray(counts, np.float32), cells), shape=shape)
