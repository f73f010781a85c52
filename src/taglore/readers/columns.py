"""Telling from a table's column names what it holds."""

import re
from collections.abc import Iterable, Mapping, Sequence

from taglore import _checks
from taglore.data.cleaning import OPTIONAL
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
    "tags": [["tags"], ["tagnames", "taglist"], ["tag1"]],
    "time": [
        ["time", "timestamp", "datetime"],
        ["date"],
        ["createdat", "created", "added", "timeadded", "addedat", "taggedat", "ratedat"],
        ["orderdate", "purchasedate", "dateadded", "creationdate", "datecreated", "createdon"],
    ],
    "count": [["count"], ["weight", "plays", "playcount", "quantity", "frequency"]],
    "rating": [["rating"], ["stars"]],
    "title": [
        ["title"],
        ["name"],
        [f"{thing}{end}" for thing in ("item", *_THINGS) for end in ("title", "name")],
    ],
    "text": [
        ["text"],
        ["description"],
        ["abstract"],
        ["body"],
        ["summary"],
        ["content"],
        ["excerpt"],
    ],
    "url": [["url"], ["link", "href"]],
}
_TAG_SYNONYMS = [
    ("tags", [["keywords"], ["labels"], ["shelves", "bookshelves"], ["genres"], ["categories"]]),
    ("tags", [["keyword1"], ["genre1"]]),
    ("tag", [["keyword"], ["label"], ["shelf"], ["genre"], ["category"]]),
    ("tag", [["tagid"]]),
]
IDS = ["id", "idoid"]  # the second is MongoDB's
_KEYS = [["key"], ["handle"], ["slug"], ["uuid"]]
_KNOWN = {*IDS} | {
    name for _, ranks in (*_NAMES.items(), *_TAG_SYNONYMS) for rank in ranks for name in rank
}


class NoTableError(DataError):
    """Nothing here looks like one of the three tables."""


class HeaderOnlyError(NoTableError):
    """A table as an export gives it when nothing has happened."""


class NoHeaderError(NoTableError):
    def __init__(self, source: str, names: Sequence[str]) -> None:
        shown = ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if names[8:] else "")
        super().__init__(
            f"{source} needs a header with an item column and a tag, user or title column, but "
            f"has {shown or 'none'}. Name them with --columns item=NAME,tag=NAME, or without a "
            "header item=1,tag=2 (in Python, columns=)."
        )


