"""Converting Python values from JSON, XML and databases to frames of text."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.frames import key

TAG_FIELDS = (  # the tag's name in an object
    *("tag", "name", "tagname", "label", "title", "term", "value", "slug"),
    *("displayname", "keyword", "text", "description"),
)
_WRAPPERS = "nodes", "edges", "data", "items", "results", "values"  # around a list of them
_COUNTED_TAGS = pl.List(pl.Struct({"tag": pl.String, "count": pl.String}))


def frame_of(records: Sequence[Mapping[str, Any]], lines: Iterable[int]) -> pl.DataFrame:
    names = dict.fromkeys(name for record in records for name in record)
    columns = (column_of(name, [record.get(name) for record in records]) for name in names)
    distinct = {column.name: column for column in columns}
    return pl.DataFrame(distinct | {LINE: pl.Series(list(lines), dtype=pl.UInt32)})


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Returns a column of text or of lists. An object in a list is a tag, perhaps with a count."""
    name, kinds = _text(name) or "", set(map(type, values))
    if not kinds & {list, dict, tuple, set}:
        if kinds <= {str, type(None)}:
            try:
                return pl.Series(name, values, pl.String)
            except UnicodeEncodeError:
                pass
        return pl.Series(name, [_text(value) for value in values], pl.String)
    lists = [_tags_and_counts(value) for value in values]
    if any(count is not None for pairs in lists for _, count in pairs):
        objects = [[{"tag": tag, "count": count} for tag, count in pairs] for pairs in lists]
        return pl.Series(name, objects, _COUNTED_TAGS)
    return pl.Series(name, [[tag for tag, _ in pairs] for pairs in lists], pl.List(pl.String))


def _tags_and_counts(value: Any) -> list[tuple[str | None, str | None]]:
    if isinstance(value, dict):
        lists = [(name, inner) for name, inner in value.items() if isinstance(inner, list)]
        if len(lists) == 1 and (key(lists[0][0]) in _WRAPPERS or (len(value) == 1 and lists[0][1])):
            return _tags_and_counts(lists[0][1])
        if any(
            key(n) in TAG_FIELDS[:3] and not _count(v) and type(v) is str for n, v in value.items()
        ):
            return [_tag_and_count(value)]
        # It maps each tag to its count or its details.
        return [(_text(tag), _count(about)) for tag, about in value.items() if about is not False]
    if isinstance(value, list | tuple | set):
        return [_tag_and_count(entry) for entry in value]
    return [] if value is None else [(_text(value), None)]


def _tag_and_count(entry: Any) -> tuple[str | None, str | None]:
    if isinstance(entry, list | tuple):
        if len(entry) == 3 and _count(entry[0]) and _count(entry[1]):  # a span and its label
            return _text(entry[2]), None
        return _text(entry[0]) if entry else None, _count(entry[1]) if len(entry) == 2 else None
    if not isinstance(entry, dict):
        return _text(entry), None
    fields = {key(name): value for name, value in entry.items()}
    # Without any of these the whole object is the tag, which the check of the tags refuses.
    names = (*TAG_FIELDS, "node", "attributes", "id")
    tag = next((fields[name] for name in names if name in fields), entry or None)
    is_inner = isinstance(tag, dict) and tag is not entry
    return _tag_and_count(tag)[0] if is_inner else _text(tag), _count(fields.get("count"))


def _count(value: Any) -> str | None:
    text = None if isinstance(value, dict | list) else _text(value)
    return text if text and text.replace(".", "", 1).isdecimal() else None


def _text(value: Any) -> str | None:
    """Converts a value to text, replacing lone surrogates, which JSON allows and UTF-8 does not."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return format(value.to_integral_value(), "f")
    return None if value is None else str(value).encode(errors="replace").decode()
