"""Mapping a source's columns to roles, and saying how that was done."""

import hashlib
import re
from dataclasses import dataclass, replace

import polars as pl

from taglore.data.cleaning import ATTRIBUTES, LINE, is_given
from taglore.data.frames import key
from taglore.errors import DataError
from taglore.readers import relevance, services
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import MAX_FIELD_BYTES, too_long
from taglore.readers.item_attributes import attribute_names
from taglore.readers.tag_lists import as_lists, holds_lists

_LONGEST_TITLE, _ID_BYTES = 80, 6
_SAMPLE_ROWS, _MIN_SHARED_ITEMS = 5000, 20
_URL = r"^\s*(?i:https?://|www\.)"
_TIME_OF_DAY = r"^\s*\d\d?:\d\d"
_REPEAT = re.compile(r"(?:duplicated)?\d*$")  # as people, pandas and Polars number a column
_QUALIFIERS = re.compile(r"(?:release|publication)?year|authors?|artist|director|brand|vendor")


@dataclass(frozen=True, eq=False)
class MappedTable:
    """A table whose columns have been renamed to their roles."""

    table: Table
    names: dict[str, str]  # the source's name for each role
    left_out: list[str]
    has_unread_columns: bool
    original: Table
    remarks: list[str]  # for the report

    @classmethod
    def of(cls, given: Table, context: ReadContext, item: str | None = None) -> "MappedTable":
        table = services.translated(given, context)
        frame = table.frame if LINE in table.frame else table.frame.with_row_index(LINE)
        names = [name for name in frame.columns if name != LINE]
        roles = context.columns.roles(
            names, table.source, frame, table.roles, has_own_ids=context.user_per_file is True
        )
        roles |= {"item": item} if item else {}
        context.columns.note_positions(roles)
        if "tag" in roles and "tag" not in context.columns.named and _has_several(frame, roles):
            roles["tags"] = roles.pop("tag")
        frame, scores = relevance.applying(replace(table, frame=frame), roles, context)
        frame, used = _merge_columns(frame, roles, table.source, context)
        used += scores
        remarks = [_guesses(roles) * (table.roles is None)]
        if "item" not in roles:
            frame, roles = _named_by_text(frame, roles)
            remarks.append("with no id, each item is named by a hash of its text")
        others = frame.drop(LINE, *(n for n in used if n not in roles.values()))
        is_asked = context.columns.kept is not None or not table.is_personal
        kept = attribute_names(others, roles, context.columns) if is_asked else []
        if "title" not in context.columns.chosen and _names_products(frame, roles):
            roles["title"] = roles["text"]
            remarks[0] = _guesses(roles)
        columns = {role: frame.get_column(name) for role, name in roles.items()}
        if "item" not in context.columns.named and _has_repeated_titles(frame, roles):
            columns["item"], remark = _told_apart(frame, roles)
            remarks.append(remark)
        if kept:
            columns[ATTRIBUTES] = frame[kept].to_struct()
        table = replace(table, frame=frame.select(pl.col(LINE), **columns))
        _check_lengths(table)
        unread = [name for name in names if name not in (*roles.values(), *used)]
        remarks.append(_tagger_warning(frame, roles))
        return cls(table, roles, [n for n in unread if n not in kept], bool(unread), given, remarks)

    @property
    def is_personal(self) -> bool:
        """Whether it is one person's export, or looks like one because its items are URLs."""
        if "user" in self.names or self.table.roles is not None:
            return self.table.is_personal and "user" not in self.names
        items = self.table.frame["item"].head(100)
        n_links = items.str.contains(_URL).sum() if items.dtype == pl.String else 0
        return self.table.is_personal or (2 * n_links > len(items) and "tags" in self.names)

    def with_rows(self, frame: pl.DataFrame) -> "MappedTable":
        return replace(self, table=replace(self.table, frame=frame))

    def explanation(self) -> list[str]:
        guesses, *others = self.remarks
        first = "; ".join(filter(None, (guesses, left_out(self.left_out))))
        return [f"{self.table.source}: {remark}" for remark in (first, *others) if remark]


def left_out(names: list[str]) -> str:
    return f"left out: {', '.join(repr(name[:40]) for name in names)}" * bool(names)


def _guesses(roles: dict[str, str]) -> str:
    return ", ".join(f"{name!r} is the {role}" for role, name in roles.items() if key(name) != role)


def _has_several(frame: pl.DataFrame, roles: dict[str, str]) -> bool:
    name = roles["tag"]
    is_repeated = key(name) not in ("tag", "tagid") and len(_repeats_of(name, frame)) > 1
    return is_repeated or holds_lists(frame[name])


