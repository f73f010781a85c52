"""Looking items up by title, and tags and users by name, as people type them."""

import re
from functools import cached_property
from typing import Any

import polars as pl
from numpy.typing import NDArray

_TRAILING_YEAR = r"\(\d{4}\)\s*$"
_TRAILING_BRACKETS = r"(\S)(?:\s+\([^()]*\))+\s*$"  # a year, a series or an original title
_TRAILING_ARTICLE = r"(?i)^(.*), (the|an?)$"  # as in "Matrix, The"
_MIN_RATIO = 65  # RapidFuzz's similarity, in percent
_ONE_TYPO, _TWO_TYPOS = 4, 8  # the shortest words that may have as many
_COMMONER = 10  # times: a word that some names have may still be a typo of so common a one
_MOST_CORRECTIONS, _MOST_GUESSES = 20, 10
_MOST_WORDS, _MOST_LETTERS = 12, 200  # of a longer text, that count where it matches in part

_ID, _NAME, _LOWER, _PLAIN, _CORE = map(pl.col, ("id", "name", "lower", "plain", "core"))


class NameIndex:
    """Matches are ranked by their kind, and within a kind by popularity."""

    def __init__(
        self, names: pl.Series, popularity: NDArray[Any], ids: pl.Series | None = None
    ) -> None:
        """`ids` are what the names stand for, and are matched after them."""
        table = _forms(names).with_columns(id=names if ids is None else ids).with_row_index("code")
        table = table.with_columns(lower_id=_ID.str.to_lowercase())
        self._table = table.sort(pl.Series(popularity), descending=True, maintain_order=True)

    def named(self, text: str) -> list[int]:
        """Returns the codes with this whole name, by the strictest kind of match that finds any."""
        conditions = _whole_matches(text, _forms_of(text))
        found = (self._table.filter(condition)["code"].to_list() for condition in conditions)
        return next(filter(None, found), [])

    def search(self, text: str, n: int | None = None, *, typos: bool = True) -> list[int]:
        """Returns whole names, then the id, parts of names, parts of ids, and misspelt names."""
        if not (text := text.strip()):
            return []
        given = _forms_of(text)
        words = given["core"][:_MOST_LETTERS].split()[:_MOST_WORDS]
        found = self._as_typed(text, given, words)
        if typos and words and (n is None or len(found) < n):
            found = list(dict.fromkeys(found + self._misspelt(words)))
            if not found and not text.isdigit():
                places = nearest_names(
                    given["plain"], self._table["plain"].to_list(), _MOST_GUESSES
                )
                found = self._table["code"].gather(places).to_list()
        return found[:n]

    def _as_typed(self, text: str, given: dict[str, str], words: list[str]) -> list[int]:
        start = given["lower"][:_MOST_LETTERS]
        has_it, in_id = (pl.col(c).str.contains(start, literal=True) for c in ("lower", "lower_id"))
        exact = [*_whole_matches(text, given), _ID.eq(text)]
        partial = _partial_matches(words) if words else [has_it]
        if given["lower"] != given["plain"]:  # those with its very punctuation come first
            partial = [*(one & has_it for one in partial), *partial]
        by_id = [] if text.isdigit() else [in_id]  # a number is part of many ids by chance
        return self._ranked(exact + partial + by_id, pl.any_horizontal(*exact, partial[-1], *by_id))

    def _ranked(self, conditions: list[pl.Expr], meets_any: pl.Expr) -> list[int]:
        """By the first condition that each meets. `meets_any` is a quicker test of them all."""
        kind = pl.coalesce(pl.when(one).then(place) for place, one in enumerate(conditions))
        return self._table.filter(meets_any).sort(kind, maintain_order=True)["code"].to_list()

    def _misspelt(self, words: list[str]) -> list[int]:
        patterns = [_either(word, self._corrections(word)) for word in words]
        *conditions, _ = _partial_matches(patterns)
        return [] if patterns == words else self._ranked(conditions, conditions[-1])

    def _corrections(self, word: str) -> list[str]:
        """The names' words within a typo or two, where a swap of neighbouring letters is one."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(word) < _ONE_TYPO or not word.isalpha():
            return []
        near = process.extract(
            word,
            self._word_counts.keys(),
            scorer=OSA.distance,
            score_cutoff=1 + (len(word) >= _TWO_TYPOS),
            limit=_MOST_CORRECTIONS,
        )
        least = _COMMONER * self._table["plain"].str.contains(f"(?:^| ){word}").sum()
        near = [match for match in near if self._word_counts[match[0]] > least]
        return [other for other, distance, _ in near if distance == near[0][1]]

    @cached_property
    def _word_counts(self) -> dict[str, int]:
        words = self._table.select(_PLAIN.str.split(" ").explode()).drop_nulls()
        return dict(words.group_by("plain", maintain_order=True).len().iter_rows())


def nearest_names(name: str, names: list[str], n: int) -> list[int]:
    """Returns the positions of the names of which `name` may be a misspelling."""
    from rapidfuzz import fuzz, process

    matches = process.extract(
        name, names, scorer=fuzz.ratio, processor=str.casefold, limit=n, score_cutoff=_MIN_RATIO
    )
    return [position for _, _, position in matches]


def _either(start: str, words: list[str]) -> str:
    """A pattern for the start of a word, or else the whole of one of the others."""
    return rf"(?:{start}|(?:{'|'.join(words)})\b)" if words else start


def _whole_matches(text: str, given: dict[str, str]) -> list[pl.Expr]:
    """The strictest first. `given` has the text's forms."""
    conditions = [_NAME.eq(text), _LOWER.eq(given["lower"])]
    if not given["plain"]:
        return conditions
    loose = [_PLAIN.eq(given["plain"])]
    if given["plain"].endswith(given["core"]):  # or else its own brackets must match
        loose.append(pl.col("joined").eq(given["joined"]))
    if year := re.search(_TRAILING_YEAR, text):
        loose = [one & _NAME.str.contains(year[0].rstrip(), literal=True) for one in loose]
    return conditions + loose


