"""Converting each column to its type, and dropping the rows that cannot be used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from taglore.data.parsing import AmbiguousValueError, as_numbers, as_times, map_distinct
from taglore.data.report import ReadLog
from taglore.data.tokenizer import as_words
from taglore.errors import DataError

REQUIRED = {"taggings": ("item", "tag"), "interactions": ("user", "item"), "items": ("item",)}
OPTIONAL = {
    "taggings": ("user", "time", "count"),
    "interactions": ("count", "rating", "time"),
    "items": ("title", "text", "url"),
}
ATTRIBUTES = "attributes"  # a part with the items' other columns, as a struct of this name
LINE = "__line"  # a reader's column of line numbers, for the report
NAMES = pl.Categorical(pl.Categories("taglore"))  # the type of ids and tags until they are encoded

SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"),
    *("#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!"),
)

_EXACT_IN_FLOAT: dict[pl.DataType, int] = {pl.Float32(): 2**24, pl.Float64(): 2**53}
_WHOLE_WITH_DECIMALS = r"^(0|-?[1-9]\d*)[.,]00?$"
_FRACTION = r"^-?\d+[.,]\d*[1-9]\d*$"
_ROUNDED = r"^[1-9](?:[.,]\d+)?[eE]\+\d\d$"


@dataclass(frozen=True)
class Dialect:
    """How a source writes its values."""

    unit: str = "row"  # what `LINE` counts
    is_hand_edited: bool = False  # whether values may have been typed, or saved by a spreadsheet
    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """Rows for one of the three tables, from one source."""

    table: str
    frame: pl.DataFrame
    source: str
    dialect: Dialect = Dialect()
    has_authors: bool = False  # whether items' rows keep the `user` who wrote them

    @property
    def columns(self) -> tuple[str, ...]:
        author = ("user",) if self.has_authors and self.table == "items" else ()
        return REQUIRED[self.table] + OPTIONAL[self.table] + author


def clean(part: Part, report: ReadLog) -> pl.DataFrame:
    """Returns the part's usable rows, with only the columns of its table."""
    rows = _Rows(part, report)
    named = [name for name in rows.columns if name in ("item", "user", "tag")]
    written = [name for name in named if rows.frame.schema[name] == pl.String]
    rows.frame = rows.frame.cast(dict.fromkeys(written, NAMES))  # one call casts them in parallel
    for name in rows.columns:
        if name in named:
            _clean_names(rows, name)
        elif name == "text" and rows.frame.schema[name].is_nested():
            rows.put(_as_words(rows.frame[name], part))
        elif name in OPTIONAL["items"]:
            rows.put(_as_text(rows.frame[name], part))
    for name in REQUIRED[part.table]:
        rows.drop(rows.frame[name].is_null(), f"skipped for having no {name}")
    for name in ("count", "rating"):
        if name in rows.columns:
            parse = partial(as_numbers, decimal=part.dialect.decimal, are_small=name == "rating")
            rows.drop(rows.convert(name, parse), f"skipped for a {name} that is not a number")
    if "count" in rows.columns:
        rows.drop(rows.frame["count"] <= 0, "skipped for a count of 0 or less")
    if "time" in rows.columns:
        unreadable = rows.convert("time", partial(as_times, day_first=part.dialect.day_first))
        rows.note(unreadable, "kept without a time, which is in no known spelling or out of range")
    return rows.frame.select(rows.columns)


