"""RSS and Atom feeds, and WordPress's export, which is RSS with more in it."""

import io
import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from taglore.data.tokenizer import without_markup
from taglore.errors import DataError
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.records import frame_of
from taglore.readers.xml_files import without_control_characters

_ROOT = re.compile(
    r"(?s)\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>\s*)*+<(?:rss|feed|rdf:RDF)\b"
)
_DISCARDED = "trash", "auto-draft", "spam"
_CATEGORIES = "category", "product_cat"  # WordPress's names for the kinds of its terms
_NO_TAG = re.compile(r"Uncategori[sz]ed|http://schemas\.google\.com/.*")


def recognises(preview: str) -> bool:
    return _ROOT.match(preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    import feedparser

    content = without_control_characters(context.utf8(file)).lstrip()
    if b"<!ENTITY" in content.partition(b"<title")[0]:
        raise DataError(
            f"{file.name} has a DOCTYPE, and XML entities are never expanded. Remove it."
        )
    parsed = feedparser.parse(
        io.BytesIO(content),  # which, unlike bytes or text, cannot be taken for an address
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if parsed.bozo:
        cause = str(parsed.bozo_exception).removeprefix("<unknown>:").partition("\n")[0][:80]
        context.report.warn(f"{file.name} is not valid XML, so posts may be missing ({cause})")
    posts, others = {}, Counter[str]()
    for number, entry in enumerate(parsed.entries, start=1):
        record = _record(entry)
        if kind := _other_kind(entry, record):
            others[kind] += 1
        else:
            posts[number] = record
    n_uses = Counter(entry.get("link") for entry in parsed.entries)
    for number, record in posts.items():  # a podcast's episodes may all link to its home page
        if "type" not in record and n_uses[record.get("url")] > 1:
            record["item"] = parsed.entries[number - 1].get("id") or record["item"]
    if not posts:
        raise NoTableError(f"{file.name} has no posts.")
    if others:
        listed = ", ".join(f"{count:,} {kind}" for kind, count in others.items())
        context.report.note(f"{file.name}: entries that are not posts were left out: {listed}")
    frame = frame_of(list(posts.values()), posts)
    roles = {role: role for role in ("item", "title", "text", "url", "time") if role in frame}
    if tags := next((name for name in ("tags", "categories") if name in frame), None):
        roles["tags"] = tags
    yield Table(frame, file.name, context.dialect("post"), roles=roles)


def _other_kind(entry: Any, record: dict[str, Any]) -> str | None:
    """What the entry is, unless it is a post. Plugins keep orders and forms as types of post."""
    if record.get("status") in _DISCARDED:
        return record["status"]
    terms = (term.get("term") or "" for term in entry.get("tags", ()))
    of_blogger = (term.partition("/kind#")[2] for term in terms)
    kind = (
        record.get("type") or entry.get("blogger_type", "").lower() or max(of_blogger, default="")
    )
    is_filed = "type" in record and kind != "attachment" and record.keys() & {"tags", "categories"}
    return None if kind in ("", "post", "page", "product") or is_filed else kind


def _record(entry: Any) -> dict[str, Any]:
    is_wordpress = "wp_post_id" in entry
    terms: dict[str, list[str]] = {}
    for term in entry.get("tags", ()):
        scheme, name = term.get("scheme") or "", term.get("label") or term.get("term") or ""
        is_tag = not is_wordpress or scheme.endswith("tag")
        column = "tags" if is_tag else "categories" if scheme in _CATEGORIES else scheme
        if not _NO_TAG.fullmatch(name):
            terms.setdefault(column, []).extend(without_markup([name]) if "&" in name else [name])
    title = entry.get("title", "")
    if is_wordpress or "html" in entry.get("title_detail", {}).get("type", ""):
        title = without_markup([title])[0].strip()
    moment = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    record = terms | {
        "item": entry.get("wp_post_id") or entry.get("link") or entry.get("id") or title,
        "title": title,
        "text": next((one["value"] for one in entry.get("content", ())), entry.get("summary")),
        "url": entry.get("link"),
        "time": moment and moment.tm_year > 1900 and time.strftime("%Y-%m-%d %H:%M:%S", moment),
        "author": entry.get("author"),
        "type": entry.get("wp_post_type"),
        "status": entry.get("wp_status"),
    }
    return {name: value for name, value in record.items() if value}
