"""Converting pandas, Arrow and dict tables to Polars frames."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from taglore.errors import DataError


def as_frame(table: Any, name: str) -> pl.DataFrame:
    try:
        return _as_frame(table, name)
    except UnicodeEncodeError as error:
        raise DataError(
            f"{name} has text that is not valid Unicode: {error.object!r:.60}."
        ) from None


def _as_frame(table: Any, name: str) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    pandas = sys.modules.get("pandas")  # a pandas frame implies that pandas is imported
    if pandas is not None and isinstance(table, pandas.DataFrame):
        if any(table.index.names) and not set(table.index.names) & set(table.columns):
            table = table.reset_index()
        if table.columns.has_duplicates:
            raise DataError(f"{name} has two columns with the same name.")
        return pl.DataFrame([_from_pandas(table[column]) for column in table.columns])
    if isinstance(table, Mapping) or hasattr(table, "__arrow_c_stream__"):
        if isinstance(table, Mapping):
            table = {key: _word_counts(column) or column for key, column in table.items()}
        try:
            return pl.DataFrame(table, strict=False)
        except UnicodeEncodeError:
            raise
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise DataError(f"{name} is not a table: {str(error).splitlines()[0]}") from error
    raise DataError(
        f"{name} must be a Polars, pandas or Arrow table, not {type(table).__name__}; "
        "taglore.read opens files."
    )


def _word_counts(column: Any) -> list[list[dict[str, Any]] | None] | None:
    """Converts word-count dicts to lists of pairs. Polars would keep only the first one's keys."""
    if not isinstance(column, list | tuple) or not any(isinstance(v, dict) for v in column[:100]):
        return None
    return [
        [{"word": str(word), "count": count} for word, count in counts.items()]
        if isinstance(counts, dict)
        else None
        for counts in column
    ]


def _from_pandas(column: Any) -> pl.Series:
    name = str(column.name)
    if column.dtype == object and (pairs := _word_counts(column.tolist())):
        return pl.Series(name, pairs)
    try:
        return pl.Series(name, pl.from_pandas(column.rename(name)))
    except (ImportError, TypeError, ValueError, OverflowError):  # no PyArrow, or mixed objects
        values = column.astype(object).where(column.notna(), None).tolist()
        if any(isinstance(value, list) for value in values):
            return pl.Series(name, values, pl.List(pl.String), strict=False)
        return pl.Series(name, [None if v is None else str(v) for v in values], pl.String)


def key(name: object) -> str:
    """Normalises a column name, so that case, spaces and punctuation do not matter."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()