class _Rows:
    """A frame that reports what is dropped from it."""

    def __init__(self, part: Part, report: ReadLog) -> None:
        frame, required = part.frame, REQUIRED[part.table]
        if missing := [name for name in required if name not in frame.columns]:
            raise DataError(
                f"{part.source} needs a column named {missing[0]!r}, and has "
                f"{', '.join(map(repr, frame.columns)) or 'none'}. Rename it, or use taglore.read."
            )
        self.columns = [name for name in part.columns if name in frame.columns]
        if LINE not in frame.columns:
            frame = frame.with_row_index(LINE)
        self.frame = frame.select(*self.columns, LINE)
        if "tag" in self.columns and isinstance(frame.schema["tag"], pl.List | pl.Array):
            self.frame = self.frame.explode("tag", empty_as_null=True)
        self.part, self.report = part, report

    def put(self, column: pl.Series) -> None:
        self.frame = self.frame.with_columns(column)

    def convert(self, name: str, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """Parses a column in place, and returns a mask of the values that could not be parsed."""
        given, source = self.frame[name], self.part.source
        if given.dtype.is_nested() or given.dtype in (pl.Object, pl.Binary):
            raise DataError(f"{source}: column {name!r} holds {given.dtype}, not a {name}.")
        try:
            parsed = parse(given).rename(name)
        except AmbiguousValueError as error:
            line = self.frame[LINE].filter(given.cast(pl.String) == error.value)[0]
            where = f"{source}, {self.part.dialect.unit} {line}"
            raise DataError(f"{where}: the {name} {error.value!r} {error.problem}.") from None
        self.put(parsed)
        is_lost = parsed.is_null() & given.is_not_null()
        return is_lost & is_given(given) if is_lost.any() else is_lost

    def note(self, mask: pl.Series, reason: str) -> None:
        if mask.any():
            lines = self.frame[LINE].filter(mask).unique(maintain_order=True)
            self.report.skip(self.part.source, reason, lines, self.part.dialect.unit)

    def drop(self, mask: pl.Series, reason: str) -> None:
        self.note(mask, reason)
        if mask.any():
            self.frame = self.frame.filter(~mask.fill_null(False))


def attribute_rows(part: Part) -> pl.DataFrame:
    """The `item` and the attributes, the latest row last. Other parts report what is wrong."""
    is_timed = {"user", "time"} <= set(part.frame.columns)
    rows = _Rows(replace(part, table="items", frame=part.frame.select("item")), ReadLog())
    rows.frame = rows.frame.with_columns(part.frame[ATTRIBUTES])
    if is_timed:
        rows.put(as_times(part.frame["time"], part.dialect.day_first))
    _clean_names(rows, "item")
    frame = rows.frame.sort("time", maintain_order=True) if is_timed else rows.frame
    return (
        frame.select(pl.col("item").cast(pl.String), ATTRIBUTES)
        .drop_nulls("item")
        .unnest(ATTRIBUTES)
    )


def is_given(column: pl.Series) -> pl.Series:
    """Returns a mask of the values that are neither null, blank nor NaN."""
    if column.dtype == pl.String:
        return column.str.contains(r"\S").fill_null(False)
    if column.dtype == pl.List:
        return (column.list.len() > 0).fill_null(False)
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()


def _clean_names(rows: _Rows, name: str) -> None:
    column, part = rows.frame[name], rows.part
    if column.dtype.is_integer():  # casting every row to text would take four times the memory
        rows.put(map_distinct(column, lambda names: names.cast(NAMES)))
        return
    if column.dtype != NAMES:
        column = _as_text(column, part).cast(NAMES)
    distinct = column.unique().drop_nulls()
    given = distinct.cast(pl.String)
    names = _as_text(given, part)
    are_ids = part.dialect.is_hand_edited and name != "tag"
    if are_ids and not names.str.contains(_FRACTION).any():
        names = _without_decimals(names, rows)
    if not names.equals(given):
        column = column.to_physical().replace_strict(
            distinct.to_physical(), names.cast(NAMES), default=None, return_dtype=NAMES
        )
    rows.put(column)
    if are_ids and len(rounded := names.filter(names.str.contains(_ROUNDED))):
        reason = f"skipped for an id that a spreadsheet has rounded, as in {rounded.sort()[0]}"
        rows.drop(column.is_in(rounded.cast(NAMES).implode()), reason)


def _without_decimals(ids: pl.Series, rows: _Rows) -> pl.Series:
    if len(changed := ids.filter(ids.str.contains(_WHOLE_WITH_DECIMALS))):
        example = changed.sort()[0]
        note = f"{rows.part.source}: {ids.name} ids such as {example} were read as whole numbers"
        rows.report.note(note)
    return ids.str.replace(_WHOLE_WITH_DECIMALS, "${1}")


def _as_text(column: pl.Series, part: Part) -> pl.Series:
    """Converts a column to text, with null for a blank value."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise DataError(f"{part.source}: column {column.name!r} holds {column.dtype}, not text.")
    if column.dtype.is_float():
        # pandas turns a column of integers into floats as soon as one is missing.
        column = column.fill_nan(None)
        if (column.abs() >= _EXACT_IN_FLOAT.get(column.dtype, 2**11)).any():
            raise DataError(
                f"{part.source}: column {column.name!r} holds floats too large to be exact ids. "
                "Load it as text."
            )
        return column.cast(pl.String).str.strip_suffix(".0")
    text = column.cast(pl.String)
    if column.dtype.is_decimal():
        text = text.str.replace(r"\.0+$", "")
    if part.dialect.is_hand_edited:
        text = text.str.strip_chars().str.strip_chars_end("\0")
        text = text.set(text.is_in(SPREADSHEET_ERRORS).fill_null(False), None)
    blank = ~is_given(text) & text.is_not_null()
    return text.set(blank, None) if blank.any() else text


def _as_words(column: pl.Series, part: Part) -> pl.Series:
    """Converts a column of word lists or word counts to word lists."""
    if column.dtype == pl.List(pl.String):
        return column
    try:
        lists = [None if text is None else as_words(text) for text in column.to_list()]
    except ValueError as error:
        raise DataError(f"{part.source}: column 'text' {error}.") from None
    return pl.Series("text", lists, pl.List(pl.String))
