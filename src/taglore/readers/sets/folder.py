"""`Folder`, which gives the readers of published data sets their files by name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from taglore.data.cleaning import LINE, Part
from taglore.data.frames import key
from taglore.errors import DataError
from taglore.readers.columns import NoHeaderError
from taglore.readers.context import ReadContext
from taglore.readers.delimited import read_lines, read_table
from taglore.readers.files import File


class Folder:
    """The files of one folder, with a record of which have been read."""

    def __init__(self, files: Iterable[File], context: ReadContext) -> None:
        self.files = list(files)
        self.context = context
        self.used: set[File] = set()
        self._by_name = {file.logical_path.name.lower(): file for file in reversed(self.files)}

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._by_name), None)

    def has(self, name: str, *columns: str) -> bool:
        """Whether there is such a file, with these column names near its top."""
        if name not in self._by_name:
            return False
        top = key(self.context.preview(self._by_name[name])[:1000]) if columns else ""
        return all(column in top for column in columns)

    def take(self, name: str) -> File:
        if name not in self._by_name:
            path = self.files[0].logical_path.parent / name
            raise DataError(f"There is no file or folder at {path}.")
        self.used.add(self._by_name[name])
        return self._by_name[name]

    def table(self, name: str, *required: str, quoted: bool = True) -> pl.DataFrame:
        """Reads a file whose header has the `required` names. All names are normalised by `key`."""

        def is_header(cells: Sequence[str]) -> bool:
            return len(cells) > 1 and set(required) <= set(map(key, cells))

        file = self.take(name)
        try:
            frame = read_table(file, self.context, is_header, quoted=quoted).frame
        except NoHeaderError:
            wanted = ", ".join(required) or "an id and a name"
            raise DataError(f"{file.name} lacks its usual header, with {wanted}.") from None
        columns = {key(column.name): column for column in frame.drop(LINE).iter_columns()}
        return pl.DataFrame(columns | {LINE: frame[LINE]})

    def lines(self, name: str) -> pl.DataFrame:
        lines = read_lines(self.take(name), self.context)
        if (lines["line"] == "").all():
            self.context.report.note(f"{name} is empty")
        return lines

    def part(self, table: str, rows: pl.DataFrame, source: str) -> Part:
        return Part(table, rows, source, replace(self.context.dialect(), is_hand_edited=True))

    def joined(
        self, rows: pl.DataFrame, other: pl.DataFrame, source: str, reason: str
    ) -> pl.DataFrame:
        """Joins `other` on its first column, and skips and reports the rows without a match."""
        on = other.columns[0]
        other = other.unique(on, keep="first")
        unknown = rows.join(other, on=on, how="anti", maintain_order="left")
        self.context.report.skip(source, f"skipped for {reason}", unknown[LINE])
        return rows.join(other, on=on, maintain_order="left")
