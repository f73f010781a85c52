"""Ranked answers as frames, and frames as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from taglore.data.catalog import Catalog
from taglore.ranking.rank import Ranked
from taglore.ranking.scorer import NONE, Reasons

_REASON = pl.Struct({"kind": pl.String, "id": pl.String, "label": pl.String})
_FORMULA = r"^[\s\p{Cc}]*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def item_frame(
    catalog: Catalog, ranked: Sequence[Ranked], **asked: Sequence[str | None]
) -> pl.DataFrame:
    """A row for each ranked item. `asked` adds columns that have one value a query."""
    lengths = [len(one.answers) for one in ranked]
    query = np.repeat(np.arange(len(ranked)), lengths)
    items = np.concatenate([NONE, *(one.answers for one in ranked)])
    scores = np.concatenate([np.empty(0), *(one.scores for one in ranked)])
    firsts = np.array([one.offset + 1 for one in ranked], np.int64)

    def by_query(values: Sequence[str | None]) -> pl.Series:
        return pl.Series([values[number] for number in query.tolist()], dtype=pl.String)

    return pl.DataFrame(
        {
            "query": query,
            "rank": np.arange(len(query)) - np.searchsorted(query, query) + firsts[query],
            **{name: by_query(values) for name, values in asked.items()},
            "item": catalog.data.items.names.gather(items),
            "title": catalog.data.titles.gather(items),
            "score": scores,
            "because": reasons_column([row for one in ranked for row in one.reasons]),
            "basis": pl.Series([basis for one in ranked for basis in one.bases], dtype=pl.String),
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


def reasons_column(rows: Reasons) -> pl.Series:
    # As a frame's rows, which Polars takes three times as fast as a column's values.
    cells = [([{"kind": k, "id": i, "label": label} for k, i, label in row],) for row in rows]
    return pl.DataFrame(cells, {"because": pl.List(_REASON)}, orient="row").to_series()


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
