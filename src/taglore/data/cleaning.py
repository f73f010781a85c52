"""Giving each column its type, and leaving out the rows that cannot be used."""

from dataclasses import dataclass

import polars as pl

from taglore.data.report import ReadReport, Skipped
from taglore.data.tokenizer import as_words
from taglore.errors import DataError

REQUIRED = {"taggings": ("item", "tag"), "interactions": ("user", "item"), "items": ("item",)}
OPTIONAL = {
    "taggings": ("user", "time", "count"),
    "interactions": ("count", "rating", "time"),
    "items": ("title", "text", "url"),
}
LINE = "__line"  # a reader's column of line numbers, for the report
NAMES = pl.Categorical(pl.Categories("taglore"))  # the type of ids and tags until they are encoded

_SLICE_ROWS = 2**18
_EXACT_IN_FLOAT: dict[pl.DataType, int] = {pl.Float32(): 2**24, pl.Float64(): 2**53}
_DECIMAL_COMMA = r"^(-?\d+),(\d\d?)$"  # before three digits, it might separate thousands
# Years, a spreadsheet's day numbers, and dates without hyphens: none of them Unix times.
_CALENDAR_NUMBERS = ((1900, 2100), (25_000, 60_000), (1900_01_01, 2100_12_31))
_TIME_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)


@dataclass(frozen=True)
class Part:
    """Rows for one of the three tables, from one source."""

    table: str
    frame: pl.DataFrame
    source: str
    trim: bool = False  # whether spaces around a value are the format's, and not the value's


def clean(part: Part, report: ReadReport) -> pl.DataFrame:
    """The part's usable rows, with only the table's own columns."""
    rows = _Rows(part, report)
    for name in rows.columns:
        if name in ("item", "user", "tag"):
            rows.put(_as_names(rows.frame[name], part))
        elif name == "text" and rows.frame.schema[name].is_nested():
            rows.put(_as_words(rows.frame[name], part))
        elif name in OPTIONAL["items"]:
            rows.put(_as_text(rows.frame[name], part))
    for name in REQUIRED[part.table]:
        rows.drop(rows.frame[name].is_null(), f"skipped for having no {name}")
    for name in ("count", "rating"):
        if name in rows.columns:
            numbers = _as_number(rows.frame[name])
            unreadable = numbers.is_null() & is_given(rows.frame[name])
            rows.put(numbers)
            rows.drop(unreadable, f"skipped for a {name} that is not a number")
    if "count" in rows.columns:
        rows.drop(rows.frame["count"] <= 0, "skipped for a count of 0 or less")
    if "time" in rows.columns:
        times = _as_time(rows.frame["time"])
        unreadable = times.is_null() & is_given(rows.frame["time"])
        rows.note(unreadable, "kept without a time, which is neither ISO 8601 nor a Unix time")
        rows.put(times)
    return rows.frame.select(rows.columns)


class _Rows:
    """A frame that reports what is dropped from it."""

    def __init__(self, part: Part, report: ReadReport) -> None:
        frame, required = part.frame, REQUIRED[part.table]
        if missing := [name for name in required if name not in frame.columns]:
            raise DataError(
                f"{part.source} needs a column named {missing[0]!r}, and has "
                f"{', '.join(map(repr, frame.columns)) or 'none'}. Rename it, or use taglore.read."
            )
        self.columns = [name for name in required + OPTIONAL[part.table] if name in frame.columns]
        self._unit = "line" if LINE in frame.columns else "row"
        if LINE not in frame.columns:
            frame = frame.with_row_index(LINE)
        self.frame = frame.select(*self.columns, LINE)
        if "tag" in self.columns and isinstance(frame.schema["tag"], pl.List | pl.Array):
            self.frame = self.frame.explode("tag", empty_as_null=True)
        self._source, self._report = part.source, report

    def put(self, column: pl.Series) -> None:
        self.frame = self.frame.with_columns(column)

    def note(self, marked: pl.Series, reason: str) -> None:
        if marked.any():
            lines = self.frame[LINE].filter(marked)
            first = f"{self._unit} {lines[0]}"
            self._report.skipped.append(Skipped(self._source, reason, len(lines), first))

    def drop(self, marked: pl.Series, reason: str) -> None:
        self.note(marked, reason)
        if marked.any():
            self.frame = self.frame.filter(~marked.fill_null(False))


def is_given(column: pl.Series) -> pl.Series:
    """Where a column is neither null, blank nor NaN."""
    if column.dtype == pl.String:
        return column.str.contains(r"\S").fill_null(False)
    if column.dtype == pl.List:
        return (column.list.len() > 0).fill_null(False)
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()


def _as_names(column: pl.Series, part: Part) -> pl.Series:
    """A slice at a time, since a whole column takes four times the memory as text."""
    starts = range(0, max(len(column), 1), _SLICE_ROWS)
    return pl.concat([_as_text(column.slice(i, _SLICE_ROWS), part).cast(NAMES) for i in starts])


def _as_text(column: pl.Series, part: Part) -> pl.Series:
    """Text as given, and null where it is blank."""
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
    if part.trim:
        text = text.str.strip_chars()
    blank = ~is_given(text) & text.is_not_null()
    return text.set(blank, None) if blank.any() else text


def _as_words(column: pl.Series, part: Part) -> pl.Series:
    """Lists of words, from those or from counts of them."""
    if column.dtype == pl.List(pl.String):
        return column
    try:
        lists = [None if text is None else as_words(text) for text in column.to_list()]
    except ValueError as error:
        raise DataError(f"{part.source}: column 'text' {error}.") from None
    return pl.Series("text", lists, pl.List(pl.String))


def _as_number(column: pl.Series) -> pl.Series:
    """Floats, and null where there is no finite number."""
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        column = column.cast(pl.String, strict=False).str.strip_chars()
        column = column.str.replace(_DECIMAL_COMMA, "${1}.${2}")
    numbers = column.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _as_time(column: pl.Series) -> pl.Series:
    """Times in UTC, without a zone, and null where there is none to be read."""
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if column.dtype in (pl.Datetime, pl.Date):
        return column.cast(pl.Datetime("us"))
    times = _from_unix_time(_as_number(column))
    if not column.dtype.is_numeric():
        text = column.cast(pl.String).str.strip_chars().str.replace("T", " ", literal=True)
        # Without a four-digit year in front, 01-02-03 would pass for the year 1.
        text = text.set(~text.str.contains(r"^\d{4}[-/]").fill_null(True), None)
        text = text.str.replace_all("/", "-", literal=True)
        for pattern in _TIME_FORMATS:
            if times.has_nulls():
                parsed = text.str.to_datetime(pattern, strict=False, time_unit="us")
                times = times.fill_null(parsed.dt.replace_time_zone(None))
    return times


def _from_unix_time(numbers: pl.Series) -> pl.Series:
    """Seconds, or the finer unit that puts the latest time before the year 5000."""
    if any(numbers.is_between(*span).all() for span in _CALENDAR_NUMBERS):
        return pl.Series(numbers.name, [None], pl.Datetime("us")).new_from_index(0, len(numbers))
    latest = numbers.abs().max()
    size = latest if isinstance(latest, float) else 0.0
    per_second = next((unit for unit in (1, 1e3, 1e6) if size < 1e11 * unit), 1e9)
    microseconds = (numbers * (1e6 / per_second)).round().cast(pl.Int64, strict=False)
    return microseconds.cast(pl.Datetime("us"))
