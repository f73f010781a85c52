"""Exports of bookmark and reference services, which have their own columns and separators."""

from dataclasses import dataclass, replace

import polars as pl

from taglore.data.cleaning import LINE, is_given
from taglore.data.frames import key
from taglore.readers.bookmarks import ROOT_FOLDERS
from taglore.readers.context import ReadContext, Table


@dataclass(frozen=True)
class _Service:
    name: str
    signature: str  # the columns that identify its exports
    separator: str
    time: str
    texts: str = ""
    url: str = "url"
    title: str = "title"
    item: str = ""  # by default the URL
    tags: str = "tags tag"


_SERVICES = (
    *(
        _Service("Pinboard", signature, " ", "time", "extended", url="href", title="description")
        for signature in ("href description extended", "href description hash")
    ),
    _Service("Pocket", "url title timeadded tags status", "|", "timeadded"),
    _Service(
        "Raindrop", "url title folder tags created", ",", "created", "description note excerpt"
    ),
    _Service("Delicious", "url title tags others owner", ",", "created", "description"),
    _Service(
        "Zotero",
        "key itemtype manualtags",
        ";",
        "dateadded",
        "abstractnote",
        item="key",
        tags="manualtags",
    ),
)


def translated(table: Table, context: ReadContext) -> Table:
    """Converts a known service's export to the standard columns. Other tables are unchanged."""
    columns = {key(column.name): column for column in table.frame.iter_columns()}
    service = next((s for s in _SERVICES if set(s.signature.split()) <= columns.keys()), None)
    if service is None or columns.keys() & {"user", "userid", "username"}:
        return table
    absent = pl.Series([None], dtype=pl.String).new_from_index(0, len(table.frame))

    def text(name: str) -> pl.Series:
        column = columns.get(name, absent)
        return absent if column.dtype.is_nested() else column.cast(pl.String, strict=False)

    name = next((name for name in service.tags.split() if name in columns), "")
    tags = columns.get(name, absent)
    if not tags.dtype.is_nested():
        tags = text(name).str.split(context.tag_separator or service.separator)
        folder = pl.element().str.strip_chars()
        is_topic = ~folder.str.to_lowercase().is_in(list(ROOT_FOLDERS))
        folders = text("folder").str.split("/").list.eval(folder.filter(is_topic))
        tags = tags.zip_with(is_given(text(name)), folders)
    rows = table.frame.select(
        pl.col(f"^{LINE}$"),
        item=text(service.item or service.url),
        url=text(service.url),
        title=text(service.title),
        time=text(service.time),
        tags=tags,
    )
    if texts := [pl.lit(text(name)) for name in service.texts.split()]:
        rows = rows.with_columns(text=pl.concat_str(texts, separator="\n", ignore_nulls=True))
    context.report.note(f"{table.source} is an export from {service.name}")
    return replace(table, frame=rows, is_personal=True)
