"""Answers as lines for people to read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl
from rich.cells import cell_len

from taglore.cli.terminal import inert

_WIDEST_PADDING = 44  # a longer cell pushes its own row out, and not every row
_SLIGHT_INTEREST = 0.05


def similar_lines(answer: pl.DataFrame, shown: Callable[[str], str]) -> Iterator[str]:
    if answer.is_empty():
        yield "No item is eligible."
    for number, (_, group) in enumerate(groupby(answer.iter_rows(named=True), itemgetter("query"))):
        rows = list(group)
        source = inert(shown(rows[0]["source"]))
        if number:
            yield ""
        if rows[0]["basis"] == "model":
            yield f"Similar to {source}"
        else:
            yield f"Nothing is known about {source}, so these are the popular items"
        titled = any(row["title"] not in (None, row["item"]) for row in rows)
        yield from _aligned(
            [
                ("  #", *(["title"] * titled), "item", "score", "because"),
                *(_similar_cells(row, titled) for row in rows),
            ]
        )


def topic_lines(topics: pl.DataFrame, interests: pl.DataFrame | None) -> Iterator[str]:
    """The topics that have any tags, largest first."""
    used = topics.filter(pl.col("share") > 0).sort("share", descending=True, maintain_order=True)
    for number, row in enumerate(used.iter_rows(named=True)):
        if number:
            yield ""
        yield f"Topic {row['topic']} ({row['share']:.1%}): {_listed(row['tags'])}"
        names = (title or item for title, item in zip(row["titles"], row["items"], strict=True))
        yield f"  items: {_listed(names, '; ')}"
        if interests is not None:
            wordings = interests.filter(pl.col("share") >= _SLIGHT_INTEREST, topic=row["topic"])
            for interest, share, tags in wordings.select("interest", "share", "tags").iter_rows():
                yield f"  interest {interest} ({share:.0%}): {_listed(tags)}"


def _similar_cells(row: dict[str, Any], titled: bool) -> list[str]:
    by_kind = groupby(row["because"], itemgetter("kind"))
    because = "; ".join(", ".join(reason["label"] for reason in group) for _, group in by_kind)
    title = [row["title"] or ""] * titled
    return [f"{row['rank']:>3}", *title, row["item"], f"{row['score']:.3f}", because]


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    return inert(separator.join(names))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [
        min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)
    ]
    for row in cells:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        yield "  ".join(padded).rstrip()
