"""Changing the tags in a CSV file's cells, or its rows where each has one tag."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.report import ReadLog
from taglore.readers import delimited, services, tag_lists
from taglore.readers.context import ReadContext
from taglore.readers.files import File
from taglore.readers.mapping import MappedTable
from taglore.writers.changes import Changes, Token, line_ending, line_starts, spliced

Cell = tuple[int, int, str]  # its span in the file, and its value


def rewritten(
    file: File, mapped: MappedTable, context: ReadContext, changes: Changes, text: str
) -> str:
    _, mark, names = delimited.layout_of(text.lstrip("\ufeff"), file, context)
    role = "tag" if "tag" in mapped.names else "tags"
    sources = mapped.names[role], *mapped.names[role].split("+")
    columns = [place for place, name in enumerate(names) if name in sources]
    if not columns or len(mark) > 1:
        return text
    is_list = role == "tags" and names.count(names[columns[0]]) == 1
    is_only_a_tagging = role == "tag" and not mapped.names.keys() & {"rating", "title", "text"}
    separator, joiner = _separator(mapped, names[columns[0]], context)
    starts, edits, new_rows = line_starts(text), [], []
    rows = mapped.table.frame.select(LINE, pl.col("item").cast(pl.String).str.strip_chars())
    for line, item in rows.drop_nulls().iter_rows():
        cells = list(_cells(text, starts[line], mark))
        for start, end, value in (cells[column] for column in columns if column < len(cells)):
            if is_list:
                new = _rewritten_list(value, item, separator, joiner, changes)
            else:
                tokens = [Token(0, len(value), value.strip())] * bool(value.strip())
                new = changes.rewritten(value, item, tokens, str, "", may_add=False)
            if new != value and not new and is_only_a_tagging:
                after = re.compile(r"\r?\n?").match(text, cells[-1][1])
                edits.append((starts[line], after.end() if after else end, ""))
            elif new != value:
                edits.append((start, end, _quoted(new, mark, text[start:end])))
        if role == "tag" and mapped.names["item"] in names:
            for tag in changes.take_additions(item):
                values = {names.index(mapped.names["item"]): item, columns[0]: tag}
                row = (_quoted(values.get(place, ""), mark, "") for place in range(len(names)))
                new_rows.append(mark.join(row))
    text, ending = spliced(text, edits), line_ending(text)
    if text.endswith(ending):
        return text + "".join(row + ending for row in new_rows)
    return text + "".join(ending + row for row in new_rows)


def _cells(text: str, at: int, mark: str) -> Iterator[Cell]:
    """Those of the row that starts at an offset."""
    rest = f"[^{re.escape(mark)}\r\n]"
    pattern = re.compile(rf' *"((?:[^"]++|"")*+)" *(?!{rest})|{rest}*')
    while found := pattern.match(text, at):
        yield *found.span(), found[0] if found[1] is None else found[1].replace('""', '"')
        if not text.startswith(mark, found.end()):
            return
        at = found.end() + 1


def _quoted(value: str, mark: str, before: str) -> str:
    is_needed = (
        before.lstrip().startswith('"')
        or any(c in value for c in f"{mark}\r\n")
        or ('"' in value and mark != "\t")
    )
    return '"' + value.replace('"', '""') + '"' if is_needed else value


def _separator(mapped: MappedTable, name: str, context: ReadContext) -> tuple[str, str]:
    """The file's separator of tags, and the same with any space that usually follows it."""
    cells = mapped.original.frame[name].cast(pl.String).drop_nulls()
    separator = context.tag_separator or services.separator_of(mapped.original)
    separator = separator or tag_lists.separator_of(cells, "", ReadLog()) or ","
    is_spaced = cells.str.contains(f"{separator} ", literal=True).any() and separator != " "
    return separator, separator + " " * is_spaced


def _rewritten_list(value: str, item: str, separator: str, joiner: str, changes: Changes) -> str:
    """Lists of objects are left as they are."""
    bare, empty_at = value.strip(), None
    written: Callable[[str], str]
    if bare.startswith(("[{", "[(", "[[", "{")):
        return value
    if bare.startswith("[") and bare.endswith("]"):
        pattern = r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""
        joiner, empty_at = ", ", value.index("[") + 1
        written = repr if bare.startswith("['") else lambda tag: json.dumps(tag, ensure_ascii=False)
    elif re.fullmatch(r"(?:<[^<>]+>\s*)+", bare):
        pattern, joiner, written = r"<([^<>]+)>", "", "<{}>".format
    elif re.fullmatch(r"(?:#[^\s#,;|]+[\s,;]*)+", bare):
        pattern, joiner, written = r"#([^\s#,;|]+)", " ", "#{}".format
    else:
        marks = re.escape(tag_lists.forms_of(separator))
        pattern = rf'"([^"]*)"|([^\s{marks}](?:[^{marks}]*[^\s{marks}])?)'
        written = partial(_quoted, mark=separator, before="")
    tokens = [
        Token(*one.span(), "".join(filter(None, one.groups())))
        for one in re.finditer(pattern, value)
    ]
    return changes.rewritten(value, item, tokens, written, joiner, empty_at=empty_at)
