"""What the readers of published data sets share."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from taglore.data.cleaning import LINE
from taglore.data.report import ReadReport, Skipped
from taglore.errors import DataError
from taglore.readers.columns import NoHeaderError
from taglore.readers.delimited import decode, read_table


class Folder:
    """A data set's folder, which remembers the files that were read from it."""

    def __init__(self, path: Path, report: ReadReport, *, quoted: bool) -> None:
        self.path, self.report, self._quoted = path, report, quoted
        self.used: set[str] = set()

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if (self.path / name).is_file()), None)

    def table(self, name: str, *required: str) -> pl.DataFrame:
        """One file, with lower-case column names, whose header has the `required` ones."""
        self.used.add(name)

        def is_header(cells: Sequence[str]) -> bool:
            return len(cells) > 1 and set(required) <= {cell.lower() for cell in cells}

        try:
            frame = read_table(self.path / name, is_header, self.report, quoted=self._quoted)
        except NoHeaderError:
            wanted = ", ".join(required) or "an id and a name"
            raise DataError(f"{self.path / name} lacks its usual header, with {wanted}.") from None
        return frame.rename(str.lower)

    def lines(self, name: str) -> pl.DataFrame:
        """One file without a header: each `line`, with its number."""
        self.used.add(name)
        lines = decode(self.path / name, self.report).removesuffix("\n").split("\n")
        return pl.Series("line", lines).str.strip_chars().to_frame().with_row_index(LINE, offset=1)

    def with_tag_names(self, rows: pl.DataFrame, names: pl.DataFrame, source: str) -> pl.DataFrame:
        """Both have a `tagid`."""
        if len(unnamed := rows.join(names, on="tagid", how="anti", maintain_order="left")):
            reason = "skipped for a tag id that tags.dat lacks"
            first = f"line {unnamed[LINE][0]}"
            self.report.skipped.append(Skipped(source, reason, len(unnamed), first))
        return rows.join(names, on="tagid", maintain_order="left")
