"""Numbers as people write them: with either decimal mark, and with thousands set apart."""

import polars as pl

from taglore.data.distinct import AmbiguousValueError, by_distinct, plain

_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACED_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(?:[ '’]\d{3})+(?:[.,]\d+)?$"
_OTHER = {".": ",", ",": "."}
_SAMPLE = 1000


def as_numbers(column: pl.Series, decimal: str | None, *, are_small: bool = False) -> pl.Series:
    """Floats, and null where there is no finite number.

    `1,500` is read by the decimal mark that the other values show, or else by `decimal`. Among
    numbers that `are_small`, it is one and a half.
    """
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        text = column.cast(pl.String, strict=False)
        column = text.cast(pl.Int64, strict=False)
        if column.null_count() > text.null_count():
            column = text.cast(pl.Float64, strict=False)
            if column.null_count() > text.null_count() or _marks(text.head(_SAMPLE)) != ["."]:
                column = by_distinct(text, lambda values: _parse(values, decimal, are_small))
    numbers = column.cast(pl.Float64, strict=False)
    is_finite = numbers.is_finite()
    return numbers if is_finite.all() else numbers.set(~is_finite.fill_null(True), None)


def _written_with(mark: str) -> str:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{_OTHER[mark]}]\d{{3}})+)"
    return rf"^[+-]?{whole}(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"


def _marks(text: pl.Series) -> list[str]:
    """The decimal marks that some value can only have been written with."""
    fits = {mark: text.str.contains(_written_with(mark)) for mark in _OTHER}
    return [mark for mark, other in _OTHER.items() if (fits[mark] & ~fits[other]).any()]


def _parse(values: pl.Series, decimal: str | None, are_small: bool) -> pl.Series:
    text = plain(values).str.replace("−", "-", literal=True)
    is_spaced = text.str.contains(_SPACED_THOUSANDS)
    text = text.str.replace_all("[ '’]", "").zip_with(is_spaced, text)
    readings = {
        mark: text.set(~text.str.contains(_written_with(mark)), None)
        .str.replace_all(other, "", literal=True)
        .str.replace(mark, ".", literal=True)
        .cast(pl.Float64, strict=False)
        for mark, other in _OTHER.items()
    }
    is_doubtful = text.str.contains(_EITHER_WAY)
    if are_small:
        smaller = readings["."].zip_with(readings["."] < readings[","], readings[","])
        return smaller.zip_with(is_doubtful, readings["."].fill_null(readings[","]))
    mark = _decimal_mark(text, is_doubtful, decimal)
    if mark is None:
        value = values.filter(is_doubtful).sort()[0]
        raise AmbiguousValueError(
            value,
            "has either thousands or decimals. Name the decimal mark with --decimal . or "
            "--decimal , (in Python, taglore.read's decimal=)",
        )
    return readings[mark].fill_null(readings[_OTHER[mark]])


def _decimal_mark(text: pl.Series, is_doubtful: pl.Series, given: str | None) -> str | None:
    marks, doubtful = _marks(text), text.filter(is_doubtful)
    if len(marks) == 1:
        return marks[0]
    if given or doubtful.is_empty():
        return given or "."
    # Whoever writes three as 3 does not write one and a half as 1,500.
    between = doubtful.str.slice(-4, 1).unique()
    is_padded = doubtful.str.ends_with("0").any() and text.str.contains(r"^[1-9]\d{0,2}$").any()
    return _OTHER[between[0]] if is_padded and len(between) == 1 and not marks else None
