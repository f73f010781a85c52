"""Detecting the role of each column, such as item, user or tag, from its name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from taglore import _checks
from taglore.data.cleaning import OPTIONAL
from taglore.data.frames import key
from taglore.errors import DataError, SettingError

_ITEM_NOUNS = [
    *("movie", "film", "artist", "track", "song", "album", "book", "paper", "article", "product"),
    *("bookmark", "resource", "document", "doc", "post", "question", "video", "photo", "image"),
    *("game", "page"),
]
_PEOPLE = ["customer", "member", "tagger", "reader", "listener", "person"]

# Each role's names, in tiers. An earlier tier wins, and two matches in one tier are an error.
_NAMES: dict[str, list[list[str]]] = {
    "item": [
        ["itemid"],
        ["item"],
        [f"{thing}id" for thing in _ITEM_NOUNS],
        ["sku", "isbn", "asin", "doi"],
        _ITEM_NOUNS,
    ],
    "user": [["userid"], ["user"], ["username", "uid"], [f"{who}id" for who in _PEOPLE], _PEOPLE],
    "tag": [["tag"], ["tagname", "tagvalue"]],
    "tags": [["tags"], ["tagnames", "taglist"], ["tag1"]],
    "time": [
        ["time", "timestamp", "datetime"],
        ["date"],
        ["createdat", "created", "added", "timeadded", "addedat", "taggedat", "ratedat"],
        ["orderdate", "purchasedate", "dateadded", "creationdate", "datecreated", "createdon"],
        ["invoicedate", "transactiondate", "orderedat", "ordertime", "eventtime"],
    ],
    "count": [["count"], ["weight", "plays", "playcount", "quantity", "frequency"]],
    "rating": [["rating"], ["stars"]],
    "title": [
        ["title"],
        ["name"],
        [f"{thing}{end}" for thing in ("item", *_ITEM_NOUNS) for end in ("title", "name")],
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
_PRODUCT_CODES = ["stockcode", "productcode", "itemcode"]
_LONGEST_NAME = 30
_ATTRIBUTES = "attributes"  # in `columns`, those to keep
_USUAL_ATTRIBUTE = re.compile(r"^(?!.*(total|line)).*(price|stock(?!code)|availab|inventory|brand)")
_KNOWN = {*IDS, *_PRODUCT_CODES} | {
    name for _, tiers in (*_NAMES.items(), *_TAG_SYNONYMS) for tier in tiers for name in tier
}


class NoTableError(DataError):
    """The source holds nothing that looks like taggings, interactions or items."""


class HeaderOnlyError(NoTableError):
    """The table has a header and no rows, as an empty export does."""


class NoHeaderError(NoTableError):
    def __init__(self, source: str, names: Sequence[str]) -> None:
        shown = ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if names[8:] else "")
        super().__init__(
            f"{source} needs a header with an item column and a tag, user or title column, but "
            f"has {shown or 'none'}. Name them with --columns item=NAME,tag=NAME, or without a "
            "header item=1,tag=2 (in Python, columns=)."
        )


class ColumnChoice:
    """Assigns columns to roles: those that the user named, and the rest by their names."""

    def __init__(self, named: Mapping[str, Any] | None) -> None:
        if not isinstance(named, Mapping | None):
            raise SettingError("columns must map roles to column names, as in {'item': 'sku'}.")
        given = dict(named or {})
        self.kept = _as_names(given.pop(_ATTRIBUTES)) if _ATTRIBUTES in given else None
        self.left_out = [n for n, v in given.items() if n not in _NAMES and v in (None, "")]
        self.expected: list[str] = []  # the attributes of the model that the data is for
        self._unseen_attributes = [*(self.kept or ()), *self.left_out]
        given = {role: name for role, name in given.items() if role not in self.left_out}
        self.named = {role: str(name) for role, name in given.items() if name not in (None, "")}
        self._disabled = given.keys() - self.named.keys()
        for role in given:
            _checks.one_of("A role in columns", role, [*_NAMES, _ATTRIBUTES])
        if {"tag", "tags"} <= self.named.keys():
            raise SettingError("columns can name a tag column or a tags column, but not both.")
        self._unseen = dict(self.named)
        self._remembered: set[str] = set()  # roles
        self.by_position: set[tuple[str, str]] = set()  # (role, name) of those given by position

    @property
    def chosen(self) -> dict[str, str | None]:
        return {**dict.fromkeys(sorted(self._disabled)), **self.named}

    def remember(self, chosen: Mapping[str, str | None], by_position: Iterable[list[str]]) -> None:
        """Fills unassigned roles from a model's stored choice. Those columns may be absent."""
        taken = set(self.chosen)
        if self.named.keys() & {"tag", "tags"}:
            taken |= {"tag", "tags"}
        names = {key(name) for name in self.named.values()}
        for role, name in chosen.items():
            if role not in taken and name is None:
                self._disabled.add(role)
            elif role not in taken and name and key(name) not in names:
                self.named[role] = name
                self._remembered.add(role)
        self.by_position = {(role, name) for role, name in by_position if role in self._remembered}

    def remember_attributes(
        self, kept: list[str] | None = None, left_out: Iterable[str] = ()
    ) -> None:
        """A column that is named to be kept now is no longer left out."""
        wanted = {key(name) for name in (*(self.kept or ()), *self.left_out)}
        self.left_out += [name for name in left_out if key(name) not in wanted]
        self.kept = kept if self.kept is None else self.kept

    def wish_for(self, name: str) -> bool | None:
        """Whether the user asked to keep a column as an attribute, or to leave it out."""
        self._unseen_attributes = [one for one in self._unseen_attributes if key(one) != key(name)]
        if key(name) in map(key, self.left_out):
            return False
        return None if self.kept is None else key(name) in map(key, self.kept)

    def is_attribute(self, name: str) -> bool:
        """Whether its name alone says so."""
        known = map(key, [*self.expected, *(self.kept or ())])
        return key(name) in known or _USUAL_ATTRIBUTE.search(key(name)) is not None

    def note_positions(self, roles: Mapping[str, str]) -> None:
        numbered = (role for role, name in self.named.items() if name.isdecimal())
        self.by_position |= {(role, roles[role]) for role in numbered if role in roles}

    @property
    def are_numbered(self) -> bool:
        """Whether all the columns were given by position, so that a file needs no header."""
        return bool(self.named) and all(name.isdecimal() for name in self.named.values())

    def is_header(self, cells: Sequence[str]) -> bool:
        names = {key(name) for name in self.named.values() if not name.isdecimal()}
        known = {key(cell) for cell in cells} & (_KNOWN | names)
        return (
            len(known) + any(len(c) <= _LONGEST_NAME and self.is_attribute(c) for c in cells) >= 2
        )

    def roles(self, names: Sequence[str], source: str) -> dict[str, str]:
        """Maps each role to a column's name. Raises if they form none of the three tables."""
        roles = self._roles(list(names), source)
        if "item" not in roles or not (
            roles.keys() & {"tag", "tags", "user", *OPTIONAL["items"]}
            or self._lists_attributes(names, roles["item"])
        ):
            raise NoHeaderError(source, names)
        return roles

    def makes_table(self, names: Sequence[str]) -> bool:
        try:
            self.roles([name for name in names if name], "")
        except DataError as error:  # an ambiguous header is still a header, and fails when read
            return not isinstance(error, NoTableError)
        return True

    def check_all_found(self) -> None:
        for role, name in self._unseen.items():
            raise DataError(f"No table has the column {name!r} that was named as the {role}.")
        expected = {key(name) for name in self.expected if name not in (self.kept or ())}
        for name in (one for one in self._unseen_attributes if key(one) not in expected):
            raise DataError(
                f"No table has the column {name!r} that was named to keep or leave out."
            )

    def _lists_attributes(self, names: Sequence[str], item: str) -> bool:
        """As a file of prices does. An `id` may be an order's, unless all else is an item's."""
        are_attributes = [self.is_attribute(name) for name in names if name != item]
        return any(are_attributes) and (key(item) not in IDS or all(are_attributes))

    def _roles(self, names: list[str], source: str) -> dict[str, str]:
        roles = {}
        for role, wanted in self.named.items():
            found = [wanted] if wanted in names else [n for n in names if key(n) == key(wanted)]
            if not found and role in self._remembered:  # a position does not carry over
                found = [name for name in names if (role, name) in self.by_position]
            elif not found and wanted.isdecimal():
                found = names[int(wanted) - 1 : int(wanted)]
            if found:
                roles[role] = found[0]
                self._unseen.pop(role, None)
        free = [name for name in names if name not in roles.values()]
        for role, tiers in (*_NAMES.items(), *_TAG_SYNONYMS):
            has_tags = role in ("tag", "tags") and roles.keys() & {"tag", "tags"}
            is_open = role not in roles and role not in self._disabled and not has_tags
            if is_open and (name := _best_match(role, tiers, free, source)):
                roles[role] = name
        if "count" in roles and "count" not in self.named and _is_item_attribute(roles):
            del roles["count"]
        if "item" not in roles:
            # In a table with users, `id` numbers the rows, and `user, name` lists people.
            is_about_items = roles.keys() & {"tag", "tags", "rating"}
            urls, titles = _NAMES["url"], _NAMES["title"] if is_about_items else []
            keys = _KEYS if is_about_items else []
            tiers = [*urls, *titles, IDS] if "user" in roles else [IDS, *urls, *keys, *titles]
            if name := _best_match("item", [*tiers, _PRODUCT_CODES], free, source):
                roles["item"] = name
        return roles


def _as_names(given: object) -> list[str]:
    """From a list, or as on the command line from names joined by +."""
    names = (given or "").split("+") if isinstance(given, str | None) else given
    if not isinstance(names, list | tuple):
        raise SettingError(f"{_ATTRIBUTES} in columns must be a list of names, not {given!r:.60}.")
    return [str(name).strip() for name in names if name]


def holds_tags(name: str) -> bool:
    """Whether this is a common name for a column with lists of tags."""
    return any(key(name) in tier for tier in (*_NAMES["tags"], *_TAG_SYNONYMS[0][1]))


def _is_item_attribute(roles: dict[str, str]) -> bool:
    """Whether the count column is a product's weight or quantity, and not a count of taggings."""
    counting = ("count", "weight", "frequency") if "tag" in roles else ("count",)
    return "user" not in roles and key(roles["count"]) not in counting


def _best_match(role: str, tiers: list[list[str]], names: list[str], source: str) -> str | None:
    for tier in tiers:
        found = [name for name in names if key(name) in tier]
        if len(found) > 1:
            raise DataError(
                f"{source}: either {found[0]!r} or {found[1]!r} could be the {role}. "
                f"Choose with --columns {role}=NAME (in Python, columns=)."
            )
        if found:
            return found[0]
    return None
