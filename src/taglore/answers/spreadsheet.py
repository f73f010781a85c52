"""Answers as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Iterator

import polars as pl

_FORMULA = r"^[\s\p{Cc}]*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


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
