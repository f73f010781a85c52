"""Excel and OpenDocument workbooks. Each sheet with a header is a table."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.parsing import AMBIGUOUS_NUMBER
from taglore.errors import DataError
from taglore.readers.columns import NoHeaderError, NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_SHEET_CELLS, File
from taglore.readers.grids import MAX_HEADER_ROW, apply_header, find_header

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NEWER_ERROR = re.compile(rb"(<(?:\w+:)?v>)#(?!N/A|DIV/0|NAME|NULL|NUM|REF|VALUE)[A-Z_]+[!?]?(?=<)")
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument.spreadsheet"


def recognises(file: File) -> bool:
    if file.archive is None:
        return file.head.startswith(_OLD_EXCEL) and file.logical_path.suffix.lower() != ".doc"
    return "xl/workbook.xml" in file.archive.namelist() or _OPEN_DOCUMENT in file.head[:200]


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    tables, failures = [], {}
    sheets = _sheets(file, context)
    for name, (grid, is_text) in sheets.items():
        source = f"{file.name}, sheet {name}" if len(sheets) > 1 else file.name
        try:
            tables.append(_table(grid, is_text, source, context))
        except NoTableError as error:
            failures[source] = error
    if not tables:
        raise next(iter(failures.values()), NoTableError(f"{file.name} has no visible cells."))
    context.report.unused_files += failures
    yield from tables


def _sheets(
    file: File, context: ReadContext
) -> dict[str, tuple[pl.DataFrame, pl.DataFrame | None]]:
    """Each visible sheet's cells as text; and, where that matters, which were stored as text."""
    import fastexcel

    content, sheets = _loadable(file), {}
    try:
        book = fastexcel.read_excel(content)
        for name in book.sheet_names:
            load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
            if (sheet := load(dtypes="string")).visible != "visible":
                context.report.note(f"{file.name}: the hidden sheet {name!r} was left out")
            elif not (grid := sheet.to_polars()).is_empty():
                is_text = None
                if any(column.str.contains(AMBIGUOUS_NUMBER).any() for column in grid):
                    is_text = load(dtypes="boolean").to_polars().select(pl.all().is_null())
                sheets[name] = grid, is_text
    except BaseException as error:
        # A panic in Rust arrives as a class that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read the workbook {file.name}: {cause}.") from None
    return sheets


def _loadable(file: File) -> bytes:
    """The workbook with #N/A for Excel's newer errors, at which fastexcel gives up."""
    mended = {}
    for sheet in file.members(r"xl/.*sheets/[^/]*\.xml"):
        _check_size(content := sheet.read(), file.name)
        if _NEWER_ERROR.search(content):
            mended[sheet.name] = _NEWER_ERROR.sub(rb"\1#N/A", content)
    if not mended:
        return file.read()
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for member in file.members(".*"):
            name = member.name.removeprefix(f"{file.name}/")
            archive.writestr(name, mended.get(member.name) or member.read())
    return copy.getvalue()


def _check_size(sheet: bytes, source: str) -> None:
    """Refuses a huge sheet. It loads as a full rectangle, so one far cell could exhaust memory."""
    letters = set(re.findall(rb"""\sr=["']([A-Za-z]{2,})\d""", sheet))
    width = max((_column_number(column) for column in letters), default=26)
    rows = set(re.findall(rb"""\sr=["'][A-Za-z]*(\d{4,12})""", sheet))
    if width * max(map(int, rows), default=1000) > MAX_SHEET_CELLS:
        raise DataError(
            f"{source} has a sheet that spans more than the limit of {MAX_SHEET_CELLS:,} cells. "
            "Delete the far ones, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**power for power, code in enumerate(letters.upper()[:9][::-1]))


def _table(
    grid: pl.DataFrame, is_text: pl.DataFrame | None, source: str, context: ReadContext
) -> Table:
    rows = [[(cell or "").strip() for cell in row] for row in grid.head(MAX_HEADER_ROW).rows()]
    found = find_header(rows, context.columns.is_header, context)
    if found is not None:
        n_above, names = found + 1, rows[found]
    elif context.columns.are_numbered:
        n_above, names = 0, [str(position + 1) for position in range(grid.width)]
    else:
        raise NoHeaderError(source, next((row for row in rows if any(row)), []))
    dialect = replace(context.dialect("row"), is_hand_edited=True)
    if is_text is not None:
        # A stored number has a decimal point whatever the locale, and a fourth decimal shows that.
        # Text such as 1.200 is as open as in a CSV file.
        is_open = grid.select(pl.all().str.contains(AMBIGUOUS_NUMBER).fill_null(False))
        if context.decimal or any((a & b).any() for a, b in zip(is_open, is_text, strict=True)):
            columns = zip(grid, is_open, is_text, strict=True)
            grid = pl.DataFrame(
                [(c + "0").zip_with(a & ~b, c).rename(c.name) for c, a, b in columns]
            )
            dialect = replace(dialect, decimal=context.decimal)
    cells = grid.with_row_index(LINE, offset=1).slice(n_above)
    return Table(apply_header(cells, names, source, "row", context.report), source, dialect)
