"""Excel and OpenDocument workbooks. Each sheet with a header is a table."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from taglore.data.cleaning import LINE
from taglore.errors import DataError
from taglore.readers.columns import NoHeaderError, NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_SHEET_CELLS, File
from taglore.readers.grids import MAX_HEADER_ROW, apply_header, find_header

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument.spreadsheet"


def recognises(file: File) -> bool:
    if file.archive is None:
        return file.head.startswith(_OLD_EXCEL) and file.logical_path.suffix.lower() != ".doc"
    return "xl/workbook.xml" in file.archive.namelist() or _OPEN_DOCUMENT in file.head[:200]


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    tables, failures = [], {}
    grids = _grids(file)
    for name, grid in grids.items():
        source = f"{file.name}, sheet {name}" if len(grids) > 1 else file.name
        try:
            tables.append(_table(grid, source, context))
        except NoTableError as error:
            failures[source] = error
    if not tables:
        raise next(iter(failures.values()), NoTableError(f"{file.name} is empty."))
    context.report.unused_files += failures
    yield from tables


def _grids(file: File) -> dict[str, pl.DataFrame]:
    import fastexcel

    _check_size(file)
    try:
        book = fastexcel.read_excel(file.read())
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except DataError:
        raise
    except BaseException as error:
        # A panic in Rust arrives as a class that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read the workbook {file.name}: {cause}.") from None
    return {name: grid for name, grid in grids.items() if not grid.is_empty()}


def _check_size(file: File) -> None:
    """Refuses a huge sheet. It loads as a full rectangle, so one far cell could exhaust memory."""
    for sheet in file.members(r"xl/.*sheets/[^/]*\.xml"):
        content = sheet.read()
        letters = set(re.findall(rb"""\sr=["']([A-Za-z]{2,})\d""", content))
        width = max((_column_number(column) for column in letters), default=26)
        rows = set(re.findall(rb"""\sr=["'][A-Za-z]*(\d{4,12})""", content))
        if width * max(map(int, rows), default=1000) > MAX_SHEET_CELLS:
            raise DataError(
                f"{file.name} has a sheet that spans more than the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete the far ones, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**power for power, code in enumerate(letters.upper()[:9][::-1]))


def _table(grid: pl.DataFrame, source: str, context: ReadContext) -> Table:
    rows = [[(cell or "").strip() for cell in row] for row in grid.head(MAX_HEADER_ROW).rows()]
    found = find_header(rows, context.columns.is_header, context)
    if found is not None:
        n_above, names = found + 1, rows[found]
    elif context.columns.are_numbered:
        n_above, names = 0, [str(position + 1) for position in range(grid.width)]
    else:
        raise NoHeaderError(source, next((row for row in rows if any(row)), []))
    cells = grid.with_row_index(LINE, offset=1).slice(n_above)
    # Unlike in a CSV file, numbers arrive with a decimal point whatever the locale.
    dialect = replace(context.dialect("row"), is_hand_edited=True)
    return Table(apply_header(cells, names, source, "row", context.report), source, dialect)
