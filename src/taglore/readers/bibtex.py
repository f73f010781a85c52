"""BibTeX and BibLaTeX. An entry is an item under its key, and its keywords are its tags."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import polars as pl

from taglore.data.report import ReadLog
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_FIELD_BYTES, MAX_NESTING, File, too_deep, too_long
from taglore.readers.records import frame_of
from taglore.readers.tag_lists import separator_of, split_one

_ENTRY = re.compile(r"(?m)^[ \t]*@[a-zA-Z]+\s*[{(]\s*[^\s,={}]*\s*(?:,\s*[\w-]+\s*)?=")
TAG_FIELDS = ("keywords", "keyword", "author_keywords", "mendeley-tags", "tags")
_TIME_FIELDS = ("date-added", "added-at", "creationdate", "timestamp")
_OTHER_FIELDS = ("author", "year", "journal", "owner", "groups")  # which `columns` can name
_MARK = re.compile(r'(?P<entry>@[a-zA-Z]+\s*[{(])|\\.|[{}"%]')
_GROUP, _PROTECTED_COMMA = re.compile(r"\{[^{}]*\}"), "\ufdd0"  # a Unicode noncharacter
_SYMBOLS = {  # \textless and the like, which Zotero writes and pylatexenc drops
    "less": "<",
    "greater": ">",
    "bar": "|",
    "quotedbl": '"',
    "underscore": r"\_",
    "braceleft": r"\{",
    "braceright": r"\}",
}
_SYMBOL = re.compile(rf"\\text({'|'.join(_SYMBOLS)})\b")
_UNESCAPED = re.compile(r"(?<!\\)[%&#]")  # unescaped, these cut or break LaTeX text


def recognises(preview: str) -> bool:
    return _ENTRY.search(preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.model import Entry

    for library in ("bibtexparser", "pylatexenc"):  # the read report covers what they log
        logging.getLogger(library).addHandler(logging.NullHandler())
    parsed = parse_string(without_comments(context.utf8(file).decode()), parse_stack=[])
    macros: dict[str, str] = {}
    for macro in parsed.strings:
        macros[macro.key.lower()] = _expand(macro.value, macros, f"{file.name}, {macro.key:.30}")
    entries, broken = list(parsed.entries), []
    for block in parsed.failed_blocks:
        if isinstance(block.ignore_error_block, Entry):  # it only has a duplicate key or field
            entries.append(block.ignore_error_block)
        elif block.ignore_error_block is None:
            broken.append((block.start_line or 0) + 1)
    context.report.skip(file.name, "skipped for being a broken entry", broken)

    entries.sort(key=lambda entry: entry.start_line or 0)
    own = [{field.key.lower(): str(field.value) for field in entry.fields} for entry in entries]
    by_key = {entry.key.lower(): fields for entry, fields in zip(entries, own, strict=True)}
    records, lines, titles = [], [], dict[str, list[str]]()
    for entry, fields in zip(entries, own, strict=True):
        if entry.entry_type.lower() == "xdata":  # which only lends its fields
            continue
        lines.append((entry.start_line or 0) + 1)
        where = f"{file.name}, line {lines[-1]}"
        record = _record(_inherited(fields, by_key, set()), macros, where)
        # A key that is used again for another work must not merge the two.
        works = titles.setdefault(entry.key, [])
        if (title := record["title"].casefold()) not in works:
            works.append(title)
        record["item"] = entry.key
        if position := works.index(title):
            record["item"] += f" ({position + 1})"
            context.report.note(
                f"{file.name}: a key that two works share has (2) added for the second"
            )
        records.append(record)
    if not records:
        raise NoTableError(f"{file.name} has no entry that can be read.")
    _split_keywords(records, file.name, context)
    frame = frame_of(records, lines)
    roles = {role: role for role in ("item", "title", "text", "url", "time", "tags")}
    yield Table(frame, file.name, context.dialect(), is_personal=True, roles=roles)


def without_comments(text: str) -> str:
    """Blanks what follows a % outside a value. bibtexparser puts it in the next field."""
    kept, start, at, depth, is_quoted = [], 0, 0, 0, False
    while mark := _MARK.search(text, at):
        at = mark.end()
        if mark["entry"] and (not depth or not mark.start() or text[mark.start() - 1] == "\n"):
            depth, is_quoted = 1, False
        elif mark[0] == "%" and depth <= 1 and not is_quoted:
            at = text.find("\n", at) % (len(text) + 1)
            kept.append(text[start : mark.start()].ljust(at - start))
            start = at
        elif mark[0][0] != "\\":
            depth = max(depth + mark[0].count("{") - mark[0].count("}"), 0)
            is_quoted ^= mark[0] == '"' and depth == 1
    return "".join(kept) + text[start:]


def _inherited(
    fields: dict[str, str], by_key: dict[str, dict[str, str]], seen: set[str]
) -> dict[str, str]:
    """With what it lacks from its `xdata` entries, and the keywords of its `crossref`."""
    for link in "xdata", "crossref":
        for name in re.findall(r'[^\s,{}"]+', fields.get(link, "").lower()):
            if name in by_key and name not in seen and len(seen) < MAX_NESTING:
                seen.add(name)
                parent = _inherited(by_key[name], by_key, seen)
                lent = {n: v for n, v in parent.items() if link == "xdata" or n in TAG_FIELDS}
                fields = lent | fields
    return fields


def _split_keywords(records: list[dict[str, Any]], source: str, context: ReadContext) -> None:
    keywords = pl.Series("keywords", [record["tags"] for record in records], pl.String)
    separator = context.tag_separator or separator_of(keywords, source, ReadLog()) or ","
    if separator != "," and keywords.str.contains(",").any():
        context.report.note(
            f"{source}: keywords were split at {separator!r}, and not at ',', which "
            "--tag-separator can change"
        )
    for record in records:
        text, own = record["tags"], separator
        if not context.tag_separator and ";" in text:  # as entries pasted from elsewhere have
            own = ";"
        elif record["is_spaced"] and not context.tag_separator and "," not in text:
            own = " "
        del record["is_spaced"]
        record["tags"] = [tag.replace(_PROTECTED_COMMA, ",") for tag in split_one(text, own)]


def _record(
    fields: dict[str, str],
    macros: dict[str, str],
    where: str,
) -> dict[str, Any]:
    def first(*names: str) -> str:
        values = (_expand(fields.get(name, ""), macros, where) for name in names)
        value = next(filter(None, values), "")
        steps = (1 if brace == "{" else -1 for brace in re.findall("[{}]", value))
        if max(accumulate(steps), default=0) > MAX_NESTING:
            raise too_deep(where)
        return value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value

    address, doi = (re.sub(r"\\url|[\\{}]", "", first(name)).split()[:1] for name in ("url", "doi"))
    doi = [one if "://" in one else f"https://doi.org/{one}" for one in doi]
    return {
        "title": plain_text(first("title")),
        "text": plain_text(first("abstract")),
        "url": next(iter(address + doi), None),
        "time": first(*_TIME_FIELDS).strip("{}"),
        "tags": plain_text(_protect_commas(first(*TAG_FIELDS))),
        "is_spaced": "bibsonomy" in first("biburl") or "intrahash" in fields,
        **{name: plain_text(first(name)) for name in _OTHER_FIELDS if name in fields},
    }


def _expand(value: str, macros: dict[str, str], where: str) -> str:
    """Expands macros and concatenation, as in `"a" # {b} # macro`. bibtexparser does not."""
    cuts, depth, is_quoted = [-1], 0, False
    for mark in re.finditer(r'\\.|[{}"#]', value):
        depth += (mark[0] == "{") - (mark[0] == "}")
        is_quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not depth and not is_quoted:
            cuts.append(mark.start())
    text = ""
    for start, end in pairwise([*cuts, len(value)]):
        piece = value[start + 1 : end].strip()
        is_enclosed = piece[:1] + piece[1:][-1:] in ("{}", '""')
        text += piece[1:-1] if is_enclosed else macros.get(piece.lower(), piece)
        if len(text) > MAX_FIELD_BYTES:
            raise too_long(where)
    return text


def _protect_commas(keywords: str) -> str:
    """Protects the comma in `{Smith, John}`, unless the braces enclose all the keywords."""
    if _GROUP.fullmatch(keywords.strip()):
        return keywords
    return _GROUP.sub(lambda group: group[0].replace(",", _PROTECTED_COMMA), keywords)


def plain_text(latex: str) -> str:
    text = re.sub("[{}]", "", latex)
    if "\\" in latex:
        with suppress(Exception):  # broken LaTeX raises many errors, and is left as written
            spelled = _SYMBOL.sub(lambda macro: _SYMBOLS[macro[1]], latex)
            text = _decoder()(_UNESCAPED.sub(r"\\\g<0>", spelled))
    return " ".join(text.split())


@cache
def _decoder() -> Callable[[str], str]:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text().latex_to_text
