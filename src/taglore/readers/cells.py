"""Splitting delimited text into cells: with Polars if it is well quoted, and else with `csv`.

At a stray quote both merge the rows that follow into one field, so such a line is split here.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from taglore.data.cleaning import LINE
from taglore.errors import DataError
from taglore.readers.files import MAX_FIELD_BYTES, too_long

_BATCH_ROWS = 100_000
_CHUNK = 2**18  # bytes, few enough to stay in the CPU cache
_QUOTE, _LINE_FEED = b'"\n'


def parse_cells(
    body: memoryview, separator: str, width: int, quoted: bool, source: str, n_above: int
) -> pl.DataFrame:
    """Returns `LINE`, `width` text columns, and one more column for a row's surplus fields."""
    names = [str(position) for position in range(width + 1)]
    content = b"".join([separator.join(names).encode(), b"\n", body])
    quoted = quoted and b'"' in content
    if quoted and separator == "\t" and _has_open_quote(content, width):
        quoted = False  # TSV exports seldom quote, so the quote is a literal character
    frame = None
    if not quoted or _is_well_quoted(content, separator):
        frame = _parse_with_polars(content, separator, names, quoted)
    if frame is None:
        frame = _parse_with_csv(str(body, "utf-8"), separator, names, quoted, source, n_above)
    return frame.with_columns(pl.col(LINE) + n_above)


def _chunks(content: bytes) -> Iterator[np.ndarray]:
    """Yields chunks with one byte of overlap on each side. The first byte is never a quote."""
    codes = np.frombuffer(content, np.uint8)
    for start in range(1, len(codes), _CHUNK):
        chunk = codes[start - 1 : start + _CHUNK + 1]
        yield chunk if start + _CHUNK < len(codes) else np.append(chunk, np.uint8(_LINE_FEED))


def _is_well_quoted(content: bytes, separator: str) -> bool:
    """Whether quotes alternately open and close fields. Polars assumes so without checking."""
    is_edge = np.zeros(256, bool)
    is_edge[list(f'"\r\n{separator}'.encode())] = True
    n_seen = 0
    for chunk in _chunks(content):
        quotes = np.flatnonzero(chunk[1:-1] == _QUOTE)
        opening, closing = quotes[n_seen % 2 :: 2], quotes[1 - n_seen % 2 :: 2]
        if not (
            is_edge.take(chunk.take(opening)).all() and is_edge.take(chunk[2:].take(closing)).all()
        ):
            return False
        n_seen += len(quotes)
    return n_seen % 2 == 0


def _has_open_quote(content: bytes, width: int) -> bool:
    """Whether some line has an odd number of quotes, although every line is a complete row."""
    line = pl.col("line")
    lines = pl.scan_lines(content, name="line").slice(1).filter(line.str.contains(r"\S"))
    is_open = (line.str.count_matches('"', literal=True) % 2 == 1).any()
    is_whole = (line.str.count_matches("\t", literal=True) == width - 1).all()
    return lines.select(is_open & is_whole).collect().item()


def _parse_with_polars(
    content: bytes, separator: str, names: list[str], quoted: bool
) -> pl.DataFrame | None:
    try:
        frame = pl.read_csv(
            content, separator=separator, quote_char='"' if quoted else None, infer_schema=False
        )
    except pl.exceptions.PolarsError:  # a row is too long, and Polars cannot say which
        return None
    frame = frame.with_row_index(LINE, offset=1)
    if not quoted:
        return frame
    n_lines = sum(np.count_nonzero(chunk[1:-1] == _LINE_FEED) for chunk in _chunks(content))
    if n_lines - content.endswith(b"\n") > len(frame):  # some fields span lines
        breaks = pl.sum_horizontal(pl.col(names).str.count_matches("\n", literal=True))
        frame = frame.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks)
    return frame


def _parse_with_csv(
    body: str, separator: str, names: list[str], quoted: bool, source: str, n_above: int
) -> pl.DataFrame:
    schema = pl.Schema({LINE: pl.UInt32, **dict.fromkeys(names, pl.String)})
    lines = io.StringIO(body, newline="").readlines()
    rows = _rows(lines, separator, len(names) - 1, quoted, source, n_above)
    batches = [pl.DataFrame(schema=schema)]
    previous_limit = csv.field_size_limit(MAX_FIELD_BYTES)
    try:
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    finally:
        csv.field_size_limit(previous_limit)
    return pl.concat(batches)


def _rows(
    lines: list[str], separator: str, width: int, quoted: bool, source: str, n_above: int
) -> Iterator[tuple[object, ...]]:
    def row(number: int, cells: list[str]) -> tuple[object, ...]:
        return number + 1, *cells[:width], *[None] * (width - len(cells)), "".join(cells[width:])

    done = 0
    while done < len(lines):
        start = done
        reader = csv.reader(
            (lines[number] for number in range(start, len(lines))),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > done + 1 and _are_rows(lines[done:end], separator, width):
                    raise csv.Error  # two stray quotes would merge the rows between them
                yield row(done, cells)
                done = end
        except csv.Error:
            where = f"{source}, line {n_above + done + 1}"
            if len(lines[done]) > MAX_FIELD_BYTES:
                raise too_long(where) from None
            cells = _split_leniently(lines[done].rstrip("\r\n"), separator)
            is_row = len(cells) >= width and _are_rows(lines[done + 1 : done + 2], separator, width)
            if not is_row and lines[done].count('"') % 2:
                raise DataError(
                    f"{where}: a quote is left open, and it is not clear where its field ends. "
                    "Close it, or remove it."
                ) from None
            yield row(done, cells)
            done += 1


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    return all(line.count(separator) >= width - 1 for line in lines if line.strip())


def _split_leniently(line: str, separator: str) -> list[str]:
    """Splits a line whose quotes are literal, except for pairs that enclose a whole field."""
    mark = re.escape(separator)
    inner = rf'(?:""|[^"]|"(?! *(?:{mark}|$))(?<!{mark}"))*+'
    fields = re.findall(rf'(?:^|{mark})(?: *"({inner})" *(?={mark}|$)|([^{mark}]*))', line)
    return [within.replace('""', '"') or bare for within, bare in fields]
