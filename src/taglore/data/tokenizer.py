"""Splitting texts into words, with their character offsets.

Polars splits the texts into pieces, and Python normalises each distinct piece once. Stored models
depend on these rules staying the same.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}&&\p{L}]"
_ACCENTED_ENTITY = (
    r"&(?:[a-zA-Z]{1,2}(?:acute|grave|circ|uml|tilde|cedil|ring|slash|caron|lig)"
    r"|#(?:19[2-9]|[2-5][0-9][0-9])|#[xX][c-fC-F][0-9a-fA-F]);"
)
_LETTERS = rf"(?:[[\p{{L}}\p{{N}}]--{_UNSPACED}]\p{{M}}*|{_ACCENTED_ENTITY})+"
_APOSTROPHE = r"(?:['’]|&#39;|&#x27;|&apos;|&rsquo;)"
_WORD = rf"[a-zA-Z]#|{_LETTERS}(?:{_APOSTROPHE}{_LETTERS})*(?:\+\+)?"
_NAME = r"[a-zA-Z][a-zA-Z0-9:-]*"
_MARKUP = (
    r"<![^<>]*>"  # also what `_blank_out` leaves of a script, style or comment
    # Attributes must have an assignment, so that "a<b and c>d" keeps its words.
    rf"|</?{_NAME}(?:(?:\s+{_NAME})+\s*=[^<>]*)?\s*/?>"
)
_BLOCK_START = re.compile(r"<(?i:script|style)(?:\s[^<>]*)?>|<!--")
_SCRIPT_END, _COMMENT_END = re.compile(r"</(?i:script|style)>"), re.compile("-->")
_RUN = rf"(?:{_UNSPACED}\p{{M}}*)+"
_TEX_COMMAND = r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\[a-zA-Z]+"
_PIECE = rf"{_MARKUP}|{_TEX_COMMAND}|{_WORD}|{_RUN}|&#?[a-zA-Z0-9]+;"
_ELIDED = re.compile(r"^(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'")  # French and Italian
_MAX_COUNT = 100_000
_MARKS_ON_LATIN = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")


def words_of(texts: pl.Series, *, offsets: bool = False, pieces: bool = False) -> pl.DataFrame:
    """Returns each `word` with the index of its `text`, and optionally its offsets or its `piece`.

    A text that is a list is already tokenized, and its offsets are as if it were joined by spaces.
    """
    is_split = texts.dtype == pl.List
    pattern = rf"{_PIECE}|(?s:.)" if offsets else _PIECE  # offsets need the gaps too
    split = texts if is_split else _blank_out_blocks(texts).str.extract_all(pattern)
    rows = split.rename("piece").to_frame().with_row_index("text").explode("piece").drop_nulls()
    length = pl.col("piece").str.len_chars().cast(pl.Int64)
    if offsets:
        step = length + is_split
        rows = rows.with_columns(at=(step.cum_sum() - step).over("text"))
    if is_split:
        rows = rows.with_columns(word="piece", start=0, end=length).filter(length > 0)
    else:
        words = _words_in_pieces(rows["piece"].unique())
        rows = rows.join(words, on="piece", maintain_order="left_right")
    places = pl.col("start", "end") + pl.col("at")
    return rows.select("text", "word", *[places] * offsets, *["piece"] * pieces)


def without_markup(texts: list[str]) -> list[str]:
    """Returns the texts for display, with entities decoded and no markup or line breaks."""
    bare = _blank_out_blocks(pl.Series(texts, dtype=pl.String)).str.replace_all(_MARKUP, " ")
    return [re.sub(r"\s+", " ", html.unescape(text)) for text in bare]


def as_words(text: Any) -> list[str]:
    """Expands words, (word, count) pairs or a mapping to a list of words. Raises `ValueError`."""
    if isinstance(text, list) and set(map(type, text)) <= {str}:
        return text
    words = []
    for entry in text.items() if isinstance(text, Mapping) else text:
        pair = tuple(entry.values()) if isinstance(entry, Mapping) else entry
        word, count = pair if isinstance(pair, tuple) and len(pair) == 2 else (entry, 1)
        if word is None or count is None:
            continue
        is_count = isinstance(count, Real) and 0 <= float(count) <= _MAX_COUNT
        if not (isinstance(word, str | Integral) and is_count and count == int(float(count))):
            raise ValueError(
                f"holds {entry!r:.60}, which is neither a word nor a word with a whole count of "
                f"at most {_MAX_COUNT:,}"
            )
        words += [str(word)] * int(count)
    return words


def normalised(word: str) -> str:
    """Removes case, a possessive ending, an elided article, and accents on Latin letters."""
    if not word.isascii() or "&" in word:
        word = unicodedata.normalize("NFKD", html.unescape(word)).casefold().replace("’", "'")
        word = unicodedata.normalize("NFC", _MARKS_ON_LATIN.sub("", word))
        word = word.replace("œ", "oe").replace("æ", "ae")
    word = word.lower()
    return _ELIDED.sub("", word.removesuffix("'s")) if "'" in word else word


def _words_in_pieces(pieces: pl.Series) -> pl.DataFrame:
    """Returns the words in each piece, with their offsets in it."""
    words = pieces.filter(pieces.str.contains(rf"^(?:{_WORD})$"))
    whole = pl.DataFrame(
        {
            "piece": words,
            "word": pl.Series([normalised(word) for word in words.to_list()], dtype=pl.String),
            "start": np.zeros(len(words), np.int64),
            "end": words.str.len_chars().cast(pl.Int64),
        }
    )
    runs = pieces.filter(pieces.str.contains(f"^{_UNSPACED}")).to_list()
    pairs = [(run, normalised(run[a:b]), a, b) for run in runs for a, b in _bigrams(run)]
    return pl.concat([whole, pl.DataFrame(pairs, whole.schema, orient="row")]) if pairs else whole


def _bigrams(run: str) -> Iterator[tuple[int, int]]:
    """Returns the spans of character bigrams, which serve as words in scripts without spaces."""
    edges = [i for i, c in enumerate(run) if not unicodedata.category(c).startswith("M")]
    edges.append(len(run))
    return zip(edges, edges[2:] or edges[1:], strict=False)


def _blank_out_blocks(texts: pl.Series) -> pl.Series:
    found = texts.str.contains(_BLOCK_START.pattern).arg_true()
    if found.is_empty():
        return texts
    return texts.clone().scatter(found, [_blank_out(text) for text in texts.gather(found)])


def _blank_out(text: str) -> str:
    """Replaces each script, style and comment with a blank tag as long, to preserve offsets.

    A single regex would scan to the end of the text for every block that is never closed.
    """
    parts, done, absent = [], 0, set()
    for start in _BLOCK_START.finditer(text):
        ending = _COMMENT_END if start[0] == "<!--" else _SCRIPT_END
        if start.start() < done or ending in absent:
            continue
        if end := ending.search(text, start.end()):
            parts += [text[done : start.start()], "<!".ljust(end.end() - start.start() - 1), ">"]
            done = end.end()
        else:
            absent.add(ending)
    return "".join(parts) + text[done:]
