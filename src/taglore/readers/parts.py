"""From a source's table to the rows that it adds to the taggings, interactions and items."""

from dataclasses import dataclass, replace

import polars as pl

from taglore.data.cleaning import LINE, OPTIONAL, Part, is_given
from taglore.readers import services
from taglore.readers.columns import IDS, key
from taglore.readers.limits import LONGEST_FIELD, too_long
from taglore.readers.reading import Reading, Table
from taglore.readers.spread_columns import gathered
from taglore.readers.tag_lists import split_tags, warn_of_lists

_MOST_COLUMNS_SHOWN = 8
_ROWS_LOOKED_AT, _FEWEST_AGREEING = 5000, 20
_WEB_ADDRESS = r"^\s*(?i:https?://|www\.)"


@dataclass(frozen=True, eq=False)
class Understood:
    """A table whose columns are named for their roles."""

    table: Table
    names: dict[str, str]  # by role, what the source calls each
    has_unread_columns: bool

    @classmethod
    def of(cls, table: Table, reading: Reading, *, explain: bool = True) -> "Understood":
        table = table if reading.columns.named else services.translated(table, reading)
        frame = table.frame
        names = [name for name in frame.columns if name != LINE]
        roles = reading.columns.roles(names, table.source)
        reading.columns.note_positions(roles)
        frame, joined = gathered(frame, roles, table.source)
        if explain and not table.is_personal:
            doubt = "" if "item" in reading.columns.named else _doubt_about_items(frame, roles)
            doubts = doubt, _doubt_about_taggers(frame, roles)
            for told in filter(None, (_explanation(roles, names, joined), *doubts)):
                reading.report.note(f"{table.source}: {told}")
        if LINE not in frame.columns:
            frame = frame.with_row_index(LINE)
        frame = frame.select(pl.col(LINE), **{r: frame.get_column(n) for r, n in roles.items()})
        table = replace(table, frame=frame)
        _check_lengths(table)
        return cls(table, roles, bool(set(names) - {*roles.values(), *joined}))

    @property
    def is_personal(self) -> bool:
        """Whether it is an export of one person's, or looks like one: tagged web addresses."""
        if "user" in self.names:
            return False
        items = self.table.frame["item"].head(100)
        are_links = items.dtype == pl.String and 2 * items.str.contains(_WEB_ADDRESS).sum() > len(
            items
        )
        return self.table.is_personal or (are_links and "tags" in self.names)

    def with_rows(self, frame: pl.DataFrame) -> "Understood":
        return replace(self, table=replace(self.table, frame=frame))

    def parts(self, reading: Reading) -> list[Part]:
        """A row that serves some table is not held against the others."""
        frame, source = self.table.frame, self.table.source
        has, tables, has_untagged = set(frame.columns), {}, False
        rates = {"user", "rating"} <= has
        if "tags" in has:
            tagged = split_tags(
                frame, self.names["tags"], source, reading.tag_separator, reading.report
            )
            tables["taggings"] = tagged
            has_untagged = tagged[LINE].n_unique() < frame[LINE].n_unique()
        elif "tag" in has:
            warn_of_lists(frame["tag"], self.names["tag"], source, reading.report)
            tables["taggings"] = frame.filter(is_given(frame["tag"])) if rates else frame

        # Where some were saved without tags, saving is something that the source records.
        if rates or ("user" in has and (has_untagged or not tables)):
            tables["interactions"] = frame
        if has & set(OPTIONAL["items"]):
            is_counted = bool(tables) and not has_untagged
            tables["items"] = frame.filter(is_given(frame["item"])) if is_counted else frame
        elif "user" not in has and has_untagged:
            tables["items"] = frame.join(tagged, on=LINE, how="anti", maintain_order="left")
        return [
            Part(name, rows, source, self.table.style, has_authors=True)
            for name, rows in tables.items()
        ]


def _explanation(roles: dict[str, str], names: list[str], joined: list[str]) -> str:
    guessed = [f"{name!r} is the {role}" for role, name in roles.items() if key(name) != role]
    unused = [repr(name[:30]) for name in names if name not in (*roles.values(), *joined)]
    if len(unused) > _MOST_COLUMNS_SHOWN:
        unused[_MOST_COLUMNS_SHOWN:] = ["..."]
    told = [", ".join(guessed), f"left out: {', '.join(unused)}" * bool(unused)]
    return "; ".join(filter(None, told))


def _doubt_about_items(frame: pl.DataFrame, roles: dict[str, str]) -> str:
    """In a catalogue, which should have one row an item."""
    name = roles["item"]
    if "user" in roles or "tags" not in roles or frame.schema[name] != pl.String:
        return ""
    if name == roles.get("title") and frame[name].drop_nulls().is_duplicated().any():
        return f"rows with the same {name!r} are one item, unless --columns item=NAME names an id"
    ids = [other for other in frame.columns if key(other) in IDS and other != name]
    if ids and not is_given(frame[name]).all():
        return f"some rows have no {name!r}, and --columns item={ids[0]} would keep them"
    return ""


def _doubt_about_taggers(frame: pl.DataFrame, roles: dict[str, str]) -> str:
    """A catalogue that was joined to ratings or orders makes a tagger of every customer."""
    if not {"user", "tags"} <= set(roles):
        return ""
    rows = pl.DataFrame(
        {role: frame[roles[role]].head(_ROWS_LOOKED_AT) for role in ("item", "user", "tags")}
    )
    shared = rows.group_by("item").n_unique().filter(pl.col("user") > 1)
    if len(shared) < _FEWEST_AGREEING or (shared["tags"] > 1).any():
        return ""
    return (
        f"an item's {roles['tags']!r} are the same for every user, and count as each one's "
        "taggings. If they are the catalogue's, give them in a table without the users"
    )


def _check_lengths(table: Table) -> None:
    for column in table.frame.select(pl.col(pl.String)).iter_columns():
        if (is_long := column.str.len_bytes() > LONGEST_FIELD).any():
            line = table.frame[LINE].filter(is_long)[0]
            raise too_long(f"{table.source}, {table.style.unit} {line}")
