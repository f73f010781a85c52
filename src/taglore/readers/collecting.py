"""Putting the tables of many files and frames together."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import polars as pl

from taglore.data.cleaning import Part
from taglore.errors import DataError, NoRowsError
from taglore.readers import look_ups
from taglore.readers.columns import HeaderOnlyError, NoTableError
from taglore.readers.files import File
from taglore.readers.formats import is_beside_the_data, tables_in
from taglore.readers.owners import owner_names
from taglore.readers.parts import Understood
from taglore.readers.reading import Reading, Table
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


@dataclass
class Collection:
    reading: Reading
    _parts: list[Part] = field(default_factory=list)
    _tables: list[tuple[Understood, File | None]] = field(default_factory=list)
    _tag_names: dict[str, pl.DataFrame] = field(default_factory=dict)
    _data_set: PurePosixPath | None = None
    _without_rows: list[str] = field(default_factory=list)  # as messages

    def add_table(self, table: Table) -> None:
        """One that the user gave by hand, and which must therefore serve."""
        self._tables.append((Understood.of(table, self.reading), None))

    def add_files(self, files: Iterable[File], container: str | None = None) -> None:
        """Those of one folder or archive, or without a `container`, those that the user named."""
        files, used, failures = list(files), set[File](), {}
        by_folder: dict[PurePosixPath, list[File]] = {}
        for file in files:
            by_folder.setdefault(file.place.parent, []).append(file)
        for place, together in by_folder.items():
            taken = self._add_data_set(place, Folder(together, self.reading))
            used |= taken
            for file in together:
                if (
                    file in taken
                    or (taken and not file.is_named)
                    or is_beside_the_data(file, self.reading)
                ):
                    continue
                try:
                    self._add_file(file, is_alone=len(files) == 1)
                    used.add(file)
                except HeaderOnlyError as error:
                    self._without_rows.append(str(error))
                    self.reading.report.note(str(error).removesuffix("."))
                    used.add(file)
                except NoTableError as error:
                    if file.is_named and not taken:
                        raise
                    failures[file] = str(error)
        likely = [
            why for file, why in failures.items() if file.place.suffix.lower() in _DATA_ENDINGS
        ]
        if container is not None and not used:
            cause = next(iter([*likely, *failures.values()]), "It has no data file.")
            raise DataError(f"Found no tagging data in {container}. {cause}")
        report, start = self.reading.report, f"{container}/"
        report.notes += [why.removesuffix(".") for why in likely]
        report.unused_files += [f.name.removeprefix(start) for f in files if f not in used]

    def parts(self) -> list[Part]:
        if self._without_rows and not (self._parts or self._tables):
            raise NoRowsError(self._without_rows[0])
        owners = self._owners()
        parts, unused = list(self._parts), dict(self._tag_names)
        for understood, file in self._tables:
            if self._tag_names and look_ups.has_tag_ids(understood):
                source = min(
                    self._tag_names, key=lambda name: "tag" not in name.rpartition("/")[2].lower()
                )
                names, _ = self._tag_names[source], unused.pop(source, None)
                understood = look_ups.with_tag_names(understood, names, source, self.reading.report)
            if file in owners and "user" not in understood.names:
                rows = understood.table.frame.with_columns(user=pl.lit(owners[file]))
                understood = understood.with_rows(rows)
            elif self._may_have_users(understood):
                self.reading.anonymous_source = understood.table.source
            parts += understood.parts(self.reading)
        self.reading.report.unused_files += [PurePosixPath(source).name for source in unused]
        return parts

    def _may_have_users(self, understood: Understood) -> bool:
        """Whether its taggings have none, although a column or its file's name may give them."""
        roles, reading = understood.names.keys(), self.reading
        if "user" in roles or not roles & {"tag", "tags"}:
            return False
        return (
            understood.has_unread_columns and reading.columns.chosen.get("user", "") is not None
        ) or (understood.is_personal and reading.user_per_file is None)

    def _add_data_set(self, place: PurePosixPath, folder: Folder) -> set[File]:
        reader = next((reader for reader in SETS if reader.recognises(folder)), None)
        if reader is None:
            return set()
        if self._data_set is not None:
            raise DataError(
                f"{self._data_set} and {place} are data sets that each number their own items, so "
                "they cannot be joined. Give one of them."
            )
        self._data_set = place
        self._parts += reader.read_parts(folder)
        return folder.used

    def _add_file(self, file: File, *, is_alone: bool) -> None:
        tables, failures = list(tables_in(file, self.reading)), {}
        for table in tables:
            try:
                if is_alone and len(tables) == 1:
                    self._tables.append((Understood.of(table, self.reading), file))
                elif (names := look_ups.tag_names(table)) is not None:
                    self._tag_names[table.source] = names
                elif look_ups.is_about_people(table):
                    raise NoTableError(f"{table.source} only lists users.")
                else:
                    self._tables.append((Understood.of(table, self.reading), file))
            except NoTableError as error:
                failures[table.source] = error
        if len(failures) == len(tables):
            raise next(iter(failures.values()))
        self.reading.report.unused_files += failures

    def _owners(self) -> dict[File | None, str]:
        """One export alone has no user, so that renaming its file changes nothing."""
        user_per_file = self.reading.user_per_file
        files = [
            file
            for table, file in self._tables
            if file
            and "user" not in table.names
            and (table.is_personal if user_per_file is None else user_per_file)
        ]
        names, naming = owner_names(files, self.reading.owner_naming)
        has_people = self.reading.owner_naming or any("user" in t.names for t, _ in self._tables)
        if not names or (len(set(names.values())) == 1 and not (user_per_file or has_people)):
            return {}
        self.reading.owner_naming = naming
        people = list(dict.fromkeys(names.values()))
        shown = ", ".join(people[:8]) + (f" and {len(people) - 8:,} more" if people[8:] else "")
        self.reading.report.note(f"Each export is one user: {shown}")
        return dict(names.items())
