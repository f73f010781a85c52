"""The questions `synonyms`, `broader` and `narrower`, whose answers are other tags."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, cast

import polars as pl

from taglore import _checks
from taglore.answers.question import (
    Answerer,
    Names,
    OnUnknown,
    is_strict,
    one_or_many,
    question,
    zipped,
)
from taglore.answers.results import reasons_column
from taglore.data.catalog import Catalog
from taglore.ranking.scorer import Reason


class Match(NamedTuple):
    """Two tags that may mean the same, or a tag and a broader one."""

    score: float
    tag: int
    other: int
    reasons: list[Reason]


class TagRelations(Protocol):
    """Each list has the likeliest first."""

    def synonyms(self, tag: int) -> list[Match]: ...

    def broader(self, tag: int) -> list[Match]: ...

    def narrower(self, tag: int) -> list[Match]: ...

    def merges(self) -> list[Match]: ...

    def parents(self) -> list[Match]: ...


def relations_of(self: Answerer) -> TagRelations:
    return cast("TagRelations", self._scorer("tidy"))


@question("query rank tag synonym score because")
def synonyms(
    self: Answerer, tag: Names, n: int = 10, *, on_unknown: OnUnknown = "raise"
) -> pl.DataFrame:
    """The tags that may mean the same: typos, plurals, spellings, abbreviations and synonyms.

    Returns:
        `query`, `rank`, `tag`, the `synonym`, a `score` from 0 to 1, and `because`. Below 0.5 the
        two are more likely different. Under "fallback" an unknown tag has no rows.
    """
    return _answer(self._catalog, "synonym", relations_of(self).synonyms, tag, n, on_unknown)


@question("query rank tag broader score because")
def broader(
    self: Answerer, tag: Names, n: int = 10, *, on_unknown: OnUnknown = "raise"
) -> pl.DataFrame:
    """The tags of which this one may be a kind or a part. Following them never leads in a circle.

    Returns:
        `query`, `rank`, `tag`, the `broader` one, a `score` from 0 to 1, and `because`. A parent
        by a path, as in `a/b`, or one that was accepted scores 1.
    """
    return _answer(self._catalog, "broader", relations_of(self).broader, tag, n, on_unknown)


@question("query rank tag narrower score because")
def narrower(
    self: Answerer, tag: Names, n: int = 10, *, on_unknown: OnUnknown = "raise"
) -> pl.DataFrame:
    """The tags for which `broader` gives this one, with the same scores."""
    return _answer(self._catalog, "narrower", relations_of(self).narrower, tag, n, on_unknown)


def _answer(
    catalog: Catalog,
    column: str,
    matches_of: Callable[[int], list[Match]],
    tag: Names,
    n: int,
    on_unknown: str,
) -> pl.DataFrame:
    strict, rows, reasons = is_strict(on_unknown), [], []
    names = catalog.data.tags.listed
    for query, asked in enumerate(zipped(tag=one_or_many(tag), n=one_or_many(n))):
        count = _checks.whole_number("n", asked["n"], least=1)
        for code in catalog.used_tags([asked["tag"]], required=strict)[0].tolist():
            for rank, match in enumerate(matches_of(code)[:count], start=1):
                other = match.other if match.tag == code else match.tag
                rows.append((query, rank, names[code], names[other], match.score))
                reasons.append(match.reasons)
    schema = {"query": int, "rank": int, "tag": str, column: str, "score": float}
    return pl.DataFrame(rows, schema, orient="row").with_columns(reasons_column(reasons))
