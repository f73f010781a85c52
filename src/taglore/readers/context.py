"""The `ReadContext` that every reader is given, and the `Table` that most of them return."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from taglore import _checks
from taglore.data.cleaning import Dialect
from taglore.data.report import ReadLog
from taglore.errors import SettingError
from taglore.readers.columns import ColumnChoice
from taglore.readers.decoding import as_utf8, encoding_of
from taglore.readers.files import File

_OPTIONS = "encoding", "decimal", "day_first", "tag_separator", "user_per_file", "owner_naming"


def fingerprint(content: bytes) -> str:
    """By which `taglore apply` knows that a file is as it was read."""
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under the source's own column names, with their line numbers in `LINE`."""

    frame: pl.DataFrame
    source: str
    dialect: Dialect
    is_personal: bool = False  # whether it is one person's export
    roles: Mapping[str, str] | None = None  # the column for each, where the format settles that


@dataclass
class ReadContext:
    """The state of one call of `read`: the user's options, and the report so far."""

    columns: ColumnChoice
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    tag_separator: str | None = None
    user_per_file: bool | None = None
    report: ReadLog = field(default_factory=ReadLog)
    owner_naming: str | None = None  # the scheme that named users after files, if any
    anonymous_source: str | None = None  # a source whose user column may have been missed
    is_encoding_remembered: bool = False
    fingerprints: set[str] = field(default_factory=set)  # of the text files
    _previews: dict[File, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        _checks.one_of("user_per_file", self.user_per_file, (True, False, None))
        _checks.one_of("decimal", self.decimal, (".", ",", None))
        _checks.one_of("day_first", self.day_first, (True, False, None))
        if (separator := self.tag_separator) == "" or not isinstance(separator, str | None):
            raise SettingError(f"tag_separator must be text such as ' ', not {separator!r}.")
        try:
            b"a".decode("utf-8" if self.encoding is None else self.encoding, "replace")
        except (LookupError, TypeError, ValueError):
            raise SettingError(f"There is no encoding named {self.encoding!r}.") from None

    def options(self) -> dict[str, Any]:
        """Returns the options that a model stores. Addresses and queries may hold secrets."""
        options = {name: value for name in _OPTIONS if (value := getattr(self, name)) is not None}
        if chosen := self.columns.chosen:
            by_position = sorted(map(list, self.columns.by_position))
            options |= {"columns": chosen, "columns_by_position": by_position}
        if self.columns.detected:
            options["detected_columns"] = sorted(self.columns.detected)
        if self.columns.kept is not None or self.columns.left_out:
            options["attributes"] = {"kept": self.columns.kept, "left_out": self.columns.left_out}
        return options

    def remembering(self, options: Mapping[str, Any]) -> "ReadContext":
        """Fills in the options that were not given from a model's stored `options`."""
        self.columns.remember(options.get("columns", {}), options.get("columns_by_position", ()))
        self.columns.detected_before = options.get("detected_columns", [])
        self.columns.remember_attributes(**options.get("attributes", {}))
        earlier: dict[str, Any] = {n: options.get(n) for n in _OPTIONS if getattr(self, n) is None}
        return replace(self, **earlier, is_encoding_remembered=self.encoding is None)

    def include(self, other: "ReadContext") -> None:
        """Adds what was found in other parts, which were read with the same options."""
        self.columns.include(other.columns)
        self.report.include(other.report)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_previews": {}}  # whose keys are open files

    def preview(self, file: File) -> str:
        """Returns the start of a text file, or an empty string for a binary file."""
        if file not in self._previews:
            text = file.head.decode(self.encoding_for(file), "replace").lstrip("\ufeff")
            is_binary = "\0" in text.partition("\n")[0] or text.count("\0") > 1 + len(text) / 20
            self._previews[file] = "" if is_binary else text
        return self._previews[file]

    def utf8(self, file: File, report: ReadLog | None = None) -> bytes:
        self.fingerprints.add(fingerprint(content := file.read()))
        return as_utf8(content, file.name, report or self.report, self.given_encoding(content))

    def encoding_for(self, file: File) -> str:
        """As far as its start shows, for a file that is streamed."""
        found = self.given_encoding(file.head) or encoding_of(file.head)
        return "utf-8" if found in (None, "ascii") else str(found)

    def dialect(self, unit: str = "line", *, is_hand_edited: bool = False) -> Dialect:
        # Machine-written files always use a decimal point.
        decimal = self.decimal or (None if is_hand_edited else ".")
        return Dialect(unit, is_hand_edited, decimal, self.day_first)

    def given_encoding(self, content: bytes) -> str | None:
        """It may be meant for another file, and a stored one for a file that is now in UTF-8."""
        overruling = "utf" if self.is_encoding_remembered else ("utf-16", "utf-32")
        is_overruled = self.encoding and (encoding_of(content) or "").startswith(overruling)
        return None if is_overruled else self.encoding
