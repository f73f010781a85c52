"""What every reader is given, and what most of them give back."""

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
    """Rows under the source's own column names, and `LINE`."""

    frame: pl.DataFrame
    source: str
    dialect: Dialect
    is_personal: bool = False  # whether it is one person's export


@dataclass
class ReadContext:
    """One call of `read`: the user's options, and the report so far."""

    columns: ColumnChoice
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    tag_separator: str | None = None
    user_per_file: bool | None = None
    report: ReadLog = field(default_factory=ReadLog)
    owner_naming: str | None = None  # how exports were named as users, if any were
    anonymous_source: str | None = None  # of taggings, whose users may have been missed
    is_encoding_remembered: bool = False

    @classmethod
    def checked(
        cls,
        columns: Mapping[str, str | int | None] | None,
        encoding: str | None,
        decimal: str | None,
        day_first: bool | None,
        tag_separator: str | None,
        user_per_file: bool | None,
    ) -> "ReadContext":
        _checks.one_of("user_per_file", user_per_file, (True, False, None))
        _checks.one_of("decimal", decimal, (".", ",", None))
        _checks.one_of("day_first", day_first, (True, False, None))
        if tag_separator == "" or not isinstance(tag_separator, str | None):
            raise SettingError(f"tag_separator must be text such as ' ', not {tag_separator!r}.")
        try:
            b"a".decode("utf-8" if encoding is None else encoding, "replace")
        except (LookupError, TypeError, ValueError):
            raise SettingError(f"There is no encoding named {encoding!r}.") from None
        return cls(
            ColumnChoice(columns), encoding, decimal, day_first, tag_separator, user_per_file
        )

    def options(self) -> dict[str, Any]:
        """What a model remembers. An address or a query may hold a secret, and is left out."""
        options = {name: value for name in _OPTIONS if (value := getattr(self, name)) is not None}
        if chosen := self.columns.chosen:
            by_position = sorted(map(list, self.columns.by_position))
            options |= {"columns": chosen, "columns_by_position": by_position}
        return options

    def remembering(self, options: Mapping[str, Any]) -> "ReadContext":
        """With the `options` of an earlier reading for those that were not given."""
        self.columns.remember(options.get("columns", {}), options.get("columns_by_position", ()))
        earlier: dict[str, Any] = {n: options.get(n) for n in _OPTIONS if getattr(self, n) is None}
        return replace(self, **earlier, is_encoding_remembered=self.encoding is None)

    def preview(self, file: File) -> str:
        """The start of a file, which is empty unless it is text."""
        return preview(file.head, self._encoding_of(file.head.rpartition(b"\n")[0])) or ""

    def utf8(self, file: File) -> bytes:
        content = file.read()
        return as_utf8(content, file.name, self.report, self._encoding_of(content))

    def dialect(self, unit: str = "line", *, is_hand_edited: bool = False) -> Dialect:
        # Programs write a decimal point.
        return Dialect(
            unit, is_hand_edited, self.decimal or (None if is_hand_edited else "."), self.day_first
        )

    def _encoding_of(self, content: bytes) -> str | None:
        """A remembered one must not garble a file that is now in UTF-8."""
        is_doubted = self.encoding and self.is_encoding_remembered and not content.isascii()
        return None if is_doubted and is_utf8(content) else self.encoding
