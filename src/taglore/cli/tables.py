"""Answers as lines for people to read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl
from rich.cells import cell_len

from taglore.cli.terminal import inert
from taglore.data.report import counted

Row = dict[str, Any]

_WIDEST_PADDING = 44  # a longer cell pushes its own row out, and not every row
_SLIGHT_INTEREST = 0.05


def similar_lines(
    answer: pl.DataFrame, shown: Callable[[str], str], tags: list[str] | None = None
) -> Iterator[str]:
    """`tags` are the new item's, if one was asked about."""

    def heading(row: Row) -> str:
        source = f"an item tagged {', '.join(tags)}" if tags else shown(row["source"])
        return _heading("Similar to", source, row["basis"])

    return _ranked_lines(answer, heading)


def search_lines(answer: pl.DataFrame, queries: list[list[str]], user: str | None) -> Iterator[str]:
    def heading(row: Row) -> str:
        meant = "" if user is None or row["basis"] == "popular" else f", for user {user}"
        return _heading("Items for", ", ".join(queries[row["query"]]) + meant, row["basis"])

    return _ranked_lines(answer, heading)


def recommend_lines(answer: pl.DataFrame, likes: Sequence[str] = ()) -> Iterator[str]:
    """`likes` are the items and tags that were given."""

    def heading(row: Row) -> str:
        if row["user"] is None and not likes:
            return "The popular items, for nobody in particular"
        who = "someone" if row["user"] is None else f"user {row['user']}"
        who += f" who likes {'; '.join(likes)}" if likes else ""
        if row["basis"] == "popular":
            return f"There is nothing to go by for {who}, so these are the popular items"
        return _heading("Recommended for", who, row["basis"])

    return _ranked_lines(answer, heading)


def evaluation_lines(figures: pl.DataFrame) -> Iterator[str]:
    for (job,), rows in figures.group_by("job", maintain_order=True):
        yield f"{job}, on {counted(rows['questions'][0], 'held-out question')}"
        table = [["  method", *rows["metric"].unique(maintain_order=True)]]
        for (method,), marks in rows.group_by("method", maintain_order=True):
            cells = (
                f"{score:.3f} ±{max(score - low, high - score):.3f}"
                for score, low, high in marks.select("score", "low", "high").iter_rows()
            )
            table.append([f"  {method}", *cells])
        yield from aligned(table)
        yield ""
    yield "Higher is better. ± gives the 95% confidence interval."


def sense_lines(answer: pl.DataFrame) -> Iterator[str]:
    if answer.is_empty():
        yield "No such tag is in use."
    for number, rows in enumerate(by_query(answer)):
        if number:
            yield ""
        yield f"{inert(rows[0]['tag'])} has {counted(len(rows), 'sense')}"
        for row in rows:
            yield f"  {row['share']:>4.0%}  with {_listed(row['tags']) or 'no other tag'}"
            yield f"        as in {_titles(row)}"


def topic_lines(topics: pl.DataFrame, interests: pl.DataFrame | None) -> Iterator[str]:
    """The topics that have any tags, largest first."""
    used = topics.filter(pl.col("share") > 0).sort("share", descending=True, maintain_order=True)
    for number, row in enumerate(used.iter_rows(named=True)):
        if number:
            yield ""
        yield f"Topic {row['topic']} ({row['share']:.1%}): {_listed(row['tags'])}"
        yield f"  items: {_titles(row)}"
        if interests is not None:
            wordings = interests.filter(pl.col("share") >= _SLIGHT_INTEREST, topic=row["topic"])
            for interest, share, tags in wordings.select("interest", "share", "tags").iter_rows():
                yield f"  interest {interest} ({share:.0%}): {_listed(tags)}"


def by_query(answer: pl.DataFrame) -> Iterator[list[Row]]:
    return (list(rows) for _, rows in groupby(answer.iter_rows(named=True), itemgetter("query")))


def _heading(opening: str, subject: str, basis: str) -> str:
    if basis == "popular":
        return f"Nothing is known about {subject}, so these are the popular items"
    return f"{opening} {subject}{' (passing over what is unknown)' * (basis == 'partial')}"


def _ranked_lines(answer: pl.DataFrame, heading: Callable[[Row], str]) -> Iterator[str]:
    if answer.is_empty():
        yield "No item is eligible."
    for number, rows in enumerate(by_query(answer)):
        if number:
            yield ""
        yield inert(heading(rows[0]))
        titled = any(row["title"] not in (None, row["item"]) for row in rows)
        digits = 3 if rows[0]["score"] >= 0.1 else 5  # PLSA's chances are small
        yield from aligned(
            [
                ("  #", *(["title"] * titled), "item", "score", "because"),
                *(_item_cells(row, titled, digits) for row in rows),
            ]
        )


def _item_cells(row: Row, titled: bool, digits: int) -> list[str]:
    because = "; ".join(
        _of_one_kind(kind, [reason["label"] for reason in reasons])
        for kind, reasons in groupby(row["because"], itemgetter("kind"))
    )
    title = [row["title"] or ""] * titled
    return [f"{row['rank']:>3}", *title, row["item"], f"{row['score']:.{digits}f}", because]


def _of_one_kind(kind: str, labels: list[str]) -> str:
    if kind == "item":
        return f"goes with {' and '.join(labels)}"
    return ", ".join(f'"{label}"' if kind == "word" else label for label in labels)


def _titles(row: Row) -> str:
    names = (title or item for title, item in zip(row["titles"], row["items"], strict=True))
    return _listed(names, "; ")


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    return inert(separator.join(names))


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
