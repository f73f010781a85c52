"""Working on a column's distinct values, of which there are far fewer than rows."""

from collections.abc import Callable

import polars as pl


class AmbiguousValueError(Exception):
    """A value that can be read in two ways, with nothing in its column to choose between them."""

    def __init__(self, value: str, doubt: str) -> None:
        self.value, self.doubt = value, doubt


def by_distinct(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(column)`, for one that sees each value once, as text."""
    values = column.unique().drop_nulls()
    converted = convert(values.cast(pl.String))
    return column.replace_strict(values, converted, default=None, return_dtype=converted.dtype)


def plain(text: pl.Series) -> pl.Series:
    """With ordinary digits and spaces in place of full-width and no-break ones."""
    return text.str.normalize("NFKC").str.strip_chars()
