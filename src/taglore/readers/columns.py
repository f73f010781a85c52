"""The columns that a user chose, and those that a model remembers, with the rest detected."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from taglore import _checks
from taglore.data.cleaning import OPTIONAL
from taglore.data.frames import key
from taglore.errors import DataError, SettingError
from taglore.readers.roles import IDS, NAMES, Detection, entry, holds_tags, is_known

_LONGEST_NAME = 30
_ATTRIBUTES = "attributes"  # in `columns`, those to keep
_USUAL_ATTRIBUTE = re.compile(r"^(?!.*(total|line)).*(price|stock(?!code)|availab|inventory|brand)")


class NoTableError(DataError):
    """The source holds nothing that looks like taggings, interactions or items."""


class HeaderOnlyError(NoTableError):
    """The table has a header and no rows, as an empty export does."""


class NoHeaderError(NoTableError):
    def __init__(self, source: str, names: Sequence[str], found: Iterable[str] = ()) -> None:
        """`found` are the roles that some of the names have."""
        shown = ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if names[12:] else "")
        found = {*found, *(["tags"] if any(map(holds_tags, names)) else [])}
        wanted = [role for role in ("item", "tag") if role not in found]
        wanted = wanted[:1] if {"user", "tags", "title"} & {*found} else wanted
        advice = f"Name them with --columns {','.join(f'{role}=NAME' for role in wanted)}"
        advice += ", or tags=NAME where a cell has several" * ("tag" in wanted)
        if len(names) == 1:
            advice = "A table needs two columns, and this is in no other format that taglore reads"
        elif not found and any(re.fullmatch(r"[\d.,-]+|https?://.*", name) for name in names):
            advice = "If it has no header, number its columns, as in --columns item=1,tag=2"
        in_python = " (in Python, columns=)" * ("--" in advice)
        super().__init__(
            f"{source} needs a header with an item column and a tag, user or title column, but "
            f"has {shown or 'none'}. {advice}{in_python}."
        )


class ColumnChoice:
    """Assigns columns to roles: those that the user named, and the rest by their names."""

    def __init__(self, named: Mapping[str, Any] | None) -> None:
        if not isinstance(named, Mapping | None):
            raise SettingError("columns must map roles to column names, as in {'item': 'sku'}.")
        given = dict(named or {})
        self.kept = _as_names(given.pop(_ATTRIBUTES)) if _ATTRIBUTES in given else None
        self.left_out = [n for n, v in given.items() if n not in NAMES and v in (None, "")]
        self.expected: list[str] = []  # the attributes of the model that the data is for
        self._unseen_attributes = [*(self.kept or ()), *self.left_out]
        given = {role: name for role, name in given.items() if role not in self.left_out}
        self.named = {role: str(name) for role, name in given.items() if name not in (None, "")}
        self._disabled = given.keys() - self.named.keys()
        for role in given:
            _checks.one_of("A role in columns", role, [*NAMES, _ATTRIBUTES])
        if {"tag", "tags"} <= self.named.keys():
            raise SettingError("columns can name a tag column or a tags column, but not both.")
        self._unseen = dict(self.named)
        self._remembered: set[str] = set()  # roles
        self.by_position: set[tuple[str, str]] = set()  # (role, name) of those given by position
        # Content decides these, so an update must be told what the first data had.
        self.detected: set[str] = set()
        self.detected_before: list[str] | None = None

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
    def disabled(self) -> set[str]:
        return set(self._disabled)

    @property
    def are_numbered(self) -> bool:
        """Whether all the columns were given by position, so that a file needs no header."""
        return bool(self.named) and all(name.isdecimal() for name in self.named.values())

    def is_header(self, cells: Sequence[str]) -> bool:
        given = (one for name in self.named.values() for one in (name, *name.split("+")))
        names = {key(name) for name in given if not name.isdecimal()}
        known = {key(cell) for cell in cells if is_known(cell) or key(cell) in names}
        return (
            len(known) + any(len(c) <= _LONGEST_NAME and self.is_attribute(c) for c in cells) >= 2
        )

    def roles(
        self,
        names: Sequence[str],
        source: str,
        frame: pl.DataFrame | None = None,
        preset: Mapping[str, str] | None = None,
        *,
        has_own_ids: bool = False,
    ) -> dict[str, str]:
        """Maps each role to a column's name. Raises if they form none of the three tables."""
        roles = self._named_among(names)
        if preset is None:
            given, before = set(roles), self.detected_before
            roles = Detection(
                source, names, roles, self._disabled, frame, before, has_own_ids
            ).run()
            for role in roles.keys() & {"item", "tag", "tags"} - given if frame is not None else ():
                self.detected.add(entry(role, roles[role]))
        else:
            taken = {*roles, *self._disabled}
            taken |= {"tag", "tags"} if taken & {"tag", "tags"} else set()
            roles |= {role: name for role, name in preset.items() if role not in taken}
        has_tags = roles.keys() & {"tag", "tags"}
        is_table = has_tags and "text" in roles
        if "item" in roles:
            is_table = has_tags or roles.keys() & {"user", *OPTIONAL["items"]}
            is_table = is_table or self._lists_attributes(names, roles["item"])
        for role, place in self.named.items() if not is_table and frame is not None else ():
            if place.isdecimal() and role not in roles:
                raise NoTableError(f"{source} has the columns 1 to {len(names)}, and no {place}.")
        if not is_table:
            raise NoHeaderError(source, names, roles)
        return roles

    def makes_table(self, names: Sequence[str]) -> bool:
        try:
            self.roles([name for name in names if name], "")
        except DataError as error:  # an ambiguous header is still a header, and fails when read
            return not isinstance(error, NoTableError)
        return True

    def include(self, other: "ColumnChoice") -> None:
        """Adds what the same choice has met in other tables."""
        theirs = vars(other)
        self._unseen = {role: n for role, n in self._unseen.items() if role in theirs["_unseen"]}
        unseen = theirs["_unseen_attributes"]
        self._unseen_attributes = [name for name in self._unseen_attributes if name in unseen]
        self.by_position |= other.by_position
        self.detected |= other.detected

    def check_all_found(self, data_set: object) -> None:
        for role, name in self._unseen.items():
            why = f" Those of {data_set} are fixed, though {role}= leaves one out." * bool(data_set)
            raise DataError(f"No table has the column {name!r} that was named as the {role}.{why}")
        expected = {key(name) for name in self.expected if name not in (self.kept or ())}
        for name in (one for one in self._unseen_attributes if key(one) not in expected):
            raise DataError(
                f"No table has the column {name!r} that was named to keep or leave out."
            )

    def _lists_attributes(self, names: Sequence[str], item: str) -> bool:
        """As a file of prices does. An `id` may be an order's, unless all else is an item's."""
        are_attributes = [self.is_attribute(name) for name in names if name != item]
        return any(are_attributes) and (key(item) not in IDS or all(are_attributes))

    def _named_among(self, names: Sequence[str]) -> dict[str, str]:
        def alike(wanted: str) -> list[str]:
            return [wanted] if wanted in names else [n for n in names if key(n) == key(wanted)]

        roles = {}
        for role, wanted in self.named.items():
            found = alike(wanted)
            if not found and role in ("tags", "text") and all(map(alike, wanted.split("+"))):
                found = ["+".join(alike(one)[0] for one in wanted.split("+"))]
            elif not found and role in self._remembered:  # a position does not carry over
                found = [name for name in names if (role, name) in self.by_position]
            elif not found and wanted.isdecimal():
                found = list(names[int(wanted) - 1 : int(wanted)])
            if found:
                roles[role] = found[0]
                self._unseen.pop(role, None)
        return roles


def _as_names(given: object) -> list[str]:
    """From a list, or as on the command line from names joined by +."""
    names = (given or "").split("+") if isinstance(given, str | None) else given
    if not isinstance(names, list | tuple):
        raise SettingError(f"{_ATTRIBUTES} in columns must be a list of names, not {given!r:.60}.")
    return [str(name).strip() for name in names if name]