def _named_by_text(
    frame: pl.DataFrame, roles: dict[str, str]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A row's number would mean another text in the next file, and merge the two in an update."""
    texts = frame[roles["text"]]
    texts = texts.cast(pl.List(pl.String)).list.join(" ") if texts.dtype == pl.List else texts
    texts = (
        texts.cast(pl.String).str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    )
    ids = [text and hashlib.sha256(text.encode()).hexdigest()[: 2 * _ID_BYTES] for text in texts]
    made = {"item": pl.Series(ids, dtype=pl.String), "title": texts.str.head(_LONGEST_TITLE)}
    names = {role: f"{LINE} {role}" for role in made if role not in roles}
    return frame.with_columns(made[r].alias(name) for r, name in names.items()), roles | names


def _has_repeated_titles(frame: pl.DataFrame, roles: dict[str, str]) -> bool:
    name = roles["item"]
    is_catalogue = "tags" in roles and "user" not in roles and frame.schema[name] == pl.String
    is_title = name == roles.get("title")
    return (
        is_catalogue
        and is_title
        and frame[name].drop_nulls().str.strip_chars().is_duplicated().any()
    )


def _told_apart(frame: pl.DataFrame, roles: dict[str, str]) -> tuple[pl.Series, str]:
    """Items with one title differ if their year, maker or text does."""
    name, title = roles["item"], pl.col("title")
    qualifiers = [other for other in frame.columns if _QUALIFIERS.fullmatch(key(other))]
    for other in (n for n in (*qualifiers, roles.get("text")) if n and _is_scalar(frame.schema[n])):
        rows = pl.DataFrame({"title": frame[name], "value": frame[other].cast(pl.String)})
        rows = rows.select(pl.all().str.strip_chars())
        value = pl.col("value").replace("", None)
        differs = value.drop_nulls().n_unique().over(title) > 1
        if rows.select(differs.any()).item():
            suffix = value if other in qualifiers else value.rank("dense").over(title)
            ids = pl.when(differs).then(pl.format("{} ({})", title, suffix)).fill_null(title)
            return rows.select(ids).to_series(), f"{other!r} tells apart rows with one {name!r}"
    remark = f"rows with the same {name!r} are one item, unless --columns item=NAME names an id"
    return frame[name], remark


def _names_products(frame: pl.DataFrame, roles: dict[str, str]) -> bool:
    """Whether these are orders whose only name for an item is a short description."""
    if roles.keys() & {"title", "tag", "tags"} or not {"user", "text"} <= roles.keys():
        return False
    texts = frame[roles["text"]].head(_SAMPLE_ROWS)
    is_description = key(texts.name) == "description" and texts.dtype == pl.String
    return is_description and not (texts.str.len_chars() > _LONGEST_TITLE).any()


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
    frame: pl.DataFrame, roles: dict[str, str], source: str, context: ReadContext
) -> tuple[pl.DataFrame, list[str]]:
    """Merges `a+b`, `Tag 1`, `Tag 2`... and a date with a time of day. Also returns those used."""
    used = []
    for role, name in roles.items():
        if name not in frame:
            used += (names := name.split("+"))
            merged = _joined(role, frame[names].get_columns(), frame[LINE], source, context)
            frame = frame.with_columns(merged.alias(name))
    if "tags" in roles and len(names := _repeats_of(roles["tags"], frame)) > 1:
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


def _joined(
    role: str, columns: list[pl.Series], lines: pl.Series, source: str, context: ReadContext
) -> pl.Expr:
    if role == "text":
        texts = [one.cast(pl.String) for one in columns if _is_scalar(one.dtype)]
        given = [pl.lit(text.set(~is_given(text), None)) for text in texts] or [pl.lit(None)]
        return pl.concat_str(given, separator="\n", ignore_nulls=True)
    lists = (as_lists(column, lines, source, context) for column in columns)
    return pl.concat_list(pl.lit(_names_only(one)).fill_null([]) for one in lists)


def _names_only(lists: pl.Series) -> pl.Series:
    if isinstance(lists.dtype, pl.List) and lists.dtype.inner == pl.Struct:
        lists = lists.list.eval(pl.element().struct[0])
    return lists.cast(pl.List(pl.String))


def _repeats_of(first: str, frame: pl.DataFrame) -> list[str]:
    """The columns in one series with `first`: `Tag 1` and `Tag 2`, or `Labels` again and again."""
    stem = _REPEAT.sub("", key(first))
    flat = [name for name, kind in frame.schema.items() if _is_scalar(kind)]
    return [n for n in flat if stem and first in flat and _REPEAT.sub("", key(n)) == stem]


def _is_scalar(kind: pl.DataType) -> bool:
    return kind in (pl.String, pl.Null, pl.Date) or kind.is_numeric()


def _is_time_of_day(times: pl.Series) -> bool:
    if times.dtype != pl.String:
        return times.dtype == pl.Time
    sample = times.drop_nulls().head(100)
    return 2 * sample.str.contains(_TIME_OF_DAY).sum() > len(sample)
