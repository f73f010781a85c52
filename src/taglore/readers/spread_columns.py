"""One value that a table spreads over several columns."""

import re

import polars as pl

from taglore.errors import DataError
from taglore.readers.columns import key

_CLOCK = r"^\s*\d\d?:\d\d"


def gathered(
    frame: pl.DataFrame, roles: dict[str, str], source: str
) -> tuple[pl.DataFrame, list[str]]:
    """The frame with each role's whole value in its column, and the columns that went into them."""
    used = []
    if "tags" in roles and len(names := _numbered_like(roles["tags"], frame)) > 1:
        tags = pl.concat_list(pl.lit(frame[name].cast(pl.String)) for name in names)
        frame = frame.with_columns(tags.alias(roles["tags"]))
        if set(frame[roles["tags"]].head(100).explode(empty_as_null=True)) - {None} <= {"0", "1"}:
            raise DataError(f"{source}: {names[0]!r} and the like must hold tags, not 0 and 1.")
        used += names
    date = next((n for n, t in frame.schema.items() if key(n) == "date" and _is_flat(t)), None)
    if date and roles.get("time", date) != date and _is_clock(frame[roles["time"]]):
        day = frame[date].cast(pl.String, strict=False).str.strip_suffix(" 00:00:00")
        pieces = pl.lit(day), pl.lit(frame[roles["time"]].cast(pl.String))
        moments = pl.concat_str(pieces, separator=" ", ignore_nulls=True)
        frame = frame.with_columns(moments.alias(roles["time"]))
        used.append(date)
    return frame, used


def _numbered_like(first: str, frame: pl.DataFrame) -> list[str]:
    """`Tag 1`, `Tag 2` and so on."""
    stem = re.fullmatch(r"(\D+)1", key(first))
    flat = (name for name, kind in frame.schema.items() if _is_flat(kind))
    return [name for name in flat if stem and key(name).rstrip("0123456789") == stem[1]]


def _is_flat(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Null, pl.Date) or kind.is_numeric()


def _is_clock(times: pl.Series) -> bool:
    if times.dtype != pl.String:
        return times.dtype == pl.Time
    sample = times.drop_nulls().head(100)
    return 2 * sample.str.contains(_CLOCK).sum() > len(sample)
