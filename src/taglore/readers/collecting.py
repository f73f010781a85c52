"""Putting the tables of many files and frames together."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import polars as pl

from taglore.data.cleaning import Part
from taglore.errors import DataError, NoRowsError
from taglore.readers import lookups
from taglore.readers.columns import HeaderOnlyError, NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.formats import is_beside_the_data, tables_in
from taglore.readers.parts import MappedTable
from taglore.readers.sets import SETS, Folder

_DATA_ENDINGS = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".jsonl",
    ".bib",
    ".7z",
    ".db",
    ".sqlite",
}


_PIECE = re.compile(r"part_\d+")  # Pocket cuts an export into these
_NAMINGS: dict[str, Callable[[PurePosixPath], str]] = {
    "stem": lambda path: path.stem,
    "folder": lambda path: path.parent.stem,
    "name": lambda path: path.name,
    "path": str,
}


@dataclass
class Collector:
    context: ReadContext
    _parts: list[Part] = field(default_factory=list)
    _tables: list[tuple[MappedTable, File | None]] = field(default_factory=list)
    _tag_names: dict[str, pl.DataFrame] = field(default_factory=dict)
    _data_set: PurePosixPath | None = None
    _without_rows: list[str] = field(default_factory=list)  # as messages

    def add_table(self, table: Table) -> None:
        """One that the user gave by hand, and which must therefore serve."""
        self._tables.append((MappedTable.of(table, self.context), None))

    def add_files(self, files: Iterable[File], container: str | None = None) -> None:
        """Those of one folder or archive, or without a `container`, those that the user named."""
        files, used, failures = list(files), set[File](), {}
        by_folder: dict[PurePosixPath, list[File]] = {}
        for file in files:
            by_folder.setdefault(file.logical_path.parent, []).append(file)
        for path, together in by_folder.items():
            taken = self._add_data_set(path, Folder(together, self.context))
            used |= taken
            for file in together:
                if (
                    file in taken
                    or (taken and not file.is_explicit)
                    or is_beside_the_data(file, self.context)
                ):
                    continue
                try:
                    self._add_file(file, is_alone=len(files) == 1)
                    used.add(file)
                except HeaderOnlyError as error:
                    self._without_rows.append(str(error))
                    self.context.report.note(str(error).removesuffix("."))
                    used.add(file)
                except NoTableError as error:
                    if file.is_explicit and not taken:
                        raise
                    failures[file] = str(error)
        likely = [
            why
            for file, why in failures.items()
            if file.logical_path.suffix.lower() in _DATA_ENDINGS
        ]
        if container is not None and not used:
            cause = next(iter([*likely, *failures.values()]), "It has no data file.")
            raise DataError(f"Found no tagging data in {container}. {cause}")
        report, start = self.context.report, f"{container}/"
        report.notes += [why.removesuffix(".") for why in likely]
        report.unused_files += [f.name.removeprefix(start) for f in files if f not in used]

    def parts(self) -> list[Part]:
        if self._without_rows and not (self._parts or self._tables):
            raise NoRowsError(self._without_rows[0])
        owners = self._owners()
        parts, unused = list(self._parts), dict(self._tag_names)
        for mapped, file in self._tables:
            if self._tag_names and lookups.has_tag_ids(mapped):
                source = min(
                    self._tag_names, key=lambda name: "tag" not in name.rpartition("/")[2].lower()
                )
                names, _ = self._tag_names[source], unused.pop(source, None)
                mapped = lookups.with_tag_names(mapped, names, source, self.context.report)
            if file in owners and "user" not in mapped.names:
                rows = mapped.table.frame.with_columns(user=pl.lit(owners[file]))
                mapped = mapped.with_rows(rows)
            elif self._may_have_users(mapped):
                self.context.anonymous_source = mapped.table.source
            parts += mapped.parts(self.context)
        self.context.report.unused_files += [PurePosixPath(source).name for source in unused]
        return parts

    def _may_have_users(self, mapped: MappedTable) -> bool:
        """Whether its taggings have none, although a column or its file's name may give them."""
        roles, context = mapped.names.keys(), self.context
        if "user" in roles or not roles & {"tag", "tags"}:
            return False
        return (
            mapped.has_unread_columns and context.columns.chosen.get("user", "") is not None
        ) or (mapped.is_personal and context.user_per_file is None)

    def _add_data_set(self, path: PurePosixPath, folder: Folder) -> set[File]:
        reader = next((read for recognises, read in SETS if recognises(folder)), None)
        if reader is None:
            return set()
        if self._data_set is not None:
            raise DataError(
                f"{self._data_set} and {path} are data sets that each number their own items, so "
                "they cannot be joined. Give one of them."
            )
        self._data_set = path
        self._parts += reader(folder)
        return folder.used

    def _add_file(self, file: File, *, is_alone: bool) -> None:
        tables, failures = list(tables_in(file, self.context)), {}
        for table in tables:
            try:
                if is_alone and len(tables) == 1:
                    self._tables.append((MappedTable.of(table, self.context), file))
                elif (names := lookups.tag_names(table)) is not None:
                    self._tag_names[table.source] = names
                elif lookups.is_about_people(table):
                    raise NoTableError(f"{table.source} only lists users.")
                else:
                    self._tables.append((MappedTable.of(table, self.context), file))
            except NoTableError as error:
                failures[table.source] = error
        if len(failures) == len(tables):
            raise next(iter(failures.values()))
        self.context.report.unused_files += failures

    def _owners(self) -> dict[File | None, str]:
        """One export alone has no user, so that renaming its file changes nothing."""
        user_per_file = self.context.user_per_file
        files = [
            file
            for table, file in self._tables
            if file
            and "user" not in table.names
            and (table.is_personal if user_per_file is None else user_per_file)
        ]
        names, naming = owner_names(files, self.context.owner_naming)
        has_people = self.context.owner_naming or any("user" in t.names for t, _ in self._tables)
        if not names or (len(set(names.values())) == 1 and not (user_per_file or has_people)):
            return {}
        self.context.owner_naming = naming
        people = list(dict.fromkeys(names.values()))
        shown = ", ".join(people[:8]) + (f" and {len(people) - 8:,} more" if people[8:] else "")
        self.context.report.note(f"Each export is one user: {shown}")
        return dict(names.items())


def owner_names(files: Iterable[File], first: str | None) -> tuple[dict[File, str], str]:
    """Names by the first naming, from `first` on, that tells the files apart; and that naming."""
    places, namings = {file: _whole(file.logical_path) for file in files}, list(_NAMINGS)
    for naming in namings[namings.index(first or "stem") :]:
        names = {file: _NAMINGS[naming](path) for file, path in places.items()}
        if all(names.values()) and len(set(names.values())) == len(set(places.values())):
            break
    return names, naming


def _whole(path: PurePosixPath) -> PurePosixPath:
    return path.parent if _PIECE.fullmatch(path.stem) else path
