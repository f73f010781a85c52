"""A text and its labels on each line, as fastText and Annif train on."""

import re
from collections.abc import Iterator

import polars as pl

from taglore.data.cleaning import LINE
from taglore.readers.context import ReadContext, Table
from taglore.readers.delimited import read_lines
from taglore.readers.files import File

_FASTTEXT = r"(?:^|\s)__label__\S+"
_ANNIF = r"\t(?:\s*<[^<>\s]+>)+$"


def recognises(preview: str) -> bool:
    """The first line must fit too, since a table's header would not."""
    lines = [line.rstrip() for line in preview.splitlines()[:30] if line.strip()]
    fits = [bool(re.search(f"{_FASTTEXT}|{_ANNIF}", line)) for line in lines]
    return any(fits[:1]) and 2 * sum(fits) >= len(fits)


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    line = pl.col("line")
    rows = read_lines(file, context).filter(line != "")
    if re.search(_FASTTEXT, rows["line"][0]):
        labels = pl.element().str.strip_chars().str.strip_prefix("__label__")
        tags, text = line.str.extract_all(_FASTTEXT), line.str.replace_all(_FASTTEXT, "")
    else:
        labels = pl.element().str.strip_chars("<>")
        tags = line.str.extract(f"({_ANNIF})").str.extract_all(r"<[^<>]+>")
        text = line.str.replace(_ANNIF, "")
    frame = rows.select(LINE, text=text.str.strip_chars(), tags=tags.list.eval(labels))
    yield Table(frame, file.name, context.dialect(), roles={"text": "text", "tags": "tags"})
