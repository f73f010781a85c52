"""Text files with a header and one row a line."""

import codecs
import csv
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.data.report import ReadReport, Skipped
from taglore.errors import DataError
from taglore.readers.columns import ColumnChoice, NoHeaderError, NoTableError

_SEPARATORS = "\t,;|"
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HEADER_WITHIN = 20  # lines
_LONGEST_FIELD = 2**27  # characters
_BATCH_ROWS = 100_000


def read_parts(path: Path, choice: ColumnChoice, report: ReadReport) -> list[Part]:
    frame = read_table(path, choice.is_header, report)
    if frame.is_empty():
        raise NoTableError(f"{path} has a header but no rows.")
    return choice.parts(frame, str(path), trim=True)


def read_table(
    path: Path,
    is_header: Callable[[Sequence[str]], bool],
    report: ReadReport,
    *,
    quoted: bool = True,
) -> pl.DataFrame:
    """Every cell as text, with line numbers, from the rows below the header that are not blank."""
    header_line, separator, names, body = _split_header(decode(path, report), is_header, path)
    frame = None
    if not (quoted and '"' in body):
        frame = _parse_plain(body, separator, len(names))
    if frame is None:
        frame = _parse_carefully(body, separator, len(names), quoted, path, header_line)
    frame = frame.with_columns(pl.col(LINE) + header_line)

    cells = [pl.col(str(position)) for position in range(len(names))]
    blank = frame.select(pl.all_horizontal(~c.str.contains(r"\S").fill_null(False) for c in cells))
    if blank.to_series().any():
        frame = frame.filter(~blank.to_series())
    if "overflows" in frame.columns and len(long := frame.filter("overflows")):
        reason = f"skipped for having more than the header's {len(names)} fields"
        report.skipped.append(Skipped(str(path), reason, len(long), f"line {long[LINE][0]}"))
        frame = frame.filter(~pl.col("overflows"))
    return frame.select(
        LINE, *(c.alias(name) for c, name in zip(cells, names, strict=True) if name)
    )


def decode(path: Path, report: ReadReport) -> str:
    text = as_text(path.read_bytes(), str(path), report)
    if not text or text.isspace():
        raise NoTableError(f"{path} is empty.")
    return text


def as_text(content: bytes, source: str, report: ReadReport) -> str:
    try:
        text = content.decode("utf-16" if content.startswith(_UTF_16_MARKS) else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
        if "\0" not in text:
            report.notes.append(f"{source} is not UTF-8, and was read as Windows-1252")
    if "\0" in text:
        raise NoTableError(f"{source} is not a text file. Unpack it, or export it as CSV.")
    return text if "\n" in text else text.replace("\r", "\n")


def _split_header(
    text: str, is_header: Callable[[Sequence[str]], bool], path: Path
) -> tuple[int, str, list[str], str]:
    """The header's line number, the separator, the column names, and the text below."""
    start, first_cells = 0, None
    for number in range(1, _HEADER_WITHIN + 1):
        end = text.find("\n", start) + 1 or len(text)
        line = text[start:end].strip("\r\n").replace("\r", " ")[: csv.field_size_limit()]
        splits = {
            s: next(csv.reader([line], delimiter=s, skipinitialspace=True), []) for s in _SEPARATORS
        }
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            names = [cell.strip() for cell in cells]
            if is_header(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise DataError(f"{path} has two columns named {twice[0]!r}.")
                return number, separator, names, text[end:]
            first_cells = first_cells or (names if any(names) else None)
        start = end
    raise NoHeaderError(str(path), first_cells or ["blank lines"])


def _parse_plain(body: str, separator: str, n_columns: int) -> pl.DataFrame | None:
    """Polars is fast, but can neither take stray quotes nor say which row is too long."""
    schema = {str(position): pl.String for position in range(n_columns)}
    try:
        frame = pl.read_csv(
            body.encode(), has_header=False, separator=separator, quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError:
        return None
    return frame.with_row_index(LINE, offset=1)


def _parse_carefully(
    body: str, separator: str, n_columns: int, quoted: bool, path: Path, header_line: int
) -> pl.DataFrame:
    columns = {str(position): pl.String for position in range(n_columns)}
    schema = pl.Schema({LINE: pl.UInt32, "overflows": pl.Boolean, **columns})
    # Tab-separated exports seldom quote, so there a quote that fails to parse is just a character.
    attempts = [quoted]
    if quoted and separator == "\t":
        attempts = [False] if _has_stray_quote(body, n_columns) else [True, False]
    shorter_limit = csv.field_size_limit(_LONGEST_FIELD)
    try:
        for with_quotes in attempts:
            rows = _rows(body, separator, n_columns, with_quotes)
            batches = [pl.DataFrame(schema=schema)]
            try:
                while batch := list(itertools.islice(rows, _BATCH_ROWS)):
                    batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
            except _BadRowError as error:
                line, cause = error.args
            else:
                return pl.concat(batches)
    finally:
        csv.field_size_limit(shorter_limit)
    raise DataError(f"{path}, line {header_line + line}: a quoted field is broken ({cause}).")


def _has_stray_quote(body: str, n_columns: int) -> bool:
    """Whether a quote is left open at a line's end, though every line is a whole row."""
    lines = [line for line in body.split("\n") if line.strip()]
    is_open = any(line.count('"') % 2 for line in lines)
    return is_open and all(line.count("\t") == n_columns - 1 for line in lines)


class _BadRowError(Exception):
    pass


def _rows(body: str, separator: str, n_columns: int, quoted: bool) -> Iterator[tuple[object, ...]]:
    reader = csv.reader(
        io.StringIO(body, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            overflows = any(cell.strip() for cell in cells[n_columns:])
            yield line, overflows, *cells[:n_columns], *[None] * (n_columns - len(cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadRowError(line, str(error)) from None
