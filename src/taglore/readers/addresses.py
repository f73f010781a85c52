"""One address under several spellings, as people bookmark it from feeds, mails and shares."""

from typing import TypeVar

import polars as pl

from taglore.data.report import ReadLog, counted
from taglore.data.vocabulary import address_key
from taglore.readers.mapping import MappedTable

_T = TypeVar("_T")


def with_merged_addresses(
    tables: list[tuple[MappedTable, _T]], report: ReadLog
) -> list[tuple[MappedTable, _T]]:
    """Where any table is of bookmarks, each address gets its most used spelling in all of them."""
    named = [one for one, _ in tables if one.table.frame.schema["item"] == pl.String]
    if not any(one.is_personal for one in named):
        return tables
    uses = pl.concat(one.table.frame["item"].str.strip_chars() for one in named).drop_nulls()
    ranked = uses.value_counts().sort(
        "count", pl.col("item").str.len_bytes(), "item", descending=[True, False, False]
    )
    shown: dict[str, str] = {}
    spellings = {name: shown.setdefault(address_key(name), name) for name in ranked["item"]}
    if not (others := {name: best for name, best in spellings.items() if name != best}):
        return tables
    report.note(
        f"{counted(len(others), 'spelling')} of an address, such as {next(iter(others))[:80]}, "
        "joined the most used one"
    )

    def respelled(one: MappedTable) -> MappedTable:
        frame = one.table.frame
        columns = [name for name in ("item", "url") if frame.schema.get(name) == pl.String]
        return one.with_rows(frame.with_columns(pl.col(columns).str.strip_chars().replace(others)))

    return [(respelled(one) if one in named else one, file) for one, file in tables]
