"""Finding the header and the data rows in a grid of cells, for delimited files and sheets."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import count

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.frames import key
from taglore.data.parsing import as_numbers
from taglore.data.report import ReadLog
from taglore.errors import DataError
from taglore.readers.columns import HeaderOnlyError, NoTableError
from taglore.readers.context import ReadContext
from taglore.readers.roles import NAMES, holds_tags

IsHeader = Callable[[Sequence[str]], bool]

MAX_HEADER_ROW = 30

_ONE_COLUMN = "item", "user", "tag", "rating", "count"
_COLUMN_NAME = re.compile(r"(?i)item|user|tags?|id|\w+[_ ]id")
_SAMPLE_ROWS, _UNLIKELY = 1000, 0.01
_TOTALS = re.compile(r"(?i)\s*(?:grand )?(?:totals?|sum)\s*:?\s*")


def find_header(rows: list[list[str]], is_header: IsHeader, context: ReadContext) -> int | None:
    """Returns the header's index. A complete header beats a preamble such as `Date,User`."""
    likely = [number for number, cells in enumerate(rows) if is_header(cells)]
    usable = (number for number in likely if context.columns.makes_table(rows[number]))
    return next(usable, likely[0] if likely else None)


def apply_header(
    cells: pl.DataFrame, names: list[str], source: str, unit: str, report: ReadLog
) -> pl.DataFrame:
    """Names the columns, and drops blank rows, overlong rows, repeated headers and totals."""
    names = _numbered_repeats(names, source)
    columns = [pl.col(name) for name in cells.columns if name != LINE]
    is_filled = [column.str.contains(r"\S").fill_null(False) for column in columns]
    # The first cell rules out nearly every row, at little cost.
    first = cells.filter((columns[0] < "!").fill_null(True) | columns[0].str.starts_with(names[0]))
    unwanted = [first.filter(~pl.any_horizontal(is_filled))[LINE]]

    is_same = [c.str.strip_chars() == name for c, name in zip(columns, names, strict=False) if name]
    if len(is_same) > 1 and not names[0].isdecimal():
        unwanted.append(first.filter(is_same)[LINE])
        report.skip(source, "skipped for repeating the header", unwanted[-1], unit)
    if extra := is_filled[len(names) :]:
        longer = cells.filter(pl.any_horizontal(c.is_not_null() for c in columns[len(names) :]))
        unwanted.append(longer.filter(pl.any_horizontal(extra))[LINE])
        reason = f"skipped for having more than the header's {len(names)} fields"
        report.skip(source, reason, unwanted[-1], unit)
    if len(lines := pl.concat(unwanted)):
        cells = cells.filter(~pl.col(LINE).is_in(lines.implode()))
    if names[0] == "1" and len(cells) and _starts_with_header(cells.drop(LINE)[:, : len(names)]):
        report.note(f"{source}: {unit} {cells[LINE][0]} was taken for a header")
        cells = cells.slice(1)
    elif names[0] == "1" and len(cells):
        shown = ", ".join(repr(cell[:20]) for cell in cells.row(0)[1:4] if cell)
        report.note(f"{source} was read without a header, so its first row is {shown}")
    if _ends_in_totals(cells.drop(LINE)[:, : len(names)]):
        report.skip(source, "skipped for holding totals", cells[LINE].tail(1), unit)
        cells = cells.head(-1)
    if cells.is_empty():
        has_skipped = any(skipped.source == source for skipped in report.skipped)
        kind = NoTableError if has_skipped else HeaderOnlyError
        raise kind(f"{source} has a header but no {'usable ' * has_skipped}rows.")
    for place, name in enumerate(names):
        if place and not name and cells.select(is_filled[place].any()).item():
            say = report.warn if holds_tags(names[place - 1]) else report.note
            say(f"{source}: column {place + 1} has values but no name, and was left out")
    kept = {name: c for c, name in zip(columns, names, strict=False) if name and name != LINE}
    return cells.select(LINE, *(column.alias(name) for name, column in kept.items()))


def _numbered_repeats(names: list[str], source: str) -> list[str]:
    """Jira repeats a column for each of its values. They are numbered as pandas does it."""
    numbered: list[str] = []
    for name in names:
        if name in numbered and name:
            if any(key(name) in tier for role in _ONE_COLUMN for tier in NAMES[role]):
                raise DataError(f"{source} has two columns named {name!r}. Rename one.")
            taken = {*names, *numbered}
            name = next(new for n in count(1) if (new := f"{name}.{n}") not in taken)
        numbered.append(name)
    return numbered


def _starts_with_header(cells: pl.DataFrame) -> bool:
    """For columns that are chosen by number: whether the first row is unlike all the others."""
    chance = 1.0
    for column in cells.head(_SAMPLE_ROWS).fill_null("").iter_columns():
        first, rest = column[0].strip(), column.slice(1).str.strip_chars()
        if not first:
            continue
        if first in rest or re.search(r"^[-+]?\d|://", first):
            return False
        is_unlike = (
            len(rest) > 1 and rest.str.contains(r"\d|://").all() and not re.search(r"\d", first)
        )
        if is_unlike or _COLUMN_NAME.fullmatch(first):
            chance = 0
        chance *= (int(rest.is_unique().sum()) + 1) / (
            len(rest) + 1
        )  # that a value occurs only once
    return chance < _UNLIKELY


def _ends_in_totals(cells: pl.DataFrame) -> bool:
    """Whether the last row is labelled as a total, and holds the sum of some column."""
    if len(cells) < 3 or not any(_TOTALS.fullmatch(cell or "") for cell in cells.row(-1)):
        return False
    columns = (as_numbers(column, ".") for column in cells.iter_columns())
    return any(c[-1] and math.isclose(c.sum(), 2 * c[-1], rel_tol=1e-3) for c in columns)
