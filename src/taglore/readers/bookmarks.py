"""Bookmarks as HTML: Netscape's format, which browsers and most services write, and Pocket's.

An HTML parser would misread these files, because their URLs contain unescaped ampersands, as in
`&copy=1`, and their titles contain unescaped markup.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.entities import html5
from itertools import pairwise
from typing import Any

from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_NESTING, File, too_deep
from taglore.readers.records import frame_of

ROOT_FOLDERS = frozenset(
    (
        "bookmarks",
        "bookmarks bar",
        "bookmarks menu",
        "bookmarks toolbar",
        "favorites",
        "favorites bar",
        "mobile bookmarks",
        "other bookmarks",
        "other favorites",
        "reading list",
        "unsorted",
        "unsorted bookmarks",
    )
)

_SIGNATURE = re.compile(
    r"(?i)<!DOCTYPE NETSCAPE-Bookmark|<DT>\s*<(?:A|H3)\b|<title>Pocket Export|<a [^<>]*time_added="
)
_ELEMENT = re.compile(r'(?i)<(/?(?:a|h[13]|d[ldt]|li|ul|hr|body))(\s(?:"[^"]*+"|[^<>"])*+)?>|\Z')
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ENTITY = re.compile(r"&(?:#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|\w{1,32});")
_NOTE_MARKUP = re.compile(r"\[/?linkding-notes\]|(?i:<p>)\s*$")
_ROOT_ATTRIBUTES = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}


def recognises(preview: str) -> bool:
    return preview.lstrip().startswith("<") and _SIGNATURE.search(preview) is not None


@dataclass
class _Bookmark:
    line: int
    attributes: dict[str, str]
    title: str
    folders: list[str]
    text: list[str] = field(default_factory=list)

    @property
    def has_tags(self) -> bool:
        return bool(self.attributes.get("tags", "").strip(", "))

    def record(self, separator: str) -> dict[str, Any]:
        given = self.attributes
        time = given.get("add_date") or given.get("time_added")
        return {
            "item": given.get("href"),
            "url": given.get("href"),
            "title": self.title,
            "text": " ".join(self.text).strip(),
            "time": None if time == "0" else time,
            "tags": given["tags"].split(separator) if self.has_tags else self.folders,
        }


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    found = _parse(context.utf8(file).decode().replace("\r\n", "\n"), file.name)
    kept = [one for one in found if not one.attributes.get("href", "").startswith("place:")]
    if not kept:
        raise NoTableError(f"{file.name} has no bookmarks.")
    if len(kept) < len(found):
        context.report.note(f"{file.name}: Firefox's saved searches were left out")
    if any(one.folders and not one.has_tags for one in kept):
        context.report.note(f"{file.name}: bookmarks without tags have their folders as tags")
    records = [one.record(context.tag_separator or ",") for one in kept]
    frame = frame_of(records, [one.line for one in kept])
    yield Table(frame, file.name, context.dialect(), is_personal=True)


def _parse(text: str, source: str) -> list[_Bookmark]:
    found: list[_Bookmark] = []
    folders: list[str | None] = []
    heading, in_description, previous, line, counted_to = None, False, "", 1, 0
    for element, following in pairwise(_ELEMENT.finditer(text)):
        name, after = element[1].lower(), text[element.end() : following.start()]
        line, counted_to = line + text.count("\n", counted_to, element.start()), element.start()
        # A description continues past any links inside it.
        in_description = name in ("a", "/a") if in_description else (previous, name) == ("/a", "dd")
        if in_description and found:
            found[-1].text.append(_unescape(_NOTE_MARKUP.sub(" ", after)))
        elif name == "a":
            path = [folder for folder in folders if folder]
            found.append(_Bookmark(line, _attributes(element[2]), _unescape(after), path))
        elif name == "h3":
            heading = _unescape(after)
            if heading.lower() in ROOT_FOLDERS or _ROOT_ATTRIBUTES & _attributes(element[2]).keys():
                heading = None
        elif name == "dl":
            folders, heading = [*folders, heading], None
            if len(folders) > MAX_NESTING:
                raise too_deep(f"{source}, line {line}")
        elif name == "/dl":
            del folders[-1:]
        previous = name
    return found


def _attributes(text: str | None) -> dict[str, str]:
    found = _ATTRIBUTE.findall(text or "")
    return {name.lower(): _unescape("".join(values)) for name, *values in found}


def _unescape(text: str) -> str:
    def character(entity: re.Match[str]) -> str:
        name = entity[0][1:]
        return html.unescape(entity[0]) if name[0] == "#" else html5.get(name, entity[0])

    return _ENTITY.sub(character, text).strip()