def _partial_matches(words: list[str]) -> list[pl.Expr]:
    """Names that are these patterns, begin with them, have words that do, or have them anywhere."""
    phrase = " ".join(words)
    return [
        _CORE.str.contains(f"^{phrase}$"),
        _CORE.str.contains(f"^{phrase}") | _PLAIN.str.contains(f"^{phrase}"),
        pl.all_horizontal(_PLAIN.str.contains(f"(?:^| ){word}") for word in words),
        pl.all_horizontal(_PLAIN.str.contains(word) for word in words),
    ]


def _forms_of(text: str) -> dict[str, str]:
    return _forms(pl.Series([text.strip()])).row(0, named=True)


def _forms(names: pl.Series) -> pl.DataFrame:
    """Each `name` in ever looser forms.

    `core` lacks what people leave out: "the", and whatever follows in brackets. `joined` lacks the
    spaces too, so that "rem" is "R.E.M.", except after a digit, as "1.5" is not "15".
    """
    core = _plain(_NAME.str.replace(_TRAILING_BRACKETS, "$1")).str.strip_prefix("the ")
    table = names.to_frame("name").with_columns(
        lower=_NAME.str.to_lowercase(), plain=_plain(_NAME), core=core
    )
    return table.with_columns(joined=_CORE.str.replace_all(r"(\D) ", "$1"))


def _plain(names: pl.Expr) -> pl.Expr:
    """In lower case, with the article first, and without accents, punctuation or a year."""
    return (
        names.str.replace(_TRAILING_YEAR, "")
        .str.strip_chars_end()
        .str.replace(_TRAILING_ARTICLE, "$2 $1")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"[\u0300-\u036f'’]", "")
        .str.replace_all(r"[\W_]+", " ")
        .str.strip_chars()
    )
