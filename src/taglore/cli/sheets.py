"""The sheet of `taglore review`: proposals to fill in, which a spreadsheet may re-save."""

import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from taglore.answers.results import csv_lines
from taglore.data import verdicts
from taglore.data.cleaning import LINE
from taglore.data.frames import key
from taglore.errors import DataError, SettingError, TagloreError
from taglore.readers.archives import files_at
from taglore.readers.columns import ColumnChoice
from taglore.readers.context import ReadContext
from taglore.readers.formats import tables_in

_SUBJECT = "kind", "tag", "other", "item"
# What no spreadsheet takes for a number, a date, a truth value or a formula, or saves as "?".
_SURVIVES = re.compile(r"(?i)(?!(?:true|false)$)[a-z][a-z _.&/'#+-]*")
_SAYING = {
    verdicts.MERGE: "Replace {tag} by {other}",
    verdicts.PARENT: "Put {tag} under {other}",
    verdicts.IGNORE: "Ignore {tag}",
    verdicts.ADD: "Add {tag} to {name}",
    verdicts.REMOVE: "Remove {tag} from {name}",
}


def saying(row: dict[str, str]) -> str:
    return _SAYING[row["kind"]].format(**row, name=row.get("title") or row["item"])


def sheet_lines(proposals: pl.DataFrame) -> Iterator[str]:
    """The last column says again what each row is about, in letters that nothing changes."""
    keys = [
        base64.b32encode(json.dumps(row).encode()).decode().rstrip("=")
        for row in proposals.select(_SUBJECT).rows()
    ]
    sheet = proposals.select(
        "verdict",
        pl.Series("proposal", [*map(saying, proposals.to_dicts())], pl.String),
        pl.col("confidence").round(2),
        "n_items",
        "because",
        examples=pl.when(pl.col("titles").list.drop_nulls().list.len() > 0)
        .then("titles")
        .otherwise("items"),
        links=pl.col("urls").list.drop_nulls().list.join(" "),
        **{name: pl.col(name) for name in _SUBJECT},
        key=pl.Series(keys, dtype=pl.String),
    )
    first, *rest = csv_lines([sheet])
    yield from (f"\ufeff{first}", *rest)  # without the mark Excel takes it for Windows-1252


def read_sheet(path: Path) -> pl.DataFrame:
    """The rows that have a verdict. One without a key was typed by hand."""
    context, rows = ReadContext(ColumnChoice({"item": "verdict", "tag": "kind"})), []
    for table in (table for file in files_at(path) for table in tables_in(file, context)):
        frame = table.frame.select(pl.col(LINE), pl.exclude(LINE).name.map(key))
        if "verdict" not in frame.columns:
            raise DataError(
                f"{table.source} has no column 'verdict'. `taglore review -o` writes a sheet."
            )
        for row in frame.iter_rows(named=True):
            try:
                if verdict := verdicts.verdict_in(row["verdict"]):
                    kind, tag, other, item = _subject(row)
                    rows.append(verdicts.checked(kind, tag, other, item, verdict)[:-1])
            except SettingError as error:
                where = f"{table.source}, {table.dialect.unit} {row[LINE]}"
                raise DataError(f"{where}: {error}") from None
    for skipped in context.report.skipped:
        raise DataError(f"{skipped}. Mend the sheet, so that no verdict is lost.")
    return pl.DataFrame(rows, dict.fromkeys((*_SUBJECT, "verdict"), pl.String), orient="row")


def has_verdicts(path: Path) -> bool:
    """Or may have, for all that can be told."""
    try:
        return path.is_file() and path.stat().st_size > 0 and len(read_sheet(path)) > 0
    except TagloreError:
        return True


def _subject(row: dict[str, str | None]) -> list[str | None]:
    """A cell that differs from the key was changed by its user, unless a spreadsheet could have."""
    shown = [row.get(name) for name in _SUBJECT]
    if not (code := (row.get("key") or "").strip().upper()):
        return shown
    try:
        kind, tag, other, item = json.loads(base64.b32decode(code + "=" * (-len(code) % 8)))
    except (ValueError, TypeError):
        raise SettingError(
            "The key was changed. Clear it, and the other cells will count."
        ) from None
    pairs = zip((kind, tag, other, item), shown, strict=True)
    return [cell if cell and _SURVIVES.fullmatch(own or "a") else own for own, cell in pairs]
