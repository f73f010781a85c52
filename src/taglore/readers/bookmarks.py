"""Browsers' bookmarks: Netscape's HTML, which services write too, and the trees in JSON.

An HTML parser would misread the former, because their URLs contain unescaped ampersands, as in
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
from taglore.readers.tag_lists import split_one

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
_CHROME_EPOCH = 11_644_473_600 * 10**6  # microseconds from 1601 to 1970
_ROOT_ATTRIBUTES = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}


def recognises(preview: str) -> bool:
    return preview.lstrip().startswith("<") and _SIGNATURE.search(preview) is not None


@dataclass
class Bookmark:
    line: int
    attributes: dict[str, str]
    title: str
    folders: list[str]
    span: tuple[int, int] = 0, 0  # of its attributes, in the HTML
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
            "tags": split_one(given["tags"], separator) if self.has_tags else self.folders,
        }


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    found = parse(context.utf8(file).decode().replace("\r\n", "\n"), file.name)
    yield _table(found, file, "line", context)


def table_of_tree(document: Any, file: File, context: ReadContext) -> Table | None:
    """Reads Firefox's backup, Chrome's Bookmarks file, or any such tree; None for other JSON."""
    roots = document.get("roots", {"": document}) if isinstance(document, dict) else document
    roots = list(roots.values()) if isinstance(roots, dict) else roots
    if not isinstance(roots, list) or not any(
        isinstance(r, dict) and "children" in r for r in roots
    ):
        return None
    found: list[Bookmark] = []
    for root in roots:
        _walk(root, [], found, is_root=isinstance(document, dict))
    is_firefox = isinstance(document, dict) and "x-moz-place" in str(document.get("type"))
    return _table(found, file, "bookmark", context) if found or is_firefox else None


def _walk(node: Any, folders: list[str], found: list[Bookmark], *, is_root: bool = False) -> None:
    if not isinstance(node, dict):
        return
    values = {name: value for name, value in node.items() if isinstance(value, str)}
    title = values.get("title") or values.get("name", "")
    if address := values.get("uri") or values.get("url"):
        time, tags = values.get("dateAdded", ""), node.get("tags") or ""
        if (since_1601 := values.get("date_added", "")).isdecimal() and len(since_1601) == 17:
            time = str(int(since_1601) - _CHROME_EPOCH)
        tags = ",".join(map(str, tags)) if isinstance(tags, list) else str(tags)
        attributes = {"href": address, "add_date": time, "tags": tags}
        found.append(Bookmark(len(found) + 1, attributes, title, folders))
    if isinstance(children := node.get("children"), list) and node.get("root") != "tagsFolder":
        is_own = is_root or "root" in node or title.lower() in ROOT_FOLDERS or not title
        for child in children:
            _walk(child, folders if is_own else [*folders, title], found)


def _table(found: list[Bookmark], file: File, unit: str, context: ReadContext) -> Table:
    kept = [one for one in found if not one.attributes.get("href", "").startswith("place:")]
    if not kept:
        raise NoTableError(f"{file.name} has no bookmarks.")
    if len(kept) < len(found):
        context.report.note(f"{file.name}: Firefox's saved searches were left out")
    if any(one.folders and not one.has_tags for one in kept):
        context.report.note(f"{file.name}: bookmarks without tags have their folders as tags")
    records = [one.record(context.tag_separator or ",") for one in kept]
    frame = frame_of(records, [one.line for one in kept])
    return Table(frame, file.name, context.dialect(unit), is_personal=True)


def parse(text: str, source: str) -> list[Bookmark]:
    found: list[Bookmark] = []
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
            span = element.end(1), element.end() - 1
            found.append(Bookmark(line, _attributes(element[2]), _unescape(after), path, span))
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
