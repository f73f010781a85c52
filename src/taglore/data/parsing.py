"""Parsing numbers and times, as programs and people write them.

dateutil and pandas decide 01/02/2024 value by value, and in silence. Here the column decides.
"""

from collections.abc import Callable
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

AMBIGUOUS_NUMBER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACED_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(?:[ '’]\d{3})+(?:[.,]\d+)?$"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE = 1000
_TIME = pl.Datetime("us")
_COMMON_FORMATS = (
    *(f"%Y-%m-%d{t}%H:%M:%S{rest}" for t in " T" for rest in ("", "Z", "%.f", "%.fZ", "%.f%:z")),
    "%Y-%m-%d",
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME_OF_DAY = (
    r"(?:(?:t|,? +(?:at )?)(?<hour>\d\d?):(?<minute>\d\d?)(?::(?<second>\d\d?(?:[.,]\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?<ahead>[+-]\d\d):?(?<ahead_minutes>\d\d)?)?)?"
)
_DATES = (
    r"(?<year>\d{4})[-/.] ?(?<month>\d\d?)[-/.] ?(?<day>\d\d?)\.?",
    rf"{_WEEKDAY}{_DAY}[ /-]?{_MONTH}[ /,-]*(?<year>\d{{4}}|\d\d)",
    rf"{_WEEKDAY}{_MONTH} ?{_DAY},? (?<year>\d{{4}})",
)
# 01-02-03 has three readings, so dashes with a two-digit year are not parsed.
_AMBIGUOUS_DATE = r"(?<day>\d\d?)(?<mark>[-/.]) ?(?<month>\d\d?)[-/.] ?(?<year>\d{4}|\d\d)"
_REAL_TIMES = datetime(100, 1, 1), datetime(5000, 1, 1)  # others stand for "never", or are typos
_PIVOT_YEAR = 69  # as in POSIX
_SPREADSHEET_EPOCH, _JULIAN_EPOCH = 25_569, 2_440_587.5  # the day numbers of 1 January 1970


class AmbiguousValueError(Exception):
    """A value has two readings, and the other values in its column do not decide between them."""

    def __init__(self, value: str, problem: str) -> None:
        self.value, self.problem = value, problem


def map_distinct(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Applies `convert` to the distinct values as text, which are far fewer than the rows."""
    values = column.unique().drop_nulls()
    converted = convert(values.cast(pl.String))
    return column.replace_strict(values, converted, default=None, return_dtype=converted.dtype)


def _normalise(text: pl.Series) -> pl.Series:
    """Replaces full-width digits and no-break spaces with ordinary ones, and strips the text."""
    return text.str.normalize("NFKC").str.strip_chars()


def as_numbers(column: pl.Series, decimal: str | None, *, are_small: bool = False) -> pl.Series:
    """Parses floats with either decimal mark, and returns null where there is no finite number.

    `1,500` is read with the decimal mark that the other values show, or else with `decimal`. If the
    numbers `are_small`, as ratings are, it is 1.5.
    """
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        text = column.cast(pl.String, strict=False)
        column = text.cast(pl.Int64, strict=False)
        if column.null_count() > text.null_count():
            column = text.cast(pl.Float64, strict=False)
            has_failures = column.null_count() > text.null_count()
            if has_failures or _evident_marks(text.head(_SAMPLE)) != ["."]:
                parse = partial(_parse_numbers, decimal=decimal, are_small=are_small)
                column = map_distinct(text, parse)
    numbers = column.cast(pl.Float64, strict=False)
    is_finite = numbers.is_finite()
    return numbers if is_finite.all() else numbers.set(~is_finite.fill_null(True), None)


def _number_pattern(mark: str) -> str:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}]\d{{3}})+)"
    return rf"^[+-]?{whole}(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"


def _evident_marks(text: pl.Series) -> list[str]:
    """Returns the decimal marks for which some value has no other reading."""
    fits = {mark: text.str.contains(_number_pattern(mark)) for mark in _OTHER_MARK}
    return [mark for mark, other in _OTHER_MARK.items() if (fits[mark] & ~fits[other]).any()]


def _parse_numbers(values: pl.Series, decimal: str | None, are_small: bool) -> pl.Series:
    text = _normalise(values).str.replace("−", "-", literal=True)
    is_spaced = text.str.contains(_SPACED_THOUSANDS)
    text = text.str.replace_all("[ '’]", "").zip_with(is_spaced, text)
    readings = {
        mark: text.set(~text.str.contains(_number_pattern(mark)), None)
        .str.replace_all(other, "", literal=True)
        .str.replace(mark, ".", literal=True)
        .cast(pl.Float64, strict=False)
        for mark, other in _OTHER_MARK.items()
    }
    is_ambiguous = text.str.contains(AMBIGUOUS_NUMBER)
    if are_small:
        smaller = readings["."].zip_with(readings["."] < readings[","], readings[","])
        return smaller.zip_with(is_ambiguous, readings["."].fill_null(readings[","]))
    mark = _decimal_mark(text, is_ambiguous, decimal)
    if mark is None:
        value = values.filter(is_ambiguous).sort()[0]
        raise AmbiguousValueError(
            value,
            "has either thousands or decimals. Name the decimal mark with --decimal . or "
            "--decimal , (in Python, taglore.read's decimal=)",
        )
    return readings[mark].fill_null(readings[_OTHER_MARK[mark]])


def _decimal_mark(text: pl.Series, is_ambiguous: pl.Series, given: str | None) -> str | None:
    marks, ambiguous = _evident_marks(text), text.filter(is_ambiguous)
    if len(marks) == 1:
        return marks[0]
    if given or ambiguous.is_empty():
        return given or "."
    # A source that writes 3 without decimals would not write 1.5 as 1,500.
    between = ambiguous.str.slice(-4, 1).unique()
    is_padded = ambiguous.str.ends_with("0").any() and text.str.contains(r"^[1-9]\d{0,2}$").any()
    return _OTHER_MARK[between[0]] if is_padded and len(between) == 1 and not marks else None


def as_times(column: pl.Series, day_first: bool | None) -> pl.Series:
    """Parses times as naive UTC, or null. `day_first` decides 01/02/2024 if no other date does."""
    times = _as_times(column, day_first)
    is_far = ~times.is_between(*_REAL_TIMES).fill_null(True)
    return times.set(is_far, None) if is_far.any() else times


def _as_times(column: pl.Series, day_first: bool | None) -> pl.Series:
    if column.dtype in (pl.Datetime, pl.Date):
        return _in_utc(column)
    if column.dtype.is_numeric():
        return _from_numbers(column.cast(pl.Float64))
    text = column.cast(pl.String, strict=False)
    if (whole := text.cast(pl.Int64, strict=False)).null_count() == text.null_count():
        return _from_numbers(whole)
    sample = text.head(100).drop_nulls()
    for pattern in _COMMON_FORMATS if sample.str.contains(r"^\d{4}-").all() else ():
        if len(sample) and not _in_format(sample, pattern).has_nulls():
            times = _in_format(text, pattern)
            if times.null_count() == text.null_count() and not (times.dt.year() < 100).any():
                return times
            break
    return map_distinct(text, lambda values: _parse_times(values, day_first))


def _in_utc(times: pl.Series) -> pl.Series:
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(_TIME, strict=False)


def _in_format(text: pl.Series, pattern: str) -> pl.Series:
    return _in_utc(text.str.to_datetime(pattern, strict=False, time_unit="us", cache=False))


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Parses dates as bare digits, spreadsheet or Julian day numbers, or Unix times in any unit."""
    numbers = numbers.fill_nan(None) if numbers.dtype.is_float() else numbers
    if (years := _most_between(numbers, 1900, 2100)) is not None:
        return _from_digits(years * 10_000 + 101)
    if (months := _most_between(numbers, 1900_01, 2100_12)) is not None:
        return _from_digits(months * 100 + 1)
    if (days := _most_between(numbers, 1900_01_01, 2100_12_31)) is not None:
        return _from_digits(days)
    if (seconds := _most_between(numbers, 1900_01_01_000000, 2100_12_31_235959)) is not None:
        return _from_digits(seconds, "%Y%m%d%H%M%S")
    if (days := _most_between(numbers, 2_415_000, 2_490_000)) is not None:
        numbers, per_second = ((days - _JULIAN_EPOCH) * 86_400).round(), 1.0
    elif (days := _most_between(numbers, 25_000, 60_000)) is not None:
        numbers, per_second = ((days - _SPREADSHEET_EPOCH) * 86_400).round(), 1.0
    else:  # the coarsest unit that puts the times before the year 5000
        typical = np.median(np.abs(numbers.drop_nulls().head(1000).to_numpy()))
        per_second = next((unit for unit in (1.0, 1e3, 1e6) if typical < 1e11 * unit), 1e9)
    microseconds = (numbers * (1e6 / per_second)).round()
    is_far = ~microseconds.is_between(-6e16, 1e17).fill_null(True)
    if is_far.any():
        microseconds = microseconds.set(is_far, None)
    return microseconds.cast(pl.Int64).cast(_TIME)


def _most_between(numbers: pl.Series, least: int, most: int) -> pl.Series | None:
    """The numbers with null for a few stray ones, or None if the range is not theirs."""
    is_stray = ~numbers.is_between(least, most).fill_null(True)
    # Counters that stand for times cross these ranges smoothly, but a stray lies far outside.
    is_near = is_stray & numbers.is_between(0.99 * least, 1.01 * most).fill_null(False)
    n_stray = is_stray.sum()
    is_theirs = not n_stray or (2 * n_stray < numbers.count() and not is_near.any())
    return numbers.set(is_stray, None) if is_theirs else None


def _from_digits(numbers: pl.Series, pattern: str = "%Y%m%d") -> pl.Series:
    return _in_format(numbers.cast(pl.Int64).cast(pl.String), pattern)


def _parse_times(values: pl.Series, day_first: bool | None) -> pl.Series:
    text = _normalise(values).str.to_lowercase().str.replace(r" \(\D+\)$", "")  # a zone's name
    times = _from_numbers(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    for date in (*_DATES, _AMBIGUOUS_DATE):
        if not times.has_nulls():
            break
        pieces = text.set(times.is_not_null(), None).str.extract_groups(f"^{date}{_TIME_OF_DAY}$")
        found = pieces.struct.unnest()
        if date == _AMBIGUOUS_DATE:
            is_short = (pl.col("mark") == "-") & (pl.col("year").str.len_bytes() == 2)
            found = found.select(pl.when(~is_short).then(pl.all()))
            if not _is_day_first(values, found, day_first):
                found = found.rename({"day": "month", "month": "day"})
        times = times.fill_null(_from_fields(found))
    return times


def _is_day_first(values: pl.Series, found: pl.DataFrame, given: bool | None) -> bool:
    first, second = (found[name].cast(pl.Int32, strict=False) for name in ("day", "month"))
    shows_day, shows_month = (first > 12).any(), (second > 12).any()
    if shows_day != shows_month:
        return shows_day
    if given is not None:
        return given
    is_ambiguous = (first != second) & ((found["mark"] != ".") | shows_day)  # dots mean day first
    if not is_ambiguous.any():
        return True
    problem = (
        "is among dates in both orders" if shows_day else "has either its day or its month first"
    )
    raise AmbiguousValueError(
        values.filter(is_ambiguous).sort()[0],
        f"{problem}. Say which with --day-first or --month-first (in Python, taglore.read's "
        "day_first=)",
    )


def _from_fields(found: pl.DataFrame) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    numbered = {name: str(n) for n, name in enumerate(_MONTHS, start=1)}
    year, hour, half = number("year"), number("hour").fill_null(0), pl.col("half")
    century = pl.when(year < _PIVOT_YEAR).then(2000).otherwise(1900)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(year + century).otherwise(year)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    minute = number("minute").fill_null(0)
    written = pl.format(
        "{}-{}-{} {}:{}", year, pl.col("month").replace(numbered), "day", hour, minute
    )
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    sign = pl.when(pl.col("ahead").str.starts_with("-")).then(-1).otherwise(1)
    ahead = number("ahead").fill_null(0) * 60 + sign * number("ahead_minutes").fill_null(0)
    shift = pl.duration(microseconds=((seconds - 60 * ahead) * 1e6).round().cast(pl.Int64))
    start = written.str.to_datetime("%Y-%m-%d %H:%M", strict=False, time_unit="us")
    return found.select(pl.when(year > 0).then(start + shift)).to_series()
