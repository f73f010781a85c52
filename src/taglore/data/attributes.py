"""The items' other columns, such as a price or a brand: giving them types, and merging them.

A table of attributes has a row for each `item`, which is a name and not a code. No model reads it.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import polars as pl

from taglore.data.cleaning import Dialect
from taglore.data.frames import key
from taglore.data.parsing import AmbiguousValueError, as_numbers, as_times
from taglore.errors import DataError

RESERVED = ("item", "title", "text", "url")

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_PLACEHOLDERS = ["n/a", "#n/a", "na", "nan", "null", "none", "-", "–", "\\n"]
_CURRENCY = r"^\p{Sc}\s*|\s*\p{Sc}$"
_CODE = r"^0\d|^\+?\d{16,}$"  # which would not survive as a number
_DATE = r"\d[-/. ]+\w+[-/., ]+\d|^\p{L}+\.? \d+, \d"


def can_hold(dtype: pl.DataType) -> bool:
    plain = pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Datetime, pl.Null
    return dtype.is_numeric() or dtype in plain


def typed(table: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """With each column as true or false, numbers, dates or text."""
    return table.with_columns(_typed(one, dialect) for one in table.drop("item").iter_columns())


def kind_of(column: pl.Series) -> str:
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return "numbers" if column.dtype.is_numeric() else "dates"
    return "true or false" if column.dtype == pl.Boolean else "text"


def described(column: pl.Series) -> str:
    """For a message. Of text it shows a value that is no number, which may be why it is text."""
    values = column.drop_nulls()
    if column.dtype == pl.String:
        values = pl.concat([values.filter(values.cast(pl.Float64, strict=False).is_null()), values])
    example = f", such as {str(values[0])[:30]!r}" if len(values) else ""
    return f"{column.name!r} holds {kind_of(column)}{example}"


def converted(text: str, dtype: pl.DataType) -> Any:
    """One value as a column of this type would hold it, or None if it cannot."""
    if dtype == pl.Boolean:
        return (_BOOLEANS | {"1": True, "0": False}).get(text.lower())
    with suppress(ValueError, OverflowError):
        if dtype.is_temporal():
            time = datetime.fromisoformat(text)
            return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
        if dtype.is_numeric():
            number = float(_BOOLEANS.get(text.lower(), text))
            if number.is_integer() and abs(number) < 2**62:
                return int(text) if text.isdecimal() else int(number)
            return number if math.isfinite(number) else None
        return text
    return None


def joined(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """From several sources, before their types are known. The last value of each column stands."""
    names: dict[str, str] = {}
    alike = [t.rename(lambda name: names.setdefault(key(name) or name, name)) for t in tables]
    for name in names.values():
        if len({table.schema[name] for table in alike if name in table}) > 1:
            alike = [t.cast({name: pl.String}) if name in t else t for t in alike]
    rows = pl.concat(alike, how="diagonal")
    return rows.group_by("item", maintain_order=True).agg(pl.all().drop_nulls().last())


def updated(old: pl.DataFrame, new: pl.DataFrame, as_written: pl.DataFrame) -> pl.DataFrame:
    """`new` replaces the values of its items and columns, and its blanks clear them."""
    names = {key(name) or name: name for name in old.columns}
    for column in new.drop("item").iter_columns():
        name = names.get(key(column.name) or column.name, column.name)
        before = old.get_column(name, default=pl.repeat(None, len(old), eager=True)).rename(name)
        after = as_written[column.name].cast(pl.String) if before.dtype == pl.String else column
        dtype = _common_type(before, after)
        values = pl.DataFrame([new["item"], after.cast(dtype).rename(name)])
        old = old.with_columns(before.cast(dtype))
        old = old.update(values, "item", "full", include_nulls=True, maintain_order="left_right")
    return old


def with_values(table: pl.DataFrame, name: str, values: Mapping[str, Any]) -> pl.DataFrame:
    """With some items' `converted` values in one column."""
    column = pl.Series(name, list(values.values()), strict=False)
    if table.schema[name] == pl.Date and column.dtype == pl.Datetime:
        column = column.dt.date()
    new = pl.DataFrame([pl.Series("item", list(values), pl.String), column])
    return updated(table, typed(new, Dialect()) if table.schema[name] == pl.Null else new, new)


def _common_type(old: pl.Series, new: pl.Series) -> pl.DataType:
    if not old.count() or not new.count():
        return new.dtype if new.count() else old.dtype
    if kind_of(old) == kind_of(new):
        return pl.concat(
            [old[:0].to_frame("_"), new[:0].to_frame("_")], how="vertical_relaxed"
        ).dtypes[0]
    flags, numbers = (old, new) if old.dtype == pl.Boolean else (new, old)
    if flags.dtype == pl.Boolean and numbers.dtype.is_numeric() and set(numbers) <= {0, 1, None}:
        return old.dtype
    raise DataError(f"In the new data {described(new)}, but the model's holds {kind_of(old)}.")


def _typed(column: pl.Series, dialect: Dialect) -> pl.Series:
    if column.dtype in (pl.Date, pl.Boolean, pl.Null):
        return column
    if column.dtype == pl.Datetime:
        return as_times(column, None)
    if column.dtype.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.count() == column.count() else column.cast(pl.String)
    if column.dtype.is_numeric():  # through text, or else a 32-bit 19.99 is not 19.99
        return column.cast(pl.String).cast(pl.Float64).fill_nan(None)
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    given = text.set(text.str.to_lowercase().is_in(_PLACEHOLDERS).fill_null(False), None)
    for parse in (_as_booleans, _as_numbers, _as_dates) if given.count() else ():
        with suppress(AmbiguousValueError):
            if (values := parse(given, dialect)).count() == given.count():
                return values.rename(column.name)
    return text if text.count() else pl.repeat(None, len(text), eager=True).rename(column.name)


def _as_booleans(text: pl.Series, dialect: Dialect) -> pl.Series:
    return text.str.to_lowercase().replace_strict(_BOOLEANS, default=None)


def _as_numbers(text: pl.Series, dialect: Dialect) -> pl.Series:
    if text.str.contains(_CODE).any():
        return text.clear()
    numbers = as_numbers(text.str.replace_all(_CURRENCY, ""), dialect.decimal)
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(numbers).all() else numbers


def _as_dates(text: pl.Series, dialect: Dialect) -> pl.Series:
    if not text.str.contains(_DATE).all():
        return text.clear()
    times = as_times(text, dialect.day_first)
    return times.dt.date() if (times.dt.truncate("1d") == times).all() else times
