"""Ranked answers as rows and frames, and frames as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from taglore.data.catalog import Catalog
from taglore.ranking.rank import Ranked
from taglore.ranking.scorer import Reason, Reasons

Rows = list[dict[str, Any]]

_BECAUSE = pl.List(pl.Struct({"kind": pl.String, "id": pl.String, "label": pl.String}))
_DTYPES = {  # other columns are text
    **dict.fromkeys(("query", "rank", "popularity_rank"), pl.Int64()),
    **dict.fromkeys(("score", "stability"), pl.Float64()),
    "because": _BECAUSE,
}
_FORMULA = r"^[\s\p{Cc}]*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def schema_of(columns: Iterable[str]) -> pl.Schema:
    return pl.Schema({name: _DTYPES.get(name, pl.String()) for name in columns})


def item_rows(catalog: Catalog, ranked: Sequence[Ranked], **asked: Sequence[str | None]) -> Rows:
    """A row for each ranked item. `asked` adds columns that have one value a query."""
    names, titles, rows = catalog.data.items.listed, catalog.data.titles, Rows()
    for query, one in enumerate(ranked):
        given = {name: values[query] for name, values in asked.items()}
        answers = zip(one.answers.tolist(), one.scores.tolist(), one.reasons, strict=True)
        rows += (
            {
                "query": query,
                "rank": rank,
                **given,
                "item": names[item],
                "title": titles[item],
                "score": score,
                "because": as_dicts(reasons),
                "basis": one.basis if score else "popular",
            }
            for rank, (item, score, reasons) in enumerate(answers, one.offset + 1)
        )
    return rows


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


def as_dicts(reasons: Iterable[Reason]) -> Rows:
    return [{"kind": kind, "id": name, "label": label} for kind, name, label in reasons]


def reasons_column(rows: Reasons) -> pl.Series:
    # As a frame's rows, which Polars takes three times as fast as a column's values.
    cells = [{"because": as_dicts(row)} for row in rows]
    return pl.DataFrame(cells, {"because": _BECAUSE}).to_series()


def csv_lines(parts: Iterable[pl.DataFrame]) -> Iterator[str]:
    for number, part in enumerate(parts):
        columns = [_as_cells(name, dtype).alias(name) for name, dtype in part.schema.items()]
        yield from part.select(columns).write_csv(include_header=not number).split("\n")[:-1]


def _as_cells(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if isinstance(dtype, pl.List):
        if isinstance(dtype.inner, pl.Struct):
            column = column.list.eval(pl.element().struct.field("label"))
        column = column.list.eval(pl.element().fill_null("")).list.join("|")
    if dtype not in (pl.String, pl.List):
        return column
    # An apostrophe keeps a spreadsheet from running a tag or a title as a formula.
    is_formula = column.str.contains(_FORMULA) & ~column.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + column).otherwise(column)
