"""What every reader is given, and what most of them give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from taglore import _checks
from taglore.data.cleaning import Style
from taglore.data.report import ReadLog
from taglore.errors import SettingError
from taglore.readers.columns import ColumnChoice
from taglore.readers.decoding import as_utf8, glimpse
from taglore.readers.files import File


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under the source's own column names, and `LINE`."""

    frame: pl.DataFrame
    source: str
    style: Style
    is_personal: bool = False  # whether it is one person's export


@dataclass(frozen=True)
class Reading:
    """One call of `read`: the user's options, and the report so far."""

    columns: ColumnChoice
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    tag_separator: str | None = None
    report: ReadLog = field(default_factory=ReadLog)

    @classmethod
    def checked(
        cls,
        columns: Mapping[str, str | int | None] | None,
        encoding: str | None,
        decimal: str | None,
        day_first: bool | None,
        tag_separator: str | None,
    ) -> "Reading":
        _checks.one_of("decimal", decimal, (".", ",", None))
        _checks.one_of("day_first", day_first, (True, False, None))
        if tag_separator == "" or not isinstance(tag_separator, str | None):
            raise SettingError(f"tag_separator must be text such as ' ', not {tag_separator!r}.")
        try:
            b"a".decode("utf-8" if encoding is None else encoding, "replace")
        except (LookupError, TypeError, ValueError):
            raise SettingError(f"There is no encoding named {encoding!r}.") from None
        return cls(ColumnChoice(columns), encoding, decimal, day_first, tag_separator)

    def glimpse(self, file: File) -> str:
        """The start of a file, which is empty unless it is text."""
        return glimpse(file.head, self.encoding) or ""

    def utf8(self, file: File) -> bytes:
        return as_utf8(file.read(), file.name, self.report, self.encoding)

    def style(self, unit: str = "line", *, is_typed: bool = False) -> Style:
        # Programs write a decimal point.
        return Style(unit, is_typed, self.decimal or (None if is_typed else "."), self.day_first)
