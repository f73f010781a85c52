"""The `ReadContext` that every reader is given, and the `Table` that most of them return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from taglore import _checks
from taglore.data.cleaning import Dialect
from taglore.data.report import ReadLog
from taglore.errors import SettingError
from taglore.readers.columns import ColumnChoice
from taglore.readers.decoding import as_utf8, is_utf8, preview
from taglore.readers.files import File

_OPTIONS = "encoding", "decimal", "day_first", "tag_separator", "user_per_file", "owner_naming"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under the source's own column names, with their line numbers in `LINE`."""

    frame: pl.DataFrame
    source: str
    dialect: Dialect
    is_personal: bool = False  # whether it is one person's export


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
        if self.columns.kept is not None or self.columns.left_out:
            options["attributes"] = {"kept": self.columns.kept, "left_out": self.columns.left_out}
        return options

    def remembering(self, options: Mapping[str, Any]) -> "ReadContext":
        """Fills in the options that were not given from a model's stored `options`."""
        self.columns.remember(options.get("columns", {}), options.get("columns_by_position", ()))
        self.columns.remember_attributes(**options.get("attributes", {}))
        earlier: dict[str, Any] = {n: options.get(n) for n in _OPTIONS if getattr(self, n) is None}
        return replace(self, **earlier, is_encoding_remembered=self.encoding is None)

    def preview(self, file: File) -> str:
        """Returns the start of a text file, or an empty string for a binary file."""
        return preview(file.head, self._encoding_of(file.head.rpartition(b"\n")[0])) or ""

    def utf8(self, file: File) -> bytes:
        content = file.read()
        return as_utf8(content, file.name, self.report, self._encoding_of(content))

    def dialect(self, unit: str = "line", *, is_hand_edited: bool = False) -> Dialect:
        # Machine-written files always use a decimal point.
        decimal = self.decimal or (None if is_hand_edited else ".")
        return Dialect(unit, is_hand_edited, decimal, self.day_first)

    def _encoding_of(self, content: bytes) -> str | None:
        """Ignores a stored encoding for a file that is now in UTF-8, which it would garble."""
        may_be_stale = self.encoding and self.is_encoding_remembered and not content.isascii()
        return None if may_be_stale and is_utf8(content) else self.encoding
