"""The one way in which items are filtered and ranked, and answers laid out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taglore import _checks
from taglore.answers.batches import Argument, list_or_lists, one_or_many, zipped
from taglore.answers.catalog import Catalog, Mask

Scores = NDArray[np.float32]
Positions = NDArray[np.intp]
Left = int | Positions | None  # items to leave out

_REASON = pl.Struct({"kind": pl.String, "id": pl.String, "label": pl.String})


class Reason(NamedTuple):
    kind: str
    id: str | None
    label: str


@dataclass(frozen=True)
class Ranked:
    """The answer to one query."""

    items: Positions
    scores: Scores
    because: list[list[Reason]]
    basis: str  # "model", or the fallback that stood in for it

    def explained(self, because: list[list[Reason]]) -> "Ranked":
        return replace(self, because=because)


class Ranking:
    """One call's `n`, filters and `on_unknown`. A filter that a batch shares is worked out once."""

    def __init__(
        self,
        catalog: Catalog,
        rankable: Mask,
        *,
        n: Any,
        among: Any,
        exclude: Any,
        tagged: Any,
        on_unknown: str,
    ) -> None:
        self.strict = is_strict(on_unknown)
        self._rankable, self._popularity = rankable, catalog.popularity
        self._arguments = {
            "n": one_or_many(n),
            "among": list_or_lists(among),
            "exclude": list_or_lists(exclude),
            "tagged": list_or_lists(tagged),
        }
        self._masks: dict[str, Callable[[Any], Mask]] = {
            "among": catalog.among,
            "exclude": lambda items: ~catalog.among(items),
            "tagged": lambda tags: catalog.tagged(tags, required=self.strict),
        }
        self._latest: dict[str, tuple[Any, Mask]] = {}

    def queries(self, **subjects: Argument) -> list[dict[str, Any]]:
        return zipped(**subjects, **self._arguments)

    def best(
        self, query: dict[str, Any], scores: Scores, basis: str, without: Left = None
    ) -> Ranked:
        count, eligible = _checks.whole_number("n", query["n"], least=1), self.eligible(query)
        if without is not None:
            eligible[without] = False
        best = top_n(scores, count, eligible, self._popularity)
        return Ranked(best, scores[best], [[] for _ in best], basis)

    def popular(self, query: dict[str, Any], without: Left = None) -> Ranked:
        return self.best(query, self._popularity, "popular", without)

    def eligible(self, query: dict[str, Any]) -> Mask:
        eligible = self._rankable.copy()
        for name, to_mask in self._masks.items():
            if (names := query[name]) is not None:
                if name not in self._latest or self._latest[name][0] is not names:
                    self._latest[name] = names, to_mask(names)
                eligible &= self._latest[name][1]
        return eligible


def is_strict(on_unknown: str) -> bool:
    _checks.one_of("on_unknown", on_unknown, ("raise", "fallback"))
    return on_unknown == "raise"


def top_n(scores: Scores, n: int, eligible: Mask, tiebreak: Scores) -> Positions:
    """The min(n, eligible) best, best first. Ties go to the higher `tiebreak`, then the earlier."""
    candidates = np.flatnonzero(eligible)
    if 0 < n < len(candidates):
        values = scores[candidates]
        candidates = candidates[values >= np.partition(values, -n)[-n]]
    return candidates[np.lexsort((-tiebreak[candidates], -scores[candidates]))[:n]]


def item_frame(
    catalog: Catalog, answers: Sequence[Ranked], **asked: Sequence[str | None]
) -> pl.DataFrame:
    """A row for each ranked item. `asked` adds columns that have one value a query."""
    lengths = [len(answer.items) for answer in answers]
    query = np.repeat(np.arange(len(answers)), lengths)
    items = np.concatenate([np.empty(0, np.intp), *(answer.items for answer in answers)])
    scores = np.concatenate([np.empty(0), *(answer.scores for answer in answers)])

    def by_query(values: Sequence[str | None]) -> pl.Series:
        return pl.Series([values[number] for number in query.tolist()], dtype=pl.String)

    return pl.DataFrame(
        {
            "query": query,
            "rank": np.arange(len(query)) - np.searchsorted(query, query) + 1,
            **{name: by_query(values) for name, values in asked.items()},
            "item": catalog.data.items.names.gather(items),
            "title": catalog.data.titles.gather(items),
            "score": scores,
            "because": _reasons_column([row for answer in answers for row in answer.because]),
            "basis": by_query([answer.basis for answer in answers]),
        }
    )


def numbered(rows: pl.DataFrame, bases: Sequence[str]) -> pl.DataFrame:
    """Adds `rank` and `basis` to rows in order of `query`, their first column.

    The basis "none" gets a row of nulls.
    """
    by_query = pl.Series("basis", bases, pl.String)
    if len(empty := (by_query == "none").arg_true().cast(pl.Int64)):
        rows = pl.concat([rows, empty.to_frame("query")], how="diagonal")
        rows = rows.sort("query", maintain_order=True)
    query = rows["query"].to_numpy()
    rank = pl.Series("rank", np.arange(len(query)) - np.searchsorted(query, query) + 1)
    return pl.DataFrame([rows["query"], rank, *rows.get_columns()[1:], by_query.gather(query)])


def _reasons_column(rows: list[list[Reason]]) -> pl.Series:
    # As a frame's rows, which Polars takes three times as fast as a column's values.
    cells = [([{"kind": k, "id": i, "label": label} for k, i, label in row],) for row in rows]
    return pl.DataFrame(cells, {"because": pl.List(_REASON)}, orient="row").to_series()
