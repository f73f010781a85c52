"""Formats each answer as a table for people. `text_tables` has those that show a text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, starmap
from operator import itemgetter
from typing import TYPE_CHECKING

from taglore.cli.terminal import (
    SCORE,
    TAG,
    Columns,
    Row,
    aligned,
    escaped,
    for_each_query,
    item_columns,
    paragraphs,
    ranked_table,
)
from taglore.data.report import counted

if TYPE_CHECKING:  # `taglore --help` imports this module
    from polars import DataFrame

_MIN_INTEREST_SHARE = 0.05
_LONGEST_TITLE = 50  # where several share a line
_CAUTIONS = {
    "thin": "Caution: too little is known of this tag and its fans to be sure.",
    "unstable": "Caution: this list changes from one training run to the next.",
}
_BECAUSE: Columns = {
    "because": lambda row: "; ".join(r["label"] for r in row["because"] if r["kind"] != "tag")
}


def similar_lines(
    answer: DataFrame, shown: Callable[[str], str], new: list[str] | None = None
) -> Iterator[str]:
    """`new` describes each query, where they are about new items."""

    def heading(row: Row) -> str:
        source = new[row["query"]] if new else shown(row["source"])
        return _heading("Similar to", source, row)

    def of_new(query: int, name: str) -> Iterable[str]:
        rows = answer.filter(query=query)
        return _ranked_lines(rows, heading) if len(rows) else [escaped(f"Nothing is like {name}.")]

    return paragraphs(starmap(of_new, enumerate(new))) if new else _ranked_lines(answer, heading)


def search_lines(answer: DataFrame, queries: list[list[str]], user: str | None) -> Iterator[str]:
    def heading(row: Row) -> str:
        for_user = "" if user is None or row["basis"] == "popular" else f", for user {user}"
        return _heading("Items for", ", ".join(queries[row["query"]]) + for_user, row)

    return _ranked_lines(answer, heading)


def recommend_lines(
    answer: DataFrame, likes: Sequence[str] = (), clicks: Sequence[str] = ()
) -> Iterator[str]:
    """`likes` are the items and tags that were given."""

    def heading(row: Row) -> str:
        if row["user"] is None and not (likes or clicks):
            return "The popular items"
        who = "someone" if row["user"] is None else f"user {row['user']}"
        who += f" who likes {'; '.join(likes)}" if likes else ""
        who += f" after {'; '.join(clicks)}" if clicks else ""
        return _heading("Recommended for", who, row)

    return _ranked_lines(answer, heading)


def evaluation_lines(figures: DataFrame) -> Iterator[str]:
    for (job,), rows in figures.group_by("job", maintain_order=True):
        examples = counted(rows["questions"][0], "held-out example")
        yield f"{job}, on {examples}: {rows['verdict'][0]}"
        metrics = rows["metric"].unique(maintain_order=True)
        table = [["  method", *metrics, f"gain in {metrics[0]}"]]
        for (method,), results in rows.group_by("method", maintain_order=True):
            scores = results.select("score", "low", "high").iter_rows()
            gain = _with_interval(*results.select("gain", "gain_low", "gain_high").row(0), sign="+")
            is_first = method == rows["method"][0]
            table.append(
                [f"  {method}", *starmap(_with_interval, scores), "" if is_first else gain]
            )
        yield from aligned(table)
        yield ""
    yield "Higher is better. ± gives the 95% confidence interval. A gain is over the first method."
    yield "The verdict is the first method's, against the last."


def report_lines(report: DataFrame) -> Iterator[str]:
    def lines(rows: DataFrame) -> Iterator[str]:
        verdict, has_scores = rows["verdict"][0], rows["score"].count() > 0
        yield rows["job"][0] + (f": {verdict}" if verdict else ", with fixed weights")
        cells = (
            (f"  {part}", signal or "", *("" if one is None else f"{one:.3f}" for one in figures))
            for part, signal, *figures in rows["part", "signal", "weight", "score"].iter_rows()
            if figures != [None, None]
        )
        yield from aligned([("  part", "signal", "weight", rows["metric"][0] * has_scores), *cells])

    if report.is_empty():
        yield "This model has no blends. `taglore evaluate` measures a published model."
    yield from paragraphs(map(lines, report.partition_by("job")))


def find_lines(answer: DataFrame, texts: list[str]) -> Iterator[str]:
    def lines(query: int, text: str) -> Iterator[str]:
        rows = answer.filter(query=query).to_dicts()
        yield escaped(f"Titles like {text}" if rows else f"No title is like {text}.")
        yield from ranked_table(rows, item_columns(rows)) if rows else ()

    return paragraphs(lines(*asked) for asked in enumerate(texts))


def sense_lines(answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield f"{escaped(rows[0]['tag'])} has {counted(len(rows), 'sense')}"
        for row in rows:
            yield f"  {row['share']:>4.0%}  with {_listed(row['tags']) or 'no other tag'}"
            yield f"        as in {_titles(row)}"

    return for_each_query(answer, lines, "No such tag is in use.")


def topic_lines(topics: DataFrame, interests: DataFrame | None = None) -> Iterator[str]:
    """List the topics that have any tokens, largest first."""

    def lines(row: Row) -> Iterator[str]:
        tags, words = row["tags"], row.get("words", [])
        yield f"Topic {row['topic']} ({row['share']:.1%}): {_listed(tags or words)}"
        if tags and words:
            yield f"  words: {_listed(words)}"
        yield f"  items: {_titles(row)}"
        for one in () if interests is None else interests.filter(topic=row["topic"]).to_dicts():
            if one["share"] >= _MIN_INTEREST_SHARE:
                yield f"  interest {one['interest']} ({one['share']:.0%}): {_listed(one['tags'])}"

    rows = topics.sort("share", descending=True, maintain_order=True).to_dicts()
    return paragraphs(lines(row) for row in rows if row["share"] > 0)


def topic_term_lines(terms: DataFrame) -> Iterator[str]:
    for (topic, kind), rows in terms.group_by("topic", "kind", maintain_order=True):
        weighted = (f"{term} {score:.3f}" for term, score in rows["term", "score"].iter_rows())
        yield f"Topic {topic}, {kind}s: {_listed(weighted)}"


def top_word_lines(answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield escaped(f"The words of {rows[0]['tag']}")
        yield from ranked_table(rows, {"word": itemgetter("word"), **SCORE})

    return for_each_query(answer, lines, "No text with words has this tag.")


def _with_interval(figure: float, low: float, high: float, *, sign: str = "") -> str:
    return f"{figure:{sign}.3f} ±{max(figure - low, high - figure):.3f}"


def _heading(opening: str, subject: str, first: Row) -> str:
    if (basis := first["basis"]) == "popular":
        nothing = "Nothing is known about" if first["score"] else "Nothing is linked to"
        return f"{nothing} {subject}, so these are the popular items"
    return f"{opening} {subject}{' (ignoring unknown names)' * (basis == 'partial')}"


def _ranked_lines(answer: DataFrame, heading: Callable[[Row], str]) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield escaped(heading(rows[0]))
        digits = 5 if 0 < rows[0]["score"] < 0.1 else 3  # PLSA's probabilities are small
        columns: Columns = {"score": lambda row: f"{row['score']:.{digits}f}", "because": _because}
        yield from ranked_table(rows, item_columns(rows) | columns)

    return for_each_query(answer, lines, "No item is eligible.")


def _because(row: Row) -> str:
    if row.get("basis") == "popular" and not row["score"]:
        return "(no evidence)"
    return "; ".join(
        _reasons_of_kind(kind, [reason["label"] for reason in reasons])
        for kind, reasons in groupby(row["because"], itemgetter("kind"))
    )


def _reasons_of_kind(kind: str, labels: list[str]) -> str:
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
    return escaped(separator.join(names))


def best_lines(answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        first = rows[0]
        if first["basis"] == "popular":
            yield escaped(_heading("The best at", first["tag"], first))
            yield from ranked_table(rows, item_columns(rows))
            return
        stability = "" if first["stability"] is None else f" (stability {first['stability']:.2f})"
        yield escaped(f"The best at {first['tag']}{stability}")
        by_popularity: Columns = {"by popularity": lambda r: f"#{r['popularity_rank']}"}
        yield from ranked_table(rows, item_columns(rows) | SCORE | by_popularity | _BECAUSE)
        if first["caution"]:
            yield _CAUTIONS[first["caution"]]

    return for_each_query(answer, lines, "No item is eligible.")


def audit_lines(answer: DataFrame, shown: Callable[[str], str]) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield escaped(f"The tags of {shown(rows[0]['item'])}, the most trusted first")
        yield from ranked_table(rows, TAG | SCORE | _BECAUSE)

    return for_each_query(answer, lines, "There are no tags to audit.")


def doubtful_lines(answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        yield "The least trusted tags, where 0.5 is neutral"
        yield from ranked_table(rows, item_columns(rows) | TAG | SCORE | _BECAUSE)

    return for_each_query(answer, lines, "No tag is eligible.")


def other_tag_lines(column: str, answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        heading = "Perhaps the same as" if column == "synonym" else f"{column.title()} than"
        yield escaped(f"{heading} {rows[0]['tag']}")
        yield from ranked_table(rows, {"tag": itemgetter(column)} | SCORE | _BECAUSE)

    return for_each_query(answer, lines, "No tag is likely.")


def missing_lines(answer: DataFrame) -> Iterator[str]:
    if not (rows := answer.to_dicts()):
        yield "No absent tag is sure enough."
        return
    yield "The tags that items most surely lack"
    yield from ranked_table(rows, item_columns(rows) | TAG | SCORE | _BECAUSE)


def proposal_lines(saying: Callable[[Row], str], answer: DataFrame) -> Iterator[str]:
    if not (rows := answer.to_dicts()):
        return iter(["There is nothing to propose."])
    figures: Columns = {"confidence": lambda row: _two_places(row["confidence"])}
    figures["items"] = lambda row: f"{row['n_items']:,}"
    return ranked_table(rows, {"proposal": saying} | figures | _BECAUSE)


def _two_places(number: float | None) -> str:
    return "" if number is None else f"{number:.2f}"


def related_lines(answer: DataFrame) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        columns: Columns = {"tag": lambda row: row["related"]}
        if any(row["basis"] == "model" for row in rows):
            yield escaped(f"Users who like {rows[0]['tag']} also like")
            columns["correlation"] = lambda row: _two_places(row["correlation"])
            columns["prior"] = lambda row: f"{row['prior']:.2f}"
        else:
            yield escaped(f"No correlations were learned for {rows[0]['tag']}. Its items also have")
            columns["cosine"] = lambda row: f"{row['prior']:.2f}"
        yield from ranked_table(rows, columns)

    return for_each_query(answer, lines, "No tag is related.")
