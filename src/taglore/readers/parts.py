"""Mapping a source's columns to roles, and its rows to taggings, interactions and items."""

import re
from dataclasses import dataclass, replace

import polars as pl

from taglore.data.cleaning import ATTRIBUTES, LINE, OPTIONAL, Part, is_given
from taglore.data.frames import key
from taglore.data.report import counted
from taglore.errors import DataError
from taglore.readers import services
from taglore.readers.columns import IDS
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_FIELD_BYTES, too_long
from taglore.readers.item_attributes import attribute_names
from taglore.readers.tag_lists import split_tags, warn_of_lists

_MAX_COLUMNS_SHOWN, _LONGEST_TITLE = 8, 80
_SAMPLE_ROWS, _MIN_SHARED_ITEMS = 5000, 20
_URL = r"^\s*(?i:https?://|www\.)"
_TIME_OF_DAY = r"^\s*\d\d?:\d\d"


@dataclass(frozen=True, eq=False)
class MappedTable:
    """A table whose columns have been renamed to their roles."""

    table: Table
    names: dict[str, str]  # the source's name for each role
    has_unread_columns: bool

    @classmethod
    def of(cls, table: Table, context: ReadContext, *, explain: bool = True) -> "MappedTable":
        table = table if context.columns.named else services.translated(table, context)
        frame = table.frame
        names = [name for name in frame.columns if name != LINE]
        roles = context.columns.roles(names, table.source)
        context.columns.note_positions(roles)
        frame, joined = _merge_columns(frame, roles, table.source)
        others = frame.drop(
            LINE, *(name for name in joined if name not in roles.values()), strict=False
        )
        kept = attribute_names(others, roles, context.columns)
        if "title" not in context.columns.chosen and _names_products(frame, roles):
            roles["title"] = roles["text"]
        if explain and not table.is_personal:
            warning = "" if "item" in context.columns.named else _item_warning(frame, roles)
            warnings = warning, _tagger_warning(frame, roles)
            for note in filter(None, (_explanation(roles, names, joined + kept), *warnings)):
                context.report.note(f"{table.source}: {note}")
        if LINE not in frame.columns:
            frame = frame.with_row_index(LINE)
        columns = {role: frame.get_column(name) for role, name in roles.items()}
        if kept:
            columns[ATTRIBUTES] = frame[kept].to_struct()
        table = replace(table, frame=frame.select(pl.col(LINE), **columns))
        _check_lengths(table)
        return cls(table, roles, bool(set(names) - {*roles.values(), *joined}))

    @property
    def is_personal(self) -> bool:
        """Whether it is one person's export, or looks like one because its items are URLs."""
        if "user" in self.names:
            return False
        items = self.table.frame["item"].head(100)
        n_links = items.str.contains(_URL).sum() if items.dtype == pl.String else 0
        return self.table.is_personal or (2 * n_links > len(items) and "tags" in self.names)

    def with_rows(self, frame: pl.DataFrame) -> "MappedTable":
        return replace(self, table=replace(self.table, frame=frame))

    def parts(self, context: ReadContext) -> list[Part]:
        """Splits the rows among the tables. A row that one uses is not skipped by the others."""
        frame, source = self.table.frame, self.table.source
        roles, tables, has_untagged = set(frame.columns), {}, False
        has_ratings, sold = {"user", "rating"} <= roles, frame
        if {"user", "count"} <= roles and not roles & {"tag", "tags"}:
            sold = _without_returns(frame, source, context)
        if "tags" in roles:
            tagged = split_tags(frame, self.names["tags"], source, context)
            tables["taggings"] = tagged
            has_untagged = tagged[LINE].n_unique() < frame[LINE].n_unique()
        elif "tag" in roles:
            warn_of_lists(frame["tag"], self.names["tag"], source, context.report)
            tables["taggings"] = frame.filter(is_given(frame["tag"])) if has_ratings else frame

        # If some rows have no tags, the source records saves, which are interactions.
        if has_ratings or ("user" in roles and (has_untagged or not tables)):
            tables["interactions"] = frame
        if roles & set(OPTIONAL["items"]):
            is_counted = bool(tables) and not has_untagged
            tables["items"] = sold.filter(is_given(sold["item"])) if is_counted else sold
        elif "user" not in roles and has_untagged:
            tables["items"] = frame.join(tagged, on=LINE, how="anti", maintain_order="left")
        elif not tables:
            tables["items"] = frame
        if ATTRIBUTES in roles:
            tables[ATTRIBUTES] = sold.filter(is_given(sold["user"])) if "user" in roles else sold
        return [
            Part(name, rows, source, self.table.dialect, has_authors=True)
            for name, rows in tables.items()
        ]


def _without_returns(orders: pl.DataFrame, source: str, context: ReadContext) -> pl.DataFrame:
    """A return's line may say "damaged" where others have the product's name."""
    if not _is_scalar(orders.schema["count"]):
        return orders
    is_return = orders["count"].cast(pl.String).str.contains(r"^\s*[-−]").fill_null(False)
    if not is_return.any():
        return orders
    returns = counted(int(is_return.sum()), "return")
    context.report.note(
        f"{source}: {returns}, with a negative count, left out; no purchase is undone"
    )
    return orders.filter(~is_return)