class ColumnChoice:
    """The columns that the user named, and detection for the rest."""

    def __init__(self, named: Mapping[str, str | int | None] | None) -> None:
        if not isinstance(named, Mapping | None):
            raise SettingError("columns must map roles to column names, as in {'item': 'sku'}.")
        given = named or {}
        self.named = {role: str(name) for role, name in given.items() if name not in (None, "")}
        self._unwanted = given.keys() - self.named.keys()
        for role in given:
            _checks.one_of("A role in columns", role, _NAMES)
        if {"tag", "tags"} <= self.named.keys():
            raise SettingError("columns can name a tag column or a tags column, but not both.")
        self._unseen = dict(self.named)
        self._remembered: set[str] = set()  # roles
        self.by_position: set[tuple[str, str]] = set()  # a role, and the name at its number

    @property
    def chosen(self) -> dict[str, str | None]:
        return {**dict.fromkeys(sorted(self._unwanted)), **self.named}

    def remember(self, chosen: Mapping[str, str | None], by_position: Iterable[list[str]]) -> None:
        """Take an earlier choice for the roles that are open. Its columns need not be found."""
        taken = set(self.chosen) | (
            {"tag", "tags"} if self.named.keys() & {"tag", "tags"} else set()
        )
        names = {key(name) for name in self.named.values()}
        for role, name in chosen.items():
            if role not in taken and name is None:
                self._unwanted.add(role)
            elif role not in taken and name and key(name) not in names:
                self.named[role] = name
                self._remembered.add(role)
        self.by_position = {(role, name) for role, name in by_position if role in self._remembered}

    def note_positions(self, roles: Mapping[str, str]) -> None:
        numbered = (role for role, name in self.named.items() if name.isdecimal())
        self.by_position |= {(role, roles[role]) for role in numbered if role in roles}

    @property
    def are_numbered(self) -> bool:
        """Whether they were given by position, so that a file needs no header."""
        return bool(self.named) and all(name.isdecimal() for name in self.named.values())

    def is_header(self, cells: Sequence[str]) -> bool:
        names = {key(name) for name in self.named.values() if not name.isdecimal()}
        return len({key(cell) for cell in cells} & (_KNOWN | names)) >= 2

    def roles(self, names: Sequence[str], source: str) -> dict[str, str]:
        """The name of the column in each role, if they make up any of the three tables."""
        roles = self._roles(list(names), source)
        if "item" not in roles or not roles.keys() & {"tag", "tags", "user", *OPTIONAL["items"]}:
            raise NoHeaderError(source, names)
        return roles

    def makes_table(self, names: Sequence[str]) -> bool:
        try:
            self.roles([name for name in names if name], "")
        except DataError as error:  # a tie is a table's, and is raised when it is read
            return not isinstance(error, NoTableError)
        return True

    def check_all_found(self) -> None:
        for role, name in self._unseen.items():
            raise DataError(f"No table has the column {name!r} that was named as the {role}.")

    def _roles(self, names: list[str], source: str) -> dict[str, str]:
        roles = {}
        for role, wanted in self.named.items():
            found = [wanted] if wanted in names else [n for n in names if key(n) == key(wanted)]
            if not found and role in self._remembered:  # another header may be in another order
                found = [name for name in names if (role, name) in self.by_position]
            elif not found and wanted.isdecimal():
                found = names[int(wanted) - 1 : int(wanted)]
            if found:
                roles[role] = found[0]
                self._unseen.pop(role, None)
        free = [name for name in names if name not in roles.values()]
        for role, ranks in (*_NAMES.items(), *_TAG_SYNONYMS):
            has_tags = role in ("tag", "tags") and roles.keys() & {"tag", "tags"}
            is_open = role not in roles and role not in self._unwanted and not has_tags
            if is_open and (name := _best(role, ranks, free, source)):
                roles[role] = name
        if "count" in roles and "count" not in self.named and _is_of_the_item(roles):
            del roles["count"]
        if "item" not in roles:
            # Beside a user, `id` numbers the rows; and `user, name` is a list of people.
            is_about_items = roles.keys() & {"tag", "tags", "rating"}
            urls, titles = _NAMES["url"], _NAMES["title"] if is_about_items else []
            keys = _KEYS if is_about_items else []
            ranks = [*urls, *titles, IDS] if "user" in roles else [IDS, *urls, *keys, *titles]
            if name := _best("item", ranks, free, source):
                roles["item"] = name
        return roles


def holds_tags(name: str) -> bool:
    """Whether it is a usual name for a list of tags."""
    return any(key(name) in rank for rank in (*_NAMES["tags"], *_TAG_SYNONYMS[0][1]))


def _is_of_the_item(roles: dict[str, str]) -> bool:
    """In a catalogue, a weight or a quantity is the product's, and counts no taggings."""
    counting = ("count", "weight", "frequency") if "tag" in roles else ("count",)
    return "user" not in roles and key(roles["count"]) not in counting


def _best(role: str, ranks: list[list[str]], names: list[str], source: str) -> str | None:
    for rank in ranks:
        found = [name for name in names if key(name) in rank]
        if len(found) > 1:
            raise DataError(
                f"{source}: either {found[0]!r} or {found[1]!r} could be the {role}. "
                f"Choose with --columns {role}=NAME (in Python, columns=)."
            )
        if found:
            return found[0]
    return None


def key(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()
