"""Finding the header and the data rows in a grid of cells, for delimited files and sheets."""

import math
import re
from collections.abc import Callable, Sequence

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.parsing import as_numbers
from taglore.data.report import ReadLog
from taglore.errors import DataError
from taglore.readers.columns import HeaderOnlyError, NoTableError
from taglore.readers.context import ReadContext

IsHeader = Callable[[Sequence[str]], bool]

MAX_HEADER_ROW = 30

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
    if duplicates := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{source} has two columns named {duplicates[0]!r}.")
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
    if _ends_in_totals(cells.drop(LINE)[:, : len(names)]):
        report.skip(source, "skipped for holding totals", cells[LINE].tail(1), unit)
        cells = cells.head(-1)
    if cells.is_empty():
        has_skipped = any(skipped.source == source for skipped in report.skipped)
        kind = NoTableError if has_skipped else HeaderOnlyError
        raise kind(f"{source} has a header but no {'usable ' * has_skipped}rows.")
    kept = {name: c for c, name in zip(columns, names, strict=False) if name and name != LINE}
    return cells.select(LINE, *(column.alias(name) for name, column in kept.items()))


def _ends_in_totals(cells: pl.DataFrame) -> bool:
    """Whether the last row is labelled as a total, and holds the sum of some column."""
    if len(cells) < 3 or not any(_TOTALS.fullmatch(cell or "") for cell in cells.row(-1)):
        return False
    columns = (as_numbers(column, ".") for column in cells.iter_columns())
    return any(c[-1] and math.isclose(c.sum(), 2 * c[-1], rel_tol=1e-3) for c in columns)
