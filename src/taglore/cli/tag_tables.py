"""Answers that weigh tags up, as lines for people to read."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from taglore.cli.tables import Row, aligned, by_query
from taglore.cli.terminal import inert

Column = Callable[[Row], str]

_CAUTIONS = {
    "thin": "Caution: too little is known of this tag and its fans to be sure.",
    "unstable": "Caution: this list changes from one training run to the next.",
}
_SCORE: dict[str, Column] = {"score": lambda row: f"{row['score']:.3f}"}
_TAG: dict[str, Column] = {"tag": lambda row: row["tag"]}
_BECAUSE: dict[str, Column] = {
    "because": lambda row: "; ".join(r["label"] for r in row["because"] if r["kind"] != "tag")
}


def best_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        first = rows[0]
        if first["basis"] == "popular":
            yield inert(f"Nothing is known about {first['tag']}, so these are the popular items")
            yield from _table(rows, _item_columns(rows))
            return
        steadiness = "" if first["stability"] is None else f" (stability {first['stability']:.2f})"
        yield inert(f"The best at {first['tag']}{steadiness}")
        by_popularity: dict[str, Column] = {"by popularity": lambda r: f"#{r['popularity_rank']}"}
        yield from _table(rows, _item_columns(rows) | _SCORE | by_popularity | _BECAUSE)
        if first["caution"]:
            yield _CAUTIONS[first["caution"]]

    return _each(answer, lines, "No item is eligible.")


def audit_lines(answer: pl.DataFrame, shown: Callable[[str], str]) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield inert(f"The tags of {shown(rows[0]['item'])}, the most trusted first")
        yield from _table(rows, _TAG | _SCORE | _BECAUSE)

    return _each(answer, lines, "There are no tags to audit.")


def doubtful_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield "The least trusted tags, where 0.5 is neutral"
        yield from _table(rows, _item_columns(rows) | _TAG | _SCORE | _BECAUSE)

    return _each(answer, lines, "No tag is eligible.")


def related_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        columns: dict[str, Column] = {"tag": lambda row: row["related"]}
        if rows[0]["basis"] == "model":
            yield inert(f"Those who care for {rows[0]['tag']} also care for")
            columns["correlation"] = lambda row: f"{row['correlation']:.2f}"
            columns["prior"] = lambda row: f"{row['prior']:.2f}"
        else:
            yield inert(f"No correlations were learned for {rows[0]['tag']}. Its items also have")
            columns["cosine"] = lambda row: f"{row['prior']:.2f}"
        yield from _table(rows, columns)

    return _each(answer, lines, "No tag is related.")


def _each(
    answer: pl.DataFrame, lines: Callable[[list[Row]], Iterator[str]], if_empty: str
) -> Iterator[str]:
    if answer.is_empty():
        yield if_empty
    for number, rows in enumerate(by_query(answer)):
        if number:
            yield ""
        yield from lines(rows)


def _item_columns(rows: Sequence[Row]) -> dict[str, Column]:
    is_titled = any(row["title"] not in (None, row["item"]) for row in rows)
    title: dict[str, Column] = {"title": lambda row: row["title"] or ""} if is_titled else {}
    return title | {"item": lambda row: row["item"]}


def _table(rows: Sequence[Row], columns: dict[str, Column]) -> Iterator[str]:
    cells = [[f"{row['rank']:>3}", *(cell(row) for cell in columns.values())] for row in rows]
    return aligned([["  #", *columns], *cells])