def _names_products(frame: pl.DataFrame, roles: dict[str, str]) -> bool:
    """Whether these are orders whose only name for an item is a short description."""
    if roles.keys() & {"title", "tag", "tags"} or not {"user", "text"} <= roles.keys():
        return False
    texts = frame[roles["text"]].head(_SAMPLE_ROWS)
    is_description = key(texts.name) == "description" and texts.dtype == pl.String
    return is_description and not (texts.str.len_chars() > _LONGEST_TITLE).any()


def _explanation(roles: dict[str, str], names: list[str], joined: list[str]) -> str:
    guessed = [f"{name!r} is the {role}" for role, name in roles.items() if key(name) != role]
    unused = [repr(name[:30]) for name in names if name not in (*roles.values(), *joined)]
    if len(unused) > _MAX_COLUMNS_SHOWN:
        unused[_MAX_COLUMNS_SHOWN:] = ["..."]
    remarks = [", ".join(guessed), f"left out: {', '.join(unused)}" * bool(unused)]
    return "; ".join(filter(None, remarks))


def _item_warning(frame: pl.DataFrame, roles: dict[str, str]) -> str:
    """Returns a warning if a catalogue's item column seems to merge or lose items."""
    name = roles["item"]
    if "user" in roles or "tags" not in roles or frame.schema[name] != pl.String:
        return ""
    if name == roles.get("title") and frame[name].drop_nulls().is_duplicated().any():
        return f"rows with the same {name!r} are one item, unless --columns item=NAME names an id"
    ids = [other for other in frame.columns if key(other) in IDS and other != name]
    if ids and not is_given(frame[name]).all():
        return f"some rows have no {name!r}, and --columns item={ids[0]} would keep them"
    return ""


def _tagger_warning(frame: pl.DataFrame, roles: dict[str, str]) -> str:
    """Returns a warning if a catalogue's tags seem to have been joined to ratings or orders."""
    if not {"user", "tags"} <= set(roles):
        return ""
    rows = pl.DataFrame(
        {role: frame[roles[role]].head(_SAMPLE_ROWS) for role in ("item", "user", "tags")}
    )
    shared = rows.group_by("item").n_unique().filter(pl.col("user") > 1)
    if len(shared) < _MIN_SHARED_ITEMS or (shared["tags"] > 1).any():
        return ""
    return (
        f"an item's {roles['tags']!r} are the same for every user, and count as each one's "
        "taggings. If they are the catalogue's, give them in a table without the users"
    )


def _check_lengths(table: Table) -> None:
    for column in table.frame.select(pl.col(pl.String)).iter_columns():
        if (is_long := column.str.len_bytes() > MAX_FIELD_BYTES).any():
            line = table.frame[LINE].filter(is_long)[0]
            raise too_long(f"{table.source}, {table.dialect.unit} {line}")


def _merge_columns(
    frame: pl.DataFrame, roles: dict[str, str], source: str
) -> tuple[pl.DataFrame, list[str]]:
    """Merges `Tag 1`, `Tag 2`... and a date with a time of day. Also returns the columns used."""
    used = []
    if "tags" in roles and len(names := _numbered_like(roles["tags"], frame)) > 1:
        tags = pl.concat_list(pl.lit(frame[name].cast(pl.String)) for name in names)
        frame = frame.with_columns(tags.alias(roles["tags"]))
        if set(frame[roles["tags"]].head(100).explode(empty_as_null=True)) - {None} <= {"0", "1"}:
            raise DataError(f"{source}: {names[0]!r} and the like must hold tags, not 0 and 1.")
        used += names
    date = next((n for n, t in frame.schema.items() if key(n) == "date" and _is_scalar(t)), None)
    if date and roles.get("time", date) != date and _is_time_of_day(frame[roles["time"]]):
        day = frame[date].cast(pl.String, strict=False).str.strip_suffix(" 00:00:00")
        pieces = pl.lit(day), pl.lit(frame[roles["time"]].cast(pl.String))
        moments = pl.concat_str(pieces, separator=" ", ignore_nulls=True)
        frame = frame.with_columns(moments.alias(roles["time"]))
        used.append(date)
    return frame, used


def _numbered_like(first: str, frame: pl.DataFrame) -> list[str]:
    """Returns the columns in the same numbered series as `first`, such as `Tag 1` and `Tag 2`."""
    stem = re.fullmatch(r"(\D+)1", key(first))
    flat = (name for name, kind in frame.schema.items() if _is_scalar(kind))
    return [name for name in flat if stem and key(name).rstrip("0123456789") == stem[1]]


def _is_scalar(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Null, pl.Date) or kind.is_numeric()


def _is_time_of_day(times: pl.Series) -> bool:
    if times.dtype != pl.String:
        return times.dtype == pl.Time
    sample = times.drop_nulls().head(100)
    return 2 * sample.str.contains(_TIME_OF_DAY).sum() > len(sample)
