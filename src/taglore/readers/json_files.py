"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from taglore.data.frames import key
from taglore.errors import DataError
from taglore.readers.bookmarks import table_of_tree
from taglore.readers.columns import NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_NESTING, File, too_deep
from taglore.readers.records import frame_of
from taglore.readers.roles import holds_tags

_PREAMBLE = r"(?:\s*+(?://|```)[^\n]*+)*+"  # invalid, but best reported as a JSON error
_START = re.compile(_PREAMBLE + r'\s*(?:\{\s*["}]|\[\s*(?:[\[\]{"]|[\d.-]+\s*,))')
_SAMPLE = 100
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
# Numbers stay text, so that no id loses a digit. pandas writes 7 as 7.0 in a column with a gap.
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda number: number.removesuffix(".0"),
    parse_constant=lambda _: None,
    strict=False,
)


def recognises(preview: str) -> bool:
    return _START.match(preview) is not None


def read_tables(file: File, context: ReadContext) -> Iterator[Table]:
    content = context.utf8(file)
    text = content.decode()
    first, _, rest = text.lstrip().partition("\n")
    is_one_object = first.startswith("{") and first.rstrip().endswith("}")
    if is_one_object and rest.strip() and rest.lstrip()[0] not in ",}":
        yield _table(_parse_lines(text, file.name), file.name, "line", context)
        return
    _check_depth(content, file.name)
    try:
        whole = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower().removesuffix(' at')} at column {error.colno}"
        raise DataError(f"{file.name}, line {error.lineno} is not valid JSON: {cause}.") from None
    if tree := table_of_tree(whole, file, context):
        yield tree
        return
    if not (lists := _lists_of_records(whole, context)):
        raise NoTableError(f"{file.name} holds no list of objects.")
    for name, records in lists.items():
        source = f"{file.name}, under {name!r}" if len(lists) > 1 else file.name
        yield _table(dict(enumerate(records, start=1)), source, "record", context)


def _check_depth(content: bytes, where: str) -> None:
    marks = content.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _ALL_BUT_STRUCTURE)
    codes = np.frombuffer(marks, np.uint8)
    brackets = codes[~np.logical_xor.accumulate(codes == ord('"')) & (codes != ord('"'))]
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    if np.cumsum(steps, dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise too_deep(where)


def _parse_lines(text: str, source: str) -> dict[int, Any]:
    """Parses JSON Lines into records by line number, with None for an invalid line."""
    records = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            if line.count("[") + line.count("{") > MAX_NESTING:
                _check_depth(line.encode(), f"{source}, line {number}")
            try:
                records[number] = _DECODER.decode(line)
            except json.JSONDecodeError:
                records[number] = None
    return records


def _lists_of_records(value: Any, context: ReadContext) -> dict[str, list[Any]]:
    """Finds the tables in a document, in any of the shapes that APIs and pandas write."""
    if not isinstance(value, dict):
        return {"": _innermost(value)} if any(isinstance(one, dict) for one in value) else {}
    if isinstance(sites := value.get("db"), list) and sites and isinstance(sites[0], dict):
        return _lists_of_records(sites[0], context)  # Ghost's
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        rows = [row if isinstance(row, list) else [] for row in value["data"]]
        return {"": [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]}
    kinds = set(map(type, value.values()))
    inner = {
        name: one
        for name, one in value.items()
        if isinstance(one, list) and one and isinstance(one[0], dict)
    }
    if len(inner) < len(value) <= 100 and context.columns.is_header(list(value)):
        if kinds == {list} and len(set(map(len, value.values()))) == 1:
            tuples = zip(*value.values(), strict=True)
            return {"": [dict(zip(value, row, strict=True)) for row in tuples]}
        if kinds == {dict}:
            rows_by_label = dict.fromkeys(label for column in value.values() for label in column)
            return {"": [{n: c.get(label) for n, c in value.items()} for label in rows_by_label]}
        if kinds - {list, dict} and all(map(holds_tags, inner)):
            return {"": [value]}
    if inner:
        return {name: _innermost(records) for name, records in inner.items()}
    if kinds == {list}:
        return {"": [{"item": item, "tags": tags} for item, tags in value.items()]}
    objects = [one for one in value.values() if isinstance(one, dict)]
    if kinds == {dict} and context.columns.is_header(["id", *objects[0]]):
        return {"": [{"id": item} | record for item, record in value.items()]}
    return next(filter(None, (_lists_of_records(one, context) for one in objects)), {})


def _innermost(records: list[Any]) -> list[Any]:
    """Where records without tags, such as collections, each hold a list of tagged ones: those."""
    objects = [one for one in records if isinstance(one, dict)]
    if any(holds_tags(name) for one in objects[:_SAMPLE] for name in one):
        return records
    for name in dict.fromkeys(name for one in objects[:_SAMPLE] for name in one):
        inner = [each for one in objects if isinstance(one.get(name), list) for each in one[name]]
        if any(isinstance(one, dict) and any(map(holds_tags, one)) for one in inner[:_SAMPLE]):
            return inner
    return records


def _table(records: dict[int, Any], source: str, unit: str, context: ReadContext) -> Table:
    broken = [number for number, record in records.items() if not isinstance(record, dict)]
    context.report.skip(source, "skipped for not being a JSON object", broken, unit)
    objects = {number: record for number, record in records.items() if isinstance(record, dict)}
    nested = {name for r in objects.values() for name, v in r.items() if isinstance(v, dict)}
    chosen = key(context.columns.named.get("tags", "tags"))
    nested = {name for name in nested if not holds_tags(name) and key(name) != chosen}
    flat = [_flatten(record, nested) if nested else record for record in objects.values()]
    return Table(frame_of(flat, objects), source, context.dialect(unit))


def _flatten(record: dict[str, Any], nested: set[str]) -> dict[str, Any]:
    """Flattens nested objects, so that the `id` inside `user` becomes `user.id`."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if name in nested and isinstance(value, dict):
            flat |= {f"{name}.{inner}": one for inner, one in value.items()}
        else:
            flat[name] = value
    return flat
