"""Formats the answers of `suggest`, `explain` and `snippet` for people."""

import html
import re
from collections.abc import Callable, Iterator

import polars as pl

from taglore.answers.explain import clearly_credited, credited_pieces
from taglore.cli.subjects import Subjects
from taglore.cli.terminal import SCORE, TAG, Row, by_query, escaped, paragraphs, ranked_table
from taglore.data.markup import is_html
from taglore.data.tokenizer import without_markup

# Background colours: the nearest that a terminal has to the Okabe-Ito palette.
_COLOURS = (214, 117, 79, 227, 175, 209, 111, 250)
_WORDS_SHOWN = 8


def suggest_lines(subjects: Subjects, user: str | None, answer: pl.DataFrame) -> Iterator[str]:
    def lines(query: int, rows: list[Row]) -> Iterator[str]:
        parts = subjects.name(query), user and f"user {user}"
        subject = escaped(", for ".join(filter(None, parts)))
        if not rows:
            yield f"No tag fits {subject}."
        elif rows[0]["basis"] == "none":
            yield f"There is no evidence about {subject}."
        else:
            yield {
                "model": f"Tags for {subject}",
                "partial": f"Tags for {subject} (ignoring unknown names)",
                "popular": f"There is no evidence about {subject}, so these are the popular tags",
            }[rows[0]["basis"]]
            yield from ranked_table(rows, TAG | SCORE)

    found = {rows[0]["query"]: rows for rows in by_query(answer)}
    return paragraphs(lines(query, found.get(query, [])) for query in subjects.batch)


def explain_lines(subjects: Subjects, answer: pl.DataFrame, *, in_colour: bool) -> Iterator[str]:
    def lines(rows: list[Row]) -> Iterator[str]:
        query = rows[0]["query"]
        if rows[0]["basis"] == "none":
            yield f"There is no evidence in {escaped(subjects.name(query))}: no word is known."
            return
        credited, by_tag = clearly_credited(rows), dict[str, list[Row]]()
        for row in sorted(credited, key=lambda row: -row["score"]):
            by_tag.setdefault(row["tag"], []).append(row)
        tags = sorted(by_tag, key=lambda tag: -len(by_tag[tag]))
        colours = dict(zip(tags, _COLOURS, strict=False)) if in_colour else {}

        def marked(text: str, tag: str) -> str:
            return _coloured(text, colours[tag]) if tag in colours else f"{text}[{escaped(tag)}]"

        yield f"The words of {escaped(subjects.name(query))}"
        yield ""
        yield "".join(_marked_up(subjects.text(query), credited, marked)).strip()
        yield ""
        for tag in tags:
            words = without_markup([row["word"].lower() for row in by_tag[tag]])
            label = _coloured(escaped(tag), colours[tag]) if tag in colours else escaped(tag)
            yield f"  {label}: {escaped(', '.join([*dict.fromkeys(words)][:_WORDS_SHOWN]))}"
        if others := sorted({row["tag"] for row in rows} - set(tags)):
            yield f"  No word stands out for {escaped(', '.join(others))}."

    return paragraphs(map(lines, by_query(answer)))


def snippet_lines(subjects: Subjects, answer: pl.DataFrame) -> Iterator[str]:
    def lines(row: Row) -> Iterator[str]:
        subject = escaped(subjects.name(row["query"]))
        if row["basis"] == "none":
            yield f"There is no evidence in {subject}."
        else:
            yield f"{escaped(row['tag'])} in {subject}, scoring {row['score']:.2f}"
            (shown,) = _readable([row["snippet"]], subjects.text(row["query"]))
            yield f"  {shown}"

    return paragraphs(map(lines, answer.iter_rows(named=True)))


def _marked_up(text: str, credited: list[Row], marked: Callable[[str, str], str]) -> Iterator[str]:
    pieces, words = zip(*credited_pieces(text, credited), strict=True)
    for piece, word in zip(_readable(list(pieces), text), words, strict=True):
        yield piece if word is None else marked(piece, word["tag"])


def _readable(pieces: list[str], text: str) -> Iterator[str]:
    """On one line. Unless the whole text is HTML, what is in angle brackets is part of it."""
    if is_html(text):
        return map(escaped, without_markup(pieces))
    return (escaped(re.sub(r"\s+", " ", html.unescape(piece))) for piece in pieces)


def _coloured(text: str, colour: int) -> str:
    return f"\x1b[38;5;16;48;5;{colour}m{text}\x1b[0m"
