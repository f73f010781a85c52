"""Changing the keywords in BibTeX, and the tags of bookmarks in HTML."""

import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.report import ReadLog
from taglore.readers import bibtex, bookmarks, tag_lists
from taglore.readers.mapping import MappedTable
from taglore.writers.changes import Changes, Token, line_ending, line_starts, spliced

_FIELD = re.compile(rf"""(?i)(?<![\w-])(?:{"|".join(bibtex.TAG_FIELDS)})\s*=\s*[{{"]""")
_FIRST_FIELD = re.compile(r"@\w+\s*[{(][^,]*,(\s*)")
_TAGS = re.compile(r"""(?i)\stags\s*=\s*(?:"([^"]*)"|'([^']*)')""")


def of_bibtex(text: str, mapped: MappedTable, separator: str | None, changes: Changes) -> str:
    code, starts = bibtex.without_comments(text), line_starts(text)
    rows = mapped.table.frame
    spans = list(pairwise([*(starts[line] for line in rows[LINE]), len(text)]))
    values = [_keywords(code, *span) for span in spans]
    cells = pl.Series([text[slice(*span)] for span in values if span], dtype=pl.String)
    usual = separator or tag_lists.separator_of(cells, "", ReadLog()) or ","
    edits = []
    for item, span, value in zip(rows["item"], spans, values, strict=True):
        old = text[slice(*value)] if value else ""
        mark = ";" if ";" in old and not separator else usual
        tokens, written = list(_tokens(old, mark)), partial(_as_latex, mark)
        if (new := changes.rewritten(old, item, tokens, written, f"{mark.strip()} ")) == old:
            continue
        if value:
            edits.append((*value, new))
        elif first := _FIRST_FIELD.search(code, *span):
            indent = text[slice(*first.span(1))].rpartition("\n")
            gap = line_ending(text) + indent[2] if indent[1] else indent[2]
            edits.append((first.end(), first.end(), f"keywords = {{{new}}},{gap}"))
    return spliced(text, edits)


def _keywords(code: str, start: int, end: int) -> tuple[int, int] | None:
    """The span within the braces or quotes of an entry's keywords."""
    if not (field := _FIELD.search(code, start, end)):
        return None
    depth, closing = 0, "}" if field[0].endswith("{") else '"'
    for mark in re.compile(r'\\.|[{}"]').finditer(code, field.end(), end):
        if mark[0] == closing and not depth:
            return field.end(), mark.start()
        depth += (mark[0] == "{") - (mark[0] == "}")
    return None


def _tokens(keywords: str, mark: str) -> Iterator[Token]:
    marks = re.escape(tag_lists.forms_of(mark))
    for found in re.finditer(rf"(?=\S)(?:\{{[^{{}}]*\}}|[^{marks}])+(?<=\S)", keywords):
        yield Token(*found.span(), bibtex.plain_text(found[0]))


def _as_latex(mark: str, tag: str) -> str:
    escaped = re.sub(r"[%&#{}]", r"\\\g<0>", tag)
    return f"{{{escaped}}}" if mark in tag else escaped


def of_bookmarks(text: str, source: str, separator: str | None, changes: Changes) -> str:
    """A bookmark that has only its folders as tags gets them written out, once they change."""
    edits, mark = [], separator or ","
    marks = re.escape(tag_lists.forms_of(mark))
    for bookmark in bookmarks.parse(text, source):
        given, item = _TAGS.search(text, *bookmark.span), bookmark.attributes.get("href", "")
        group = 1 if given and given[1] is not None else 2
        old = (
            given[group]
            if given and bookmark.has_tags
            else html.escape(mark.join(bookmark.folders))
        )
        found = re.finditer(rf"(?=\S)(?:&#?\w+;|[^{marks}])+(?<=\S)", old)
        tokens = [Token(*one.span(), html.unescape(one[0])) for one in found]
        if (new := changes.rewritten(old, item, tokens, html.escape, mark)) != old:
            end = bookmark.span[1]
            edits.append((*given.span(group), new) if given else (end, end, f' TAGS="{new}"'))
    return spliced(text, edits)
