"""Looking items up by title, and tags and users by name, as people type them."""

import re
from functools import cached_property
from typing import Any

import polars as pl
from numpy.typing import NDArray

_TRAILING_YEAR = r"\s*\(\d{4}\)\s*$"
_TRAILING_BRACKETS = r"(\S)(?:\s+\([^()]*\))+\s*$"  # a year, a series or an original title
_TRAILING_ARTICLE = r"(?i)^(.*), (the|an?)$"  # as in "Matrix, The"
_MIN_RATIO = 65  # RapidFuzz's similarity, in percent
_ONE_TYPO, _TWO_TYPOS = 4, 8  # the shortest words that may have as many
_COMMONER = 10  # times: a word that some names have may still be a typo of so common a one
_MOST_CORRECTIONS, _MOST_WORDS_CORRECTED = 20, 12

_ID, _NAME, _LOWER, _PLAIN, _CORE = map(pl.col, ("id", "name", "lower", "plain", "core"))


class NameIndex:
    """Matches are ranked by their kind, and within a kind by popularity."""

    def __init__(
        self, names: pl.Series, popularity: NDArray[Any], ids: pl.Series | None = None
    ) -> None:
        """`ids` are what the names stand for, and are matched after them."""
        table = pl.DataFrame({"name": names, "id": names if ids is None else ids})
        self._table = (
            table.with_row_index("code")
            .sort(pl.Series(popularity), descending=True, maintain_order=True)
            .with_columns(lower=_NAME.str.to_lowercase(), plain=_plain(_NAME), core=_core(_NAME))
            .with_columns(joined=_joined(_CORE))
        )

    def named(self, text: str) -> list[int]:
        """Returns the codes with this whole name, by the strictest kind of match that finds any."""
        found = (self._codes([condition]) for condition in _whole_matches(text))
        return next(filter(None, found), [])

    def search(self, text: str, n: int | None = None) -> list[int]:
        """Returns whole names, then the id, parts of names, parts of ids, and misspelt names."""
        if not (text := text.strip()):
            return []
        plain, core = _forms(text)
        conditions, lower = [*_whole_matches(text), _ID.eq(text)], text.lower()
        partial = _partial_matches(core.split()) if core else []
        if lower != plain:  # those with its very punctuation come first, as for "c#"
            has_it = _LOWER.str.contains(lower, literal=True)
            partial = [*(one & has_it for one in partial), has_it, *partial]
        conditions += partial
        if not text.isdigit():  # a number is part of many ids by chance
            conditions.append(_ID.str.to_lowercase().str.contains(lower, literal=True))
        found = self._codes(conditions)
        if core and (n is None or len(found) < n):
            found = list(dict.fromkeys(found + self._misspelt(core.split())))
        if plain and not found and not text.isdigit():
            places = nearest_names(plain, self._table["plain"].to_list(), 10)
            found = self._table["code"].gather(places).to_list()
        return found[:n]

    def _codes(self, conditions: list[pl.Expr]) -> list[int]:
        kind = pl.coalesce(pl.when(one).then(place) for place, one in enumerate(conditions))
        found = self._table.select("code", kind=kind).drop_nulls()
        return found.sort("kind", maintain_order=True)["code"].to_list()

    def _misspelt(self, words: list[str]) -> list[int]:
        if len(words) > _MOST_WORDS_CORRECTED:
            return []
        patterns = [
            rf"(?:{word}|(?:{'|'.join(others)})\b)" if (others := self._corrections(word)) else word
            for word in words
        ]
        return [] if patterns == words else self._codes(_partial_matches(patterns)[:-1])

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
        least = _COMMONER * self._table["plain"].str.contains(rf"\b{word}").sum()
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


def _whole_matches(text: str) -> list[pl.Expr]:
    """The strictest first."""
    given, (plain, core) = pl.lit(text.strip()), _forms(text)
    conditions = [_NAME.eq(text), _LOWER.eq(given.str.to_lowercase())]
    if plain:
        year = re.search(_TRAILING_YEAR, text)
        has_year = _NAME.str.contains(year[0].strip() if year else "", literal=True)
        conditions.append(_PLAIN.eq(plain) & has_year)
        if plain.endswith(core):  # or else the text has brackets of its own
            conditions.append((pl.col("joined") == _joined(pl.lit(core))) & has_year)
    return conditions


def _partial_matches(words: list[str]) -> list[pl.Expr]:
    """Names that are these patterns, begin with them, have words that do, or have them anywhere."""
    phrase = " ".join(words)
    return [
        _CORE.str.contains(f"^{phrase}$"),
        _CORE.str.contains(f"^{phrase}") | _PLAIN.str.contains(f"^{phrase}"),
        pl.all_horizontal(_PLAIN.str.contains(rf"\b{word}") for word in words),
        pl.all_horizontal(_PLAIN.str.contains(word) for word in words),
    ]


def _forms(text: str) -> tuple[str, str]:
    given = pl.lit(text.strip())
    return pl.select(plain=_plain(given), core=_core(given)).row(0)


def _plain(names: pl.Expr) -> pl.Expr:
    """In lower case, with the article first, and without accents, punctuation or a year."""
    return (
        names.str.replace(_TRAILING_YEAR, "")
        .str.replace(_TRAILING_ARTICLE, "$2 $1")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"[\u0300-\u036f'’]", "")
        .str.replace_all(r"[\W_]+", " ")
        .str.strip_chars()
    )


def _core(names: pl.Expr) -> pl.Expr:
    """The same without what people leave out: "the", and whatever follows in brackets."""
    return _plain(names.str.replace(_TRAILING_BRACKETS, "$1")).str.strip_prefix("the ")


def _joined(names: pl.Expr) -> pl.Expr:
    """So that "rem" is "R.E.M.". Numbers stay apart, as "1.5" is not "15"."""
    return names.str.replace_all(r"(\D) ", "$1")
