"""Answers as lines for people to read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, starmap
from operator import itemgetter

import polars as pl

from taglore.cli.layout import (
    Columns,
    Row,
    aligned,
    for_each_query,
    item_columns,
    paragraphs,
    ranked_table,
)
from taglore.cli.terminal import inert
from taglore.data.report import counted

_SLIGHT_INTEREST = 0.05
_LONGEST_TITLE = 50  # where several share a line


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
        metrics = rows["metric"].unique(maintain_order=True)
        table = [["  method", *metrics, f"gain in {metrics[0]}"]]
        for (method,), marks in rows.group_by("method", maintain_order=True):
            scores = marks.select("score", "low", "high").iter_rows()
            gain = _with_margin(*marks.select("gain", "gain_low", "gain_high").row(0), sign="+")
            is_first = method == rows["method"][0]
            table.append([f"  {method}", *starmap(_with_margin, scores), "" if is_first else gain])
        yield from aligned(table)
        yield ""
    yield "Higher is better. ± gives the 95% confidence interval. A gain is over the first method."


def report_lines(report: pl.DataFrame) -> Iterator[str]:
    def lines(rows: pl.DataFrame) -> Iterator[str]:
        is_learned = rows["score"].count() > 0
        yield rows["job"][0] + (", whose weights are fixed for lack of data" * (not is_learned))
        cells = (
            (f"  {part}", *("" if figure is None else f"{figure:.3f}" for figure in figures))
            for part, *figures in rows.select("part", "weight", "score").iter_rows()
            if figures != [None, None]
        )
        yield from aligned([("  part", "weight", rows["metric"][0] * is_learned), *cells])

    if report.is_empty():
        yield "This model has no blends. `taglore evaluate` measures a published model."
    yield from paragraphs(map(lines, report.partition_by("job")))


def find_lines(answer: pl.DataFrame, texts: list[str]) -> Iterator[str]:
    def lines(query: int, text: str) -> Iterator[str]:
        rows = answer.filter(query=query).to_dicts()
        yield inert(f"Titles like {text}" if rows else f"No title is like {text}.")
        yield from ranked_table(rows, item_columns(rows)) if rows else ()

    return paragraphs(lines(*asked) for asked in enumerate(texts))


def sense_lines(answer: pl.DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield f"{inert(rows[0]['tag'])} has {counted(len(rows), 'sense')}"
        for row in rows:
            yield f"  {row['share']:>4.0%}  with {_listed(row['tags']) or 'no other tag'}"
            yield f"        as in {_titles(row)}"

    return for_each_query(answer, lines, "No such tag is in use.")


def topic_lines(topics: pl.DataFrame, interests: pl.DataFrame | None = None) -> Iterator[str]:
    """The topics that have any tags, largest first."""

    def lines(row: Row) -> Iterator[str]:
        yield f"Topic {row['topic']} ({row['share']:.1%}): {_listed(row['tags'])}"
        yield f"  items: {_titles(row)}"
        if interests is not None:
            wordings = interests.filter(pl.col("share") >= _SLIGHT_INTEREST, topic=row["topic"])
            for interest, share, tags in wordings.select("interest", "share", "tags").iter_rows():
                yield f"  interest {interest} ({share:.0%}): {_listed(tags)}"

    used = topics.filter(pl.col("share") > 0).sort("share", descending=True, maintain_order=True)
    return paragraphs(map(lines, used.iter_rows(named=True)))


def _with_margin(figure: float, low: float, high: float, *, sign: str = "") -> str:
    return f"{figure:{sign}.3f} ±{max(figure - low, high - figure):.3f}"


def _heading(opening: str, subject: str, basis: str) -> str:
    if basis == "popular":
        return f"Nothing is known about {subject}, so these are the popular items"
    return f"{opening} {subject}{' (passing over what is unknown)' * (basis == 'partial')}"


def _ranked_lines(answer: pl.DataFrame, heading: Callable[[Row], str]) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield inert(heading(rows[0]))
        digits = 3 if rows[0]["score"] >= 0.1 else 5  # PLSA's chances are small
        columns: Columns = {"score": lambda row: f"{row['score']:.{digits}f}", "because": _because}
        yield from ranked_table(rows, item_columns(rows) | columns)

    return for_each_query(answer, lines, "No item is eligible.")


def _because(row: Row) -> str:
    return "; ".join(
        _of_one_kind(kind, [reason["label"] for reason in reasons])
        for kind, reasons in groupby(row["because"], itemgetter("kind"))
    )


def _of_one_kind(kind: str, labels: list[str]) -> str:
    if kind == "item":
        return f"goes with {' and '.join(labels)}"
    return ", ".join(f'"{label}"' if kind == "word" else label for label in labels)


def _titles(row: Row) -> str:
    names = (title or item for title, item in zip(row["titles"], row["items"], strict=True))
    cut = (
        name if len(name) <= _LONGEST_TITLE else f"{name[: _LONGEST_TITLE - 3]}..."
        for name in names
    )
    return _listed(cut, "; ")


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    return inert(separator.join(names))
