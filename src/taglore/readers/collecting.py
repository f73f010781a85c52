"""Combining the tables of many files and data frames."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import polars as pl

from taglore.data.cleaning import REQUIRED, Part
from taglore.data.frames import key
from taglore.data.report import abridged
from taglore.errors import DataError, NoRowsError, SettingError
from taglore.readers import lookups
from taglore.readers.addresses import with_merged_addresses
from taglore.readers.columns import HeaderOnlyError, NoTableError
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.formats import is_auxiliary, tables_in
from taglore.readers.mapping import MappedTable
from taglore.readers.notes import Notes
from taglore.readers.parts import parts_of
from taglore.readers.roles import IDS, entry
from taglore.readers.sets import SETS, Folder

_DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".jsonl",
    ".bib",
    ".ris",
    ".arff",
    ".dat",
    ".7z",
    ".db",
    ".sqlite",
}
_EXPORT_PART = re.compile(r"part_\d+")  # Pocket splits an export into files with these names
_NAMING_SCHEMES: dict[str, Callable[[PurePosixPath], str]] = {
    "stem": lambda path: path.stem,
    "folder": lambda path: path.parent.stem,
    "name": lambda path: path.name,
    "path": str,
}


@dataclass
class Collector:
    context: ReadContext
    _parts: list[Part] = field(default_factory=list)
    tables: list[tuple[MappedTable, File | None]] = field(default_factory=list)
    notes: dict[Table, dict[File, str]] = field(default_factory=dict)  # the files, with their ids
    _tag_names: dict[str, pl.DataFrame] = field(default_factory=dict)
    data_set: PurePosixPath | None = None
    _header_only: list[str] = field(default_factory=list)  # the messages about header-only files

    def add_tables(self, *tables: Table) -> None:
        """Adds a data frame or queries' results. Unlike a folder's files, each must be usable."""
        self._add_all(list(tables), None, may_be_lookup=len(tables) > 1)

    def add_files(self, files: Iterable[File], container: str | None = None) -> None:
        """Adds the files of a folder or archive, or without a `container`, those the user named."""
        files, used, failures = list(files), set[File](), dict[File, str]()
        found = Notes(files, container, self.context)
        others = [file for file in files if file not in found.files]
        n_tables = sum(file.logical_path.suffix.lower() in _DATA_SUFFIXES for file in others)
        # Otherwise the Markdown files are a data folder's documentation.
        are_notes = container is None or (len(found.files) > n_tables and found.n_tagged > n_tables)
        if container is None or not are_notes:
            used, failures = self._add_data_files(others, is_alone=len(files) == 1)
        if found.files and (are_notes or not (used or n_tables)):
            self.add_tables(table := found.table())
            self.notes[table] = found.files
            used |= found.files.keys()
        likely = [
            why
            for file, why in failures.items()
            if file.logical_path.suffix.lower() in _DATA_SUFFIXES
        ]
        if container is not None and not used:
            cause = next(iter([*likely, *failures.values()]), "It has no data file.")
            raise DataError(f"Found no tagging data in {container}. {cause}")
        report, start = self.context.report, f"{container}/"
        report.notes += [why.removesuffix(".") for why in likely]
        report.unused_files += [f.name.removeprefix(start) for f in files if f not in used]

    def parts(self) -> list[Part]:
        context = self.context
        if self._header_only and not (self._parts or self.tables):
            raise NoRowsError(self._header_only[0])
        self.tables = [(self._joinable(mapped), file) for mapped, file in self.tables]
        context.report.notes += [n for mapped, _ in self.tables for n in mapped.explanation()]
        owners = self._owners()
        parts, unused = _without_roles(self._parts, context), dict(self._tag_names)
        for mapped, file in with_merged_addresses(self.tables, context.report):
            if self._tag_names and lookups.has_tag_ids(mapped):
                source = min(
                    self._tag_names, key=lambda name: "tag" not in name.rpartition("/")[2].lower()
                )
                names = self._tag_names[source]
                unused.pop(source, None)
                mapped = lookups.with_tag_names(mapped, names, source, context.report)
            if file in owners and "user" not in mapped.names:
                rows = mapped.table.frame.with_columns(user=pl.lit(owners[file]))
                mapped = mapped.with_rows(rows)
            elif self._may_have_users(mapped):
                context.anonymous_source = mapped.table.source
            parts += parts_of(mapped, context)
        context.report.unused_files += [PurePosixPath(source).name for source in unused]
        return parts

    def _add_data_files(
        self, files: list[File], *, is_alone: bool
    ) -> tuple[set[File], dict[File, str]]:
        """Returns the files that were used, and why others were not."""
        used, failures = set[File](), {}
        by_folder: dict[PurePosixPath, list[File]] = {}
        for file in files:
            by_folder.setdefault(file.logical_path.parent, []).append(file)
        for path, siblings in by_folder.items():
            taken = self._add_data_set(path, Folder(siblings, self.context))
            used |= taken
            for file in siblings:
                is_extra = bool(taken) and not file.is_explicit
                if file in taken or is_extra or is_auxiliary(file, self.context):
                    continue
                try:
                    tables = list(tables_in(file, self.context))
                    self._add_all(tables, file, may_be_lookup=not is_alone or len(tables) > 1)
                    used.add(file)
                except HeaderOnlyError as error:
                    self._header_only.append(str(error))
                    self.context.report.note(str(error).removesuffix("."))
                    used.add(file)
                except NoTableError as error:
                    if file.is_explicit and not taken:
                        raise
                    failures[file] = str(error)
        return used, failures

    def _joinable(self, mapped: MappedTable) -> MappedTable:
        """A catalogue keeps to the column that the orders name items by, even if it has gaps."""
        theirs = {key(other.names["item"]) for other, _ in self.tables if "user" in other.names}
        is_settled = "user" in mapped.names or "item" in self.context.columns.named
        if is_settled or mapped.table.roles or key(mapped.names["item"]) in theirs:
            return mapped
        shared = (n for n in mapped.original.frame.columns if key(n) in theirs - set(IDS))
        if (name := next(shared, None)) is None:
            return mapped
        joinable = MappedTable.of(mapped.original, self.context, name)
        self.context.columns.detected -= {entry("item", mapped.names["item"])}
        return joinable

    def _may_have_users(self, mapped: MappedTable) -> bool:
        """Whether its taggings are anonymous, though a column or file name may identify users."""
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
        if self.data_set is not None:
            raise DataError(
                f"{self.data_set} and {path} are data sets that each number their own items, so "
                "they cannot be joined. Give one of them."
            )
        self.data_set = path
        self._parts += reader(folder)
        return folder.used

    def _add_all(self, tables: list[Table], file: File | None, *, may_be_lookup: bool) -> None:
        """Adds the tables of one file or database, of which at least one must be usable."""
        mapped, failures = [], {}
        for table in tables:
            try:
                if may_be_lookup and (names := lookups.tag_names(table)) is not None:
                    self._tag_names[table.source] = names
                elif may_be_lookup and lookups.is_about_people(table):
                    raise NoTableError(f"{table.source} only lists users.")
                else:
                    mapped.append(MappedTable.of(table, self.context))
            except NoTableError as error:
                if file is None:
                    raise
                failures[table.source] = error
        if len(failures) == len(tables):
            raise next(iter(failures.values()))
        others = lookups.unrelated(mapped)
        self.tables += [(one, file) for one in mapped if one not in others]
        self.context.report.unused_files += [*failures, *(one.table.source for one in others)]

    def _owners(self) -> dict[File | None, str]:
        """Returns the user of each export. A lone export has none, so its name does not matter."""
        user_per_file = self.context.user_per_file
        if "user" in self.context.columns.disabled:
            if user_per_file:
                raise SettingError("--columns user= leaves out the users of --user-per-file.")
            return {}
        files = [
            file
            for table, file in self.tables
            if file
            and "user" not in table.names
            and (table.is_personal if user_per_file is None else user_per_file)
        ]
        names, naming = _owner_names(files, self.context.owner_naming)
        has_people = self.context.owner_naming or any("user" in t.names for t, _ in self.tables)
        if not names or (len(set(names.values())) == 1 and not (user_per_file or has_people)):
            return {}
        self.context.owner_naming = naming
        people = list(dict.fromkeys(names.values()))
        self.context.report.note(f"Each export is one user: {abridged(people, 8)}")
        return dict(names.items())


def _without_roles(parts: list[Part], context: ReadContext) -> list[Part]:
    """Applies `--columns user=` and the like to a published set, whose columns are fixed."""
    disabled = {"tag" if role == "tags" else role for role in context.columns.disabled} - {"item"}
    kept = []
    for part in parts:
        if lacking := disabled & set(REQUIRED.get(part.table, ())):
            context.report.note(f"{part.source}: with no {min(lacking)}s there are no {part.table}")
        else:
            kept.append(replace(part, frame=part.frame.drop(disabled, strict=False)))
    return kept


def _owner_names(files: Iterable[File], first: str | None) -> tuple[dict[File, str], str]:
    """Names each file's user by the first scheme, from `first` on, that tells the files apart."""
    paths = {file: _export_path(file.logical_path) for file in files}
    namings = list(_NAMING_SCHEMES)
    for naming in namings[namings.index(first or "stem") :]:
        names = {file: _NAMING_SCHEMES[naming](path) for file, path in paths.items()}
        if all(names.values()) and len(set(names.values())) == len(set(paths.values())):
            break
    return names, naming


def _export_path(path: PurePosixPath) -> PurePosixPath:
    return path.parent if _EXPORT_PART.fullmatch(path.stem) else path
