"""CSV, TSV and other delimited text: detecting the separator and the header.

`csv.Sniffer` and its kin fail on a title above the header. The columns' names settle both at once.
"""

import csv
import itertools
import re
from collections.abc import Iterator

import polars as pl

from taglore.data.cleaning import LINE
from taglore.readers.cells import parse_cells
from taglore.readers.columns import NoHeaderError, NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.grids import MAX_HEADER_ROW, IsHeader, apply_header, find_header

_SEPARATORS = "\t,;|"
_COLONS, _UNIT_SEPARATOR = "::", "\x1f"  # the parsers need a one-character separator
# MovieLens's older files have no header, and other sets have copied their layout.
_KNOWN_LAYOUTS = {
    r"\d+\t\d+\t[1-5]\t\d{9}": ["user", "item", "rating", "time"],
    r"\d+::\d+::\d+(\.\d+)?::\d{9,10}": ["user", "item", "rating", "time"],
    r"\d+::\d+::.*::\d{9,10}": ["user", "item", "tag", "time"],
    r"\d+::((?!::).)*\(\d{4}\) *::((?!::).)*": ["item", "title", "genres"],
}


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    yield read_table(file, context, context.columns.is_header)


def read_table(
    file: File, context: ReadContext, is_header: IsHeader, *, quoted: bool = True
) -> Table:
    """Reads the non-blank rows below the header, with every cell as text."""
    preview = context.preview(file)
    if not preview.strip():
        raise NoTableError(f"{file.name} is empty.")
    _layout(re.split("\r\n|\r|\n", preview), file, context, is_header)  # fails before a full read

    content = context.utf8(file)
    ends = [end.end() for end in itertools.islice(re.finditer(b"\n|$", content), MAX_HEADER_ROW)]
    lines = [content[a:b].decode().strip("\r\n") for a, b in itertools.pairwise([0, *ends])]
    n_above, separator, names = _layout(lines, file, context, is_header)
    body = memoryview(content)[[0, *ends][n_above] :]
    if lines[0].startswith("```") and (end := content.rfind(b"\n```")) > 0:  # pasted from a chat
        body = body[: max(len(body) - (len(content) - end), 0)]
    if separator == _COLONS:
        body = memoryview(bytes(body).replace(_COLONS.encode(), _UNIT_SEPARATOR.encode()))
        separator, quoted = _UNIT_SEPARATOR, False
    cells = parse_cells(body, separator, len(names), quoted, file.name, n_above)
    frame = apply_header(cells, names, file.name, "line", context.report)
    return Table(frame, file.name, context.dialect(is_hand_edited=True))


def layout_of(text: str, file: File, context: ReadContext) -> tuple[int, str, list[str]]:
    lines = re.split("\r\n|\r|\n", text, maxsplit=MAX_HEADER_ROW)
    return _layout(lines, file, context, context.columns.is_header)


def read_columns(
    file: File, context: ReadContext, separator: str, names: list[str]
) -> pl.DataFrame:
    """Reads a published file that has neither a header nor quotes."""
    cells = parse_cells(memoryview(context.utf8(file)), separator, len(names), False, file.name, 0)
    return apply_header(cells, names, file.name, "line", context.report)


def read_lines(file: File, context: ReadContext) -> pl.DataFrame:
    """Returns the stripped lines in a column `line`, with their numbers."""
    lines = context.utf8(file).decode().removesuffix("\n").split("\n")
    return pl.Series("line", lines).str.strip_chars().to_frame().with_row_index(LINE, offset=1)


def _layout(
    lines: list[str], file: File, context: ReadContext, is_header: IsHeader
) -> tuple[int, str, list[str]]:
    """Returns the number of lines above the first row, the separator and the column names."""
    lines = lines[:MAX_HEADER_ROW]
    splits = [
        (number, separator, cells)
        for number, line in enumerate(lines, start=1)
        for separator, cells in _splits(line)
    ]
    if (found := find_header([cells for *_, cells in splits], is_header, context)) is not None:
        return splits[found]
    filled = [line.strip() for line in lines[: -1 if len(lines) > 1 else 1] if line.strip()]
    if context.columns.are_numbered and filled:
        separator = max((_COLONS, *_SEPARATORS, " "), key=lambda s: all(s in one for one in filled))
        width = len(_cells(filled[0], separator))
        return 0, separator, [str(position + 1) for position in range(width)]
    for layout, names in _KNOWN_LAYOUTS.items():
        if filled and all(re.fullmatch(layout, line) for line in filled):
            return 0, _COLONS if _COLONS in layout else "\t", names
    raise NoHeaderError(file.name, next((cells for *_, cells in splits if any(cells)), []))


def _splits(line: str) -> list[tuple[str, list[str]]]:
    """Splits the line at each possible separator, with the longest result first."""
    splits = [(separator, _cells(line, separator)) for separator in (*_SEPARATORS, _COLONS)]
    return sorted(splits, key=lambda split: -len(split[1]))


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\r", " ")[: csv.field_size_limit()]
    if separator == _COLONS:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
