"""Laying answers out as lines: a paragraph for each query, with a table in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl
from rich.cells import cell_len

from taglore.cli.terminal import inert

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]  # by heading

TAG: Columns = {"tag": lambda row: row["tag"]}
SCORE: Columns = {"score": lambda row: f"{row['score']:.3f}"}

_WIDEST_PADDING = 72  # a longer cell pushes its own row out, and not every row


def paragraphs(blocks: Iterable[Iterable[str]]) -> Iterator[str]:
    for number, lines in enumerate(blocks):
        if number:
            yield ""
        yield from lines


def for_each_query(
    answer: pl.DataFrame, lines: Callable[[list[Row]], Iterable[str]], if_empty: str
) -> Iterator[str]:
    return paragraphs([[if_empty]] if answer.is_empty() else map(lines, by_query(answer)))


def by_query(answer: pl.DataFrame) -> Iterator[list[Row]]:
    return (list(rows) for _, rows in groupby(answer.iter_rows(named=True), itemgetter("query")))


def item_columns(rows: Sequence[Row]) -> Columns:
    is_titled = any(row["title"] not in (None, row["item"]) for row in rows)
    title: Columns = {"title": lambda row: row["title"] or ""} if is_titled else {}
    return title | {"item": lambda row: row["item"]}


def ranked_table(rows: Sequence[Row], columns: Columns) -> Iterator[str]:
    cells = [[f"{row['rank']:>3}", *(cell(row) for cell in columns.values())] for row in rows]
    return aligned([["  #", *columns], *cells])


def plain_table(answer: pl.DataFrame) -> Iterator[str]:
    def cell(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(one["label"] if isinstance(one, dict) else cell(one) for one in value)
        return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

    return aligned([answer.columns, *([*map(cell, row)] for row in answer.iter_rows())])


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [
        min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)
    ]
    for row in cells:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        yield "  ".join(padded).rstrip()
