"""Telling from a table's column names what it holds."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from taglore import _checks
from taglore.data.cleaning import LINE, OPTIONAL, Part, is_given
from taglore.data.report import ReadReport
from taglore.errors import DataError, SettingError

_THINGS = [
    *("movie", "film", "artist", "track", "song", "album", "book", "paper", "article", "product"),
    *("bookmark", "resource", "document", "doc", "post", "question", "video", "photo", "image"),
    *("game", "page"),
]
_PEOPLE = ["customer", "member", "tagger", "reader", "listener", "person"]

# For each role, ranks of names: one of an earlier rank wins, and two of the same rank are a tie.
_NAMES: dict[str, list[list[str]]] = {
    "item": [
        ["itemid"],
        ["item"],
        [f"{thing}id" for thing in _THINGS],
        ["sku", "isbn", "asin", "doi"],
        _THINGS,
    ],
    "user": [["userid"], ["user"], ["username", "uid"], [f"{who}id" for who in _PEOPLE], _PEOPLE],
    "tag": [["tag"], ["tagname", "tagvalue"]],
    "tags": [["tags"]],
    "time": [
        ["time", "timestamp", "datetime"],
        ["date"],
        ["createdat", "created", "added"],
        ["orderdate", "purchasedate", "dateadded"],
    ],
    "count": [["count"], ["weight", "plays", "playcount", "quantity", "frequency"]],
    "rating": [["rating"], ["stars"]],
    "title": [
        ["title"],
        ["name"],
        [f"{thing}{end}" for thing in ("item", *_THINGS) for end in ("title", "name")],
    ],
    "text": [["text"], ["description"], ["abstract", "body", "summary"]],
    "url": [["url"], ["link", "href"]],
}
_TAG_SYNONYMS = [
    ("tags", [["keywords"], ["labels"], ["shelves"], ["genres"], ["categories"]]),
    ("tag", [["keyword"], ["label"], ["shelf"], ["genre"], ["category"], ["tagid"]]),
]
_KNOWN = {"id"} | {
    name for _, ranks in (*_NAMES.items(), *_TAG_SYNONYMS) for rank in ranks for name in rank
}
_LIST_SEPARATORS = "|;,"  # the one in the most cells is used; of equals, the first


class NoTableError(DataError):
    """Nothing here looks like one of the three tables."""


class NoHeaderError(NoTableError):
    def __init__(self, source: str, names: Sequence[str]) -> None:
        shown = ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if names[8:] else "")
        super().__init__(
            f"{source} needs a header with an item column and a tag, user or title column, but "
            f"has {shown}. Name them with --columns item=NAME,tag=NAME (in Python, columns=)."
        )


class ColumnChoice:
    """The columns that the user named, and detection for the rest."""

    def __init__(self, named: Mapping[str, str] | None, report: ReadReport) -> None:
        if not isinstance(named, Mapping | None):
            raise SettingError("columns must map roles to column names, as in {'item': 'sku'}.")
        self._named = dict(named or {})
        for role in self._named:
            _checks.one_of("A role in columns", role, _NAMES)
        self._unseen = dict(self._named)
        self._report = report

    def is_header(self, cells: Sequence[str]) -> bool:
        keys = {_key(cell) for cell in cells}
        return len(keys & (_KNOWN | {_key(name) for name in self._named.values()})) >= 2

    def parts(self, frame: pl.DataFrame, source: str, *, trim: bool = False) -> list[Part]:
        """What a frame adds to each table."""
        names = [name for name in frame.columns if name != LINE]
        roles = self._roles(names, source)
        if "item" not in roles or not roles.keys() & {"tag", "tags", "user", *OPTIONAL["items"]}:
            raise NoHeaderError(source, names)
        columns = {role: pl.col(name) for role, name in roles.items()}
        if "tag" in roles and "tags" in roles:
            raise SettingError("columns can name a tag column or a tags column, but not both.")
        if guessed := [f"{name!r} is the {role}" for role, name in roles.items() if name != role]:
            self._report.notes.append(f"{source}: {', '.join(guessed)}")
        frame = frame.select(*([LINE] if LINE in frame.columns else []), **columns)

        return [Part(table, rows, source, trim) for table, rows in _tables(frame).items()]

    def check_all_found(self) -> None:
        for role, name in self._unseen.items():
            raise DataError(f"No table has the column {name!r} that was named as the {role}.")

    def _roles(self, names: list[str], source: str) -> dict[str, str]:
        roles = {}
        for role, wanted in self._named.items():
            found = [wanted] if wanted in names else [n for n in names if _key(n) == _key(wanted)]
            if found:
                roles[role] = found[0]
                self._unseen.pop(role, None)
        free = [name for name in names if name not in roles.values()]
        for role, ranks in (*_NAMES.items(), *_TAG_SYNONYMS):
            has_tags = role in ("tag", "tags") and roles.keys() & {"tag", "tags"}
            if role not in roles and not has_tags and (name := _best(role, ranks, free, source)):
                roles[role] = name
        if "item" not in roles:
            # Beside a user, `id` numbers the rows; and `user, name` is a list of people.
            is_about_items = roles.keys() & {"tag", "tags", "rating"}
            urls, titles = _NAMES["url"], _NAMES["title"] if is_about_items else []
            ranks = [*urls, *titles, ["id"]] if "user" in roles else [["id"], *urls, *titles]
            if name := _best("item", ranks, free, source):
                roles["item"] = name
        return roles


def _tables(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Share out a frame's rows. One that serves some table is not held against the others."""
    has = set(frame.columns)
    tables, untagged = {}, frame.clear()
    rates = {"user", "rating"} <= has
    if "tags" in has:
        tables["taggings"] = with_tag_lists(frame)
        untagged = frame.filter(~is_given(frame["tags"]))
    elif "tag" in has:
        tables["taggings"] = frame.filter(is_given(frame["tag"])) if rates else frame

    if rates or ("user" in has and not tables):
        tables["interactions"] = frame
    elif "user" in has and len(untagged):  # saved, but not tagged
        tables["interactions"] = untagged

    if has & set(OPTIONAL["items"]):
        tables["items"] = frame.filter(is_given(frame["item"])) if tables else frame
    elif "user" not in has and len(untagged):
        tables["items"] = untagged
    return tables


def with_tag_lists(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each tag in the `tags` column, which holds lists, or text split by | or , or ;."""
    tags = frame["tags"]
    if not tags.dtype.is_nested():
        text = tags.cast(pl.String)
        separator = max(_LIST_SEPARATORS, key=lambda s: text.str.contains(s, literal=True).sum())
        tags = text.str.split(separator)
    rows = frame.with_columns(tag=tags).explode("tag", empty_as_null=True)
    return rows.filter(is_given(rows["tag"]))


def _best(role: str, ranks: list[list[str]], names: list[str], source: str) -> str | None:
    for rank in ranks:
        found = [name for name in names if _key(name) in rank]
        if len(found) > 1:
            raise DataError(
                f"{source}: either {found[0]!r} or {found[1]!r} could be the {role}. "
                f"Choose with --columns {role}=NAME (in Python, columns=)."
            )
        if found:
            return found[0]
    return None


def _key(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()
