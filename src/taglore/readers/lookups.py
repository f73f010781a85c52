"""Lookup tables, which map tag or user ids to names, as in the export of a database."""

import re
from pathlib import PurePosixPath

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.frames import key
from taglore.data.report import ReadLog
from taglore.readers.context import Table
from taglore.readers.mapping import MappedTable

_TAG_TABLE = re.compile(r"tag|label|keyword|categor|genre")
_USER_TABLE = re.compile(r"user|customer|member|people|author")
_ITEM_COLUMN = re.compile(r"tags|keywords|url|link|href|(?:item|product|post|book|movie)id")


def is_about_people(table: Table) -> bool:
    """Whether the table lists users, whose `id` and `name` must not be taken for an item's."""
    return _has_ids_and_names(table) and _USER_TABLE.search(_table_name(table)) is not None


def tag_names(table: Table) -> pl.DataFrame | None:
    """Returns the columns `tag` (the id) and `name`, or None if this is not a table of tags."""
    columns = {key(column.name): column for column in table.frame.iter_columns()}
    names = [
        columns[n]
        for n in ("tagname", "tagvalue", "tag", "name", "label", "title", "value")
        if n in columns
    ]
    is_by_name = "tagid" in columns and len(columns.keys() - {key(LINE), "slug", "count"}) == 2
    is_by_file = _has_ids_and_names(table) and _TAG_TABLE.search(_table_name(table))
    if not names or not (is_by_name or is_by_file):
        return None
    ids = columns["tagid" if is_by_name else "id"]
    if ids.dtype.is_nested() or names[0].dtype.is_nested():
        return None
    return pl.DataFrame(
        {"tag": ids.cast(pl.String).str.strip_chars(), "name": names[0].cast(pl.String)}
    )


def unrelated(tables: list[MappedTable]) -> list[MappedTable]:
    """Of one JSON file's lists, those of other things that have names: boards, roles or authors."""

    def items_of(one: MappedTable) -> set[object]:
        return set(column) if not (column := one.table.frame["item"]).dtype.is_nested() else set()

    main = [one for one in tables if one.names.keys() & {"tag", "tags", "user"}]
    others = [one for one in tables if one not in main and one.table.dialect.unit == "record"]
    known = {item for one in main for item in items_of(one)} if others else set()
    return [one for one in others if main and known.isdisjoint(items_of(one))]


def has_tag_ids(mapped: MappedTable) -> bool:
    is_plain = "tag" in mapped.names and not mapped.table.frame["tag"].dtype.is_nested()
    return is_plain and key(mapped.names["tag"]) == "tagid"


def with_tag_names(
    mapped: MappedTable, names: pl.DataFrame, source: str, report: ReadLog
) -> MappedTable:
    table = mapped.table
    rows = table.frame.with_columns(pl.col("tag").cast(pl.String).str.strip_chars())
    rows = rows.join(names.unique("tag", keep="first"), on="tag", how="left", maintain_order="left")
    is_unknown = pl.col("name").is_null() & pl.col("tag").is_not_null()
    reason = f"skipped for a tag id that {source} lacks"
    report.skip(table.source, reason, rows.filter(is_unknown)[LINE], table.dialect.unit)
    report.note(f"{table.source}: the tags' names are from {source}")
    return mapped.with_rows(rows.filter(~is_unknown).drop("tag").rename({"name": "tag"}))


def _has_ids_and_names(table: Table) -> bool:
    keys = set(map(key, table.frame.columns))
    has_names = bool(keys & {"name", "title", "label", "value", "username", "tag"})
    return "id" in keys and has_names and not any(map(_ITEM_COLUMN.fullmatch, keys))


def _table_name(table: Table) -> str:
    """Returns the name of the table's file or sheet."""
    return PurePosixPath(table.source).name.lower().rpartition(", ")[2]
