"""Answers that weigh tags up, as lines for people to read."""

from collections.abc import Callable, Iterator

import polars as pl

from taglore.cli.layout import SCORE, TAG, Columns, Row, for_each_query, item_columns, ranked_table
from taglore.cli.terminal import inert

_CAUTIONS = {
    "thin": "Caution: too little is known of this tag and its fans to be sure.",
    "unstable": "Caution: this list changes from one training run to the next.",
}
_BECAUSE: Columns = {
    "because": lambda row: "; ".join(r["label"] for r in row["because"] if r["kind"] != "tag")
}


def best_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        first = rows[0]
        if first["basis"] == "popular":
            yield inert(f"Nothing is known about {first['tag']}, so these are the popular items")
            yield from ranked_table(rows, item_columns(rows))
            return
        steadiness = "" if first["stability"] is None else f" (stability {first['stability']:.2f})"
        yield inert(f"The best at {first['tag']}{steadiness}")
        by_popularity: Columns = {"by popularity": lambda r: f"#{r['popularity_rank']}"}
        yield from ranked_table(rows, item_columns(rows) | SCORE | by_popularity | _BECAUSE)
        if first["caution"]:
            yield _CAUTIONS[first["caution"]]

    return for_each_query(answer, lines, "No item is eligible.")


def audit_lines(answer: pl.DataFrame, shown: Callable[[str], str]) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield inert(f"The tags of {shown(rows[0]['item'])}, the most trusted first")
        yield from ranked_table(rows, TAG | SCORE | _BECAUSE)

    return for_each_query(answer, lines, "There are no tags to audit.")


def doubtful_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield "The least trusted tags, where 0.5 is neutral"
        yield from ranked_table(rows, item_columns(rows) | TAG | SCORE | _BECAUSE)

    return for_each_query(answer, lines, "No tag is eligible.")


def related_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        columns: Columns = {"tag": lambda row: row["related"]}
        if rows[0]["basis"] == "model":
            yield inert(f"Those who care for {rows[0]['tag']} also care for")
            columns["correlation"] = lambda row: f"{row['correlation']:.2f}"
            columns["prior"] = lambda row: f"{row['prior']:.2f}"
        else:
            yield inert(f"No correlations were learned for {rows[0]['tag']}. Its items also have")
            columns["cosine"] = lambda row: f"{row['prior']:.2f}"
        yield from ranked_table(rows, columns)

    return for_each_query(answer, lines, "No tag is related.")
