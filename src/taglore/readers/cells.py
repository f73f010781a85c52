"""Cutting delimited text into cells, by Polars where the quotes are in order."""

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
_CHUNK = 2**18  # bytes, which stay in the cache
_QUOTE, _LINE_FEED = b'"\n'


def parse_cells(
    body: memoryview, separator: str, width: int, quoted: bool, source: str, n_above: int
) -> pl.DataFrame:
    """`LINE`, `width` columns of text, and one more for whatever a row has beyond those."""
    names = [str(position) for position in range(width + 1)]
    content = b"".join([separator.join(names).encode(), b"\n", body])
    quoted = quoted and b'"' in content
    if quoted and separator == "\t" and _has_open_quote(content, width):
        quoted = False  # such exports seldom quote, so there a quote is just a character
    frame = None
    if not quoted or _are_quotes_in_order(content, separator):
        frame = _parse_quickly(content, separator, names, quoted)
    if frame is None:
        frame = _parse_carefully(str(body, "utf-8"), separator, names, quoted, source, n_above)
    return frame.with_columns(pl.col(LINE) + n_above)


def _chunks(content: bytes) -> Iterator[np.ndarray]:
    """Each with the byte before it and the byte after it. The content starts with no quote."""
    codes = np.frombuffer(content, np.uint8)
    for start in range(1, len(codes), _CHUNK):
        chunk = codes[start - 1 : start + _CHUNK + 1]
        yield chunk if start + _CHUNK < len(codes) else np.append(chunk, np.uint8(_LINE_FEED))


def _are_quotes_in_order(content: bytes, separator: str) -> bool:
    """Whether every other quote opens a field, and the next closes it. Polars takes it on trust."""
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
    """Whether a quote is left open at a line's end, though every line is a whole row."""
    line = pl.col("line")
    lines = pl.scan_lines(content, name="line").slice(1).filter(line.str.contains(r"\S"))
    is_open = (line.str.count_matches('"', literal=True) % 2 == 1).any()
    is_whole = (line.str.count_matches("\t", literal=True) == width - 1).all()
    return lines.select(is_open & is_whole).collect().item()


def _parse_quickly(
    content: bytes, separator: str, names: list[str], quoted: bool
) -> pl.DataFrame | None:
    try:
        frame = pl.read_csv(
            content, separator=separator, quote_char='"' if quoted else None, infer_schema=False
        )
    except pl.exceptions.PolarsError:  # a row is too long, and Polars cannot say which
        return None
    frame = frame.with_row_index(LINE, offset=1)
    n_lines = (
        sum(np.count_nonzero(c[1:-1] == _LINE_FEED) for c in _chunks(content)) if quoted else 0
    )
    if n_lines - content.endswith(b"\n") > len(frame):
        breaks = pl.sum_horizontal(pl.col(names).str.count_matches("\n", literal=True))
        frame = frame.with_columns(pl.col(LINE) + breaks.cum_sum() - breaks)
    return frame


def _parse_carefully(
    body: str, separator: str, names: list[str], quoted: bool, source: str, n_above: int
) -> pl.DataFrame:
    schema = pl.Schema({LINE: pl.UInt32, **dict.fromkeys(names, pl.String)})
    rows = _rows(io.StringIO(body, newline="").readlines(), separator, len(names) - 1, quoted)
    batches = [pl.DataFrame(schema=schema)]
    shorter_limit = csv.field_size_limit(MAX_FIELD_BYTES)
    try:
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    except _LongFieldError as error:
        raise too_long(f"{source}, line {n_above + error.args[0]}") from None
    except _OpenQuoteError as error:
        raise DataError(
            f"{source}, line {n_above + error.args[0]}: a quote is left open, and it is not clear "
            "where its field ends. Close it, or remove it."
        ) from None
    finally:
        csv.field_size_limit(shorter_limit)
    return pl.concat(batches)


class _OpenQuoteError(Exception):
    pass


class _LongFieldError(Exception):
    pass


def _rows(
    lines: list[str], separator: str, width: int, quoted: bool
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
                    raise csv.Error  # two stray quotes, which would swallow the rows between them
                yield row(done, cells)
                done = end
        except csv.Error:
            if len(lines[done]) > MAX_FIELD_BYTES:
                raise _LongFieldError(done + 1) from None
            cells = _with_stray_quotes(lines[done].rstrip("\r\n"), separator)
            is_row = len(cells) >= width and _are_rows(lines[done + 1 : done + 2], separator, width)
            if not is_row and lines[done].count('"') % 2:
                raise _OpenQuoteError(done + 1) from None
            yield row(done, cells)
            done += 1


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    return all(line.count(separator) >= width - 1 for line in lines if line.strip())


def _with_stray_quotes(line: str, separator: str) -> list[str]:
    """Quotes mark a field only if they stand at both its ends. Others are part of the text."""
    mark = re.escape(separator)
    inner = rf'(?:""|[^"]|"(?! *(?:{mark}|$))(?<!{mark}"))*+'
    fields = re.findall(rf'(?:^|{mark})(?: *"({inner})" *(?={mark}|$)|([^{mark}]*))', line)
    return [within.replace('""', '"') or bare for within, bare in fields]
