"""`read`: finding the reader for each source."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from taglore.data.cleaning import Part
from taglore.data.folksonomy import Folksonomy, encode, wrap
from taglore.data.frames import as_frame
from taglore.data.report import ReadReport
from taglore.data.tags import TagRules
from taglore.errors import DataError
from taglore.readers import citeulike, delimited, hetrec, movielens
from taglore.readers.columns import ColumnChoice, NoTableError

_FOLDER_FORMATS = (movielens, hetrec, citeulike)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


def read(
    *sources: Any,
    columns: Mapping[str, str] | None = None,
    fold_case: bool = True,
    ignore_tags: Iterable[str] | None = None,
    merge_tags: Mapping[str, str] | None = None,
    min_tag_count: int = 1,
    min_rating: float | None = None,
    tagger_cap: int | None = None,
) -> Folksonomy:
    """Read delimited files, folders and data frames as one collection.

    Each table's columns are found by their usual names, and decide whether it holds taggings,
    interactions or items. `columns` settles the rest, as in `{"item": "sku", "tag": "label"}`.
    The other arguments are those of `Folksonomy`.
    """
    rules = TagRules.checked(fold_case, ignore_tags, merge_tags, min_tag_count)
    report = ReadReport()
    choice = ColumnChoice(columns, report)
    flat = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    if not flat:
        raise DataError("Nothing to read: give a file, a folder or a data frame.")
    parts: list[Part] = []
    for number, source in enumerate(flat, start=1):
        if isinstance(source, str | os.PathLike):
            parts += _read_path(Path(source), choice, report)
        else:
            name = "the data frame" if len(flat) == 1 else f"data frame {number}"
            parts += choice.parts(as_frame(source, name), name)
    choice.check_all_found()
    return wrap(encode(parts, rules, min_rating, tagger_cap, report))


def _read_path(path: Path, choice: ColumnChoice, report: ReadReport) -> list[Part]:
    try:
        if path.is_dir():
            return _read_folder(path, choice, report)
        return delimited.read_parts(path, choice, report)
    except FileNotFoundError as error:
        raise DataError(f"There is no file or folder at {error.filename}.") from None
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _is_look_up(path: Path) -> bool:
    """Whether a file only names users or tags, whose ids must not pass for those of items."""
    if not re.search(r"(user|customer|member|people|author|tag|label|categor)", path.stem.lower()):
        return False
    with path.open("rb") as file:
        return re.match(rb"\W*id\W+(name|title)\b", file.readline(200).lower()) is not None


def _read_folder(folder: Path, choice: ColumnChoice, report: ReadReport) -> list[Part]:
    files = sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    known = next((reader for reader in _FOLDER_FORMATS if reader.recognises(folder)), None)
    parts, failures = [], []
    if known is not None:
        parts, used = known.read_parts(folder, report)
    else:
        used = set()
        for path in files:
            if path.suffix.lower() in _TABLE_SUFFIXES and not _is_look_up(path):
                try:
                    parts += delimited.read_parts(path, choice, report)
                    used.add(path.name)
                except NoTableError as error:
                    failures.append(str(error))
    if not parts:
        cause = failures[0] if failures else f"It has no {', '.join(_TABLE_SUFFIXES)} file."
        raise DataError(f"Found no tagging data in the folder {folder}. {cause}")
    report.unused_files += [path.name for path in files if path.name not in used]
    return parts
