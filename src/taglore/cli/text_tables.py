"""Answers about tags and words, as lines for people to read."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from taglore.answers.explain import clearly_credited, credited_pieces
from taglore.cli.layout import SCORE, TAG, Row, by_query, paragraphs, ranked_table
from taglore.cli.subjects import Subjects
from taglore.cli.terminal import inert
from taglore.data.tokenizer import without_markup

# Okabe and Ito's colours, as near as a terminal has them, under black letters.
_COLOURS = (214, 117, 79, 227, 175, 209, 111, 250)
_KEY_WORDS = 8


def suggest_lines(asked: Subjects, user: str | None, answer: pl.DataFrame) -> Iterator[str]:
    def lines(query: int, rows: list[Row]) -> Iterator[str]:
        parts = asked.name(query), user and f"user {user}"
        subject, basis = inert(", for ".join(filter(None, parts))), rows and rows[0]["basis"]
        if not rows:
            yield f"No tag fits {subject}."
        elif basis == "none":
            yield f"There is no evidence about {subject}."
        else:
            yield {
                "model": f"Tags for {subject}",
                "partial": f"Tags for {subject} (passing over what is unknown)",
                "popular": f"There is no evidence about {subject}, so these are the popular tags",
            }[rows[0]["basis"]]
            yield from ranked_table(rows, TAG | SCORE)

    return _each(asked, answer, lines)


def explain_lines(asked: Subjects, answer: pl.DataFrame, *, in_colour: bool) -> Iterator[str]:
    def lines(query: int, rows: list[Row]) -> Iterator[str]:
        if rows[0]["basis"] == "none":
            yield f"There is no evidence in {inert(asked.name(query) or '')}: no word is known."
            return
        earned, by_tag = clearly_credited(rows), dict[str, list[Row]]()
        for row in sorted(earned, key=lambda row: -row["score"]):
            by_tag.setdefault(row["tag"], []).append(row)
        tags = sorted(by_tag, key=lambda tag: -len(by_tag[tag]))
        colours = dict(zip(tags, _COLOURS, strict=False)) if in_colour else {}

        def marked(text: str, tag: str) -> str:
            return _coloured(text, colours[tag]) if tag in colours else f"{text}[{inert(tag)}]"

        yield f"The words of {inert(asked.name(query) or '')}"
        yield ""
        yield "".join(_marked_up(asked.text(query), earned, marked)).strip()
        yield ""
        for tag in tags:
            words = without_markup([row["word"].lower() for row in by_tag[tag]])
            label = _coloured(inert(tag), colours[tag]) if tag in colours else inert(tag)
            yield f"  {label}: {inert(', '.join([*dict.fromkeys(words)][:_KEY_WORDS]))}"
        if faint := sorted({row["tag"] for row in rows} - set(tags)):
            yield f"  No word stands out for {inert(', '.join(faint))}."

    return _each(asked, answer, lines)


def snippet_lines(asked: Subjects, answer: pl.DataFrame) -> Iterator[str]:
    def lines(query: int, rows: list[Row]) -> Iterator[str]:
        (row,), subject = rows, inert(asked.name(query) or "")
        if row["basis"] == "none":
            yield f"There is no evidence in {subject}."
        else:
            yield f"{inert(row['tag'])} in {subject}, scoring {row['score']:.2f}"
            yield f"  {inert(without_markup([row['snippet']])[0])}"

    return _each(asked, answer, lines)


def _each(
    asked: Subjects, answer: pl.DataFrame, lines: Callable[[int, list[Row]], Iterable[str]]
) -> Iterator[str]:
    """For each query that the answer is to, with rows or not."""
    found = {rows[0]["query"]: rows for rows in by_query(answer)}
    return paragraphs(lines(query, found.get(query, [])) for query in asked.latest or found)


def _marked_up(text: str, earned: list[Row], marked: Callable[[str, str], str]) -> Iterator[str]:
    pieces, words = zip(*credited_pieces(text, earned), strict=True)
    for piece, word in zip(map(inert, without_markup(list(pieces))), words, strict=True):
        yield piece if word is None else marked(piece, word["tag"])


def _coloured(text: str, colour: int) -> str:
    return f"\x1b[38;5;16;48;5;{colour}m{text}\x1b[0m"
