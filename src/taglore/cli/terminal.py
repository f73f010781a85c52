"""Text for a terminal: escaping, notes on stderr and aligned tables."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

if TYPE_CHECKING:  # `taglore --help` imports this module
    from polars import DataFrame

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]  # by heading

TAG: Columns = {"tag": lambda row: row["tag"]}
SCORE: Columns = {"score": lambda row: f"{row['score']:.3f}"}

_WIDEST_PADDING = 72  # a longer cell widens only its own row


def escaped(text: str) -> str:
    """Escape the characters with which a title or tag could control the terminal."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(*lines: str) -> None:
    """Print to stderr, which keeps stdout for the answer."""
    with suppress(OSError):  # a full log must not stop the work
        for line in lines:
            print(escaped(line), file=sys.stderr)


def paragraphs(blocks: Iterable[Iterable[str]]) -> Iterator[str]:
    for number, lines in enumerate(blocks):
        if number:
            yield ""
        yield from lines


def for_each_query(
    answer: DataFrame, lines: Callable[[list[Row]], Iterable[str]], if_empty: str
) -> Iterator[str]:
    return paragraphs([[if_empty]] if answer.is_empty() else map(lines, by_query(answer)))


def by_query(answer: DataFrame) -> Iterator[list[Row]]:
    return (list(rows) for _, rows in groupby(answer.iter_rows(named=True), itemgetter("query")))


def item_columns(rows: Sequence[Row]) -> Columns:
    is_titled = any(row["title"] not in (None, row["item"]) for row in rows)
    title: Columns = {"title": lambda row: row["title"] or ""} if is_titled else {}
    return title | {"item": lambda row: row["item"]}


def ranked_table(rows: Sequence[Row], columns: Columns) -> Iterator[str]:
    cells = [[f"{row['rank']:>3}", *(cell(row) for cell in columns.values())] for row in rows]
    return aligned([["  #", *columns], *cells])


def plain_table(answer: DataFrame) -> Iterator[str]:
    def cell(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(one["label"] if isinstance(one, dict) else cell(one) for one in value)
        return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

    return aligned([answer.columns, *([*map(cell, row)] for row in answer.iter_rows())])


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[escaped(cell) for cell in row] for row in rows]
    widths = [
        min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)
    ]
    for row in cells:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        yield "  ".join(padded).rstrip()
