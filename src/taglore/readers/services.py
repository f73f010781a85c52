"""Exports of bookmark and reference services, which have their own columns and separators."""

from dataclasses import dataclass, replace

import polars as pl

from taglore.data.cleaning import is_given
from taglore.data.frames import key
from taglore.readers.bookmarks import ROOT_FOLDERS
from taglore.readers.context import ReadContext, Table
from taglore.readers.tag_lists import split_at


@dataclass(frozen=True)
class _Service:
    """Columns are given by their keys, between spaces. Those for tags or text are joined."""

    name: str
    signatures: tuple[str, ...]  # the columns that identify its exports
    separator: str | None  # None if it is left to the file
    time: str
    text: str = ""
    url: str = "url"
    title: str = "title"
    item: str = ""  # by default the URL
    tags: str = "tags tag"
    is_json: bool = False


_SERVICES = (
    _Service(
        "Pinboard",
        ("href description extended", "href description hash"),
        *(" ", "time", "extended"),
        url="href",
        title="description",
    ),
    _Service("Pocket", ("url title timeadded tags status",), "|", "timeadded"),
    _Service(
        "Raindrop",
        tuple(
            f"url title tags created {more}" for more in ("folder", "note excerpt", "highlights")
        ),
        *(",", "created", "description note excerpt"),
    ),
    _Service("Delicious", ("url title tags others owner",), ",", "created", "description"),
    _Service(
        "Karakeep",
        ("createdat tags contenttype note",),
        *(",", "createdat", "contenttext note"),
        url="contenturl",
        is_json=True,
    ),
    _Service(
        "Zotero",
        ("key itemtype manualtags",),
        *(";", "dateadded", "abstractnote"),
        item="key",
        tags="manualtags automatictags",
    ),
    _Service(
        "a reference manager",  # CSL-JSON
        tuple(f"id type {more}" for more in ("issueddateparts", "containertitle", "title keyword")),
        *(None, "", "abstract"),
        item="id",
        tags="keyword",
        is_json=True,
    ),
)


def translated(table: Table, context: ReadContext) -> Table:
    """Gives a known service's export its roles. Other tables are unchanged."""
    names = {key(name): name for name in table.frame.columns}
    service = next((one for one in _SERVICES if _is_from(one, table, set(names))), None)
    if service is None or table.roles or names.keys() & {"user", "userid", "username"}:
        return table
    context.report.note(f"{table.source} is an export from {service.name}")
    wanted = {role: getattr(service, role) for role in ("url", "title", "time", "text", "tags")}
    wanted["item"] = service.item or service.url
    found = {role: [names[k] for k in keys.split() if k in names] for role, keys in wanted.items()}
    frame = table.frame
    if service.separator and "tag" not in context.columns.named:
        separator = context.tag_separator or service.separator
        flat = [name for name in found["tags"] if not frame.schema[name].is_nested()]
        lists = [split_at(frame[name].cast(pl.String), separator) for name in flat]
        if flat and "folder" in names:
            lists[0] = lists[0].zip_with(is_given(frame[flat[0]]), _folders(frame[names["folder"]]))
        frame = frame.with_columns(lists)
    roles = {role: "+".join(columns) for role, columns in found.items() if columns}
    if service.name == "Karakeep":  # whose notes and pictures have no address
        moment = pl.col(roles["time"]).cast(pl.String)
        turn = pl.int_range(pl.len()).over(moment)
        suffix = pl.when(turn > 0).then(pl.format(" ({})", turn + 1)).fill_null("")
        made = frame.select(pl.format("note {}{}", moment, suffix)).to_series()
        address = frame[roles["url"]].cast(pl.String).fill_null(made) if "url" in roles else made
        frame, roles["item"] = frame.with_columns(item=address), "item"
    return replace(table, frame=frame, is_personal=True, roles=roles)


def separator_of(table: Table) -> str | None:
    keys = set(map(key, table.frame.columns))
    return next((one.separator for one in _SERVICES if _is_from(one, table, keys)), None)


def _is_from(service: _Service, table: Table, keys: set[str]) -> bool:
    has_columns = any(set(signature.split()) <= keys for signature in service.signatures)
    return has_columns and (table.dialect.unit == "record" or not service.is_json)


def _folders(paths: pl.Series) -> pl.Series:
    folder = pl.element().str.strip_chars()
    is_topic = ~folder.str.to_lowercase().is_in(list(ROOT_FOLDERS))
    text = paths.list.join("/") if paths.dtype == pl.List(pl.String) else paths.cast(pl.String)
    return text.str.split("/").list.eval(folder.filter(is_topic))
