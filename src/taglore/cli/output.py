"""Where an answer goes, and in what format."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from taglore.cli.terminal import inert, note
from taglore.data.report import counted
from taglore.errors import SettingError
from taglore.storage.atomic import replacing, why_unwritable

_FORMATS = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".txt": "table"}
_FORMULA = r"^[\s\p{Cc}]*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


class Output:
    def __init__(self, form: str | None, path: Path | None, model: Path) -> None:
        self._path, self._form = path, form or "table"
        if path is None:
            return
        cause = why_unwritable(path)
        if cause is None and path.exists() and model.exists() and path.samefile(model):
            cause = "it is the model"
        if cause:
            raise SettingError(f"Cannot write the answer to {path}: {cause}.")
        if form is None:
            if path.suffix.lower() not in _FORMATS:
                raise SettingError(f"End {path} in {', '.join(_FORMATS)}, or give --format.")
            self._form = _FORMATS[path.suffix.lower()]

    def write(self, answer: pl.DataFrame, table: Iterable[str]) -> None:
        """`table` is the same answer as lines for people, and is only read for that format."""
        lines = {"json": _json_lines(answer), "csv": _csv_lines(answer)}.get(self._form, table)
        if self._path is None:
            on_screen = sys.stdout.isatty() and self._form == "csv"
            sys.stdout.writelines(f"{inert(line) if on_screen else line}\n" for line in lines)
            sys.stdout.flush()
            return
        try:
            with replacing(self._path) as file:
                if self._form == "parquet":
                    answer.write_parquet(file)
                else:
                    file.writelines(f"{line}\n".encode() for line in lines)
        except OSError as error:
            cause = error.strerror or error
            raise SettingError(f"Cannot write the answer to {self._path}: {cause}.") from error
        note(f"Wrote {counted(len(answer), 'row')} to {self._path}.")


def _json_lines(answer: pl.DataFrame) -> Iterator[str]:
    yield "["
    for remaining, row in enumerate(answer.iter_rows(named=True), start=1 - len(answer)):
        yield json.dumps(row) + ("," if remaining else "")
    yield "]"


def _csv_lines(answer: pl.DataFrame) -> Iterator[str]:
    columns = []
    for name, dtype in answer.schema.items():
        column = pl.col(name)
        if isinstance(dtype, pl.List):
            if isinstance(dtype.inner, pl.Struct):
                column = column.list.eval(pl.element().struct.field("label"))
            column = column.list.eval(pl.element().fill_null("")).list.join("|")
        if dtype in (pl.String, pl.List):
            # An apostrophe keeps a spreadsheet from running a tag or a title as a formula.
            is_formula = column.str.contains(_FORMULA) & ~column.str.contains(_NUMBER)
            column = pl.when(is_formula).then("'" + column).otherwise(column)
        columns.append(column.alias(name))
    yield from answer.select(columns).write_csv().removesuffix("\n").split("\n")
