"""`read`, which opens sources of every kind and combines them into one `Folksonomy`."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from taglore import _checks
from taglore.data.folksonomy import Folksonomy, encode, wrap
from taglore.data.frames import as_frame
from taglore.data.tags import TagRules
from taglore.errors import DataError, SettingError
from taglore.readers import sql as databases
from taglore.readers.archives import files_at, unpacked
from taglore.readers.collecting import Collector
from taglore.readers.columns import ColumnChoice
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File, printable

STDIN = "-"


def read(
    *sources: Any,
    columns: Mapping[str, str | int | list[str] | None] | None = None,
    sql: str | Iterable[str] | None = None,
    tag_separator: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    user_per_file: bool | None = None,
    fold_case: bool = True,
    ignore_tags: Iterable[str] | None = None,
    merge_tags: Mapping[str, str] | None = None,
    min_tag_count: int = 1,
    min_rating: float | None = None,
    tagger_cap: int | None = None,
) -> Folksonomy:
    """Read files, folders, archives, databases and data frames as one collection.

    A format is recognised by its content, and columns by their common names. Where something is
    ambiguous, the error names the argument that settles it.

    Args:
        sources: paths, open files, `"-"` for stdin, data frames, or a `postgresql://` address.
        columns: the column for each role, by name or by position from 1: `{"item": "sku"}`.
            `{"cost": None}` leaves a column out of the items' attributes, and
            `{"attributes": ["price"]}` keeps just those.
        sql: one or more queries, for a source that is a database.
        tag_separator: what stands between several tags in one cell.
        day_first: whether 01/02/2024 is in February, where the other dates do not show it.
        decimal: `"."` or `","`, for 1,500, where the other numbers do not show it.
        encoding: of text that is not UTF-8, UTF-16 or Windows-1252.
        user_per_file: whether each file without a user column is one user's; by default, those
            of bookmarks and references are, if there are several.
        fold_case, ignore_tags, merge_tags, min_tag_count, min_rating, tagger_cap: as for
            `Folksonomy`.
    """
    rules = TagRules.checked(fold_case, ignore_tags, merge_tags, min_tag_count)
    context = ReadContext(
        ColumnChoice(columns), encoding, decimal, day_first, tag_separator, user_per_file
    )
    return read_with(context, sources, sql, rules, min_rating, tagger_cap)


def read_with(
    context: ReadContext,
    sources: Iterable[Any],
    sql: str | Iterable[str] | None,
    rules: TagRules,
    min_rating: float | None,
    tagger_cap: int | None,
) -> Folksonomy:
    flat = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    if not flat:
        raise DataError("Nothing to read: give a file, a folder or a data frame.")
    parts = (collector := _collect(flat, _queries(sql), context)).parts()
    context.columns.check_all_found(collector.data_set)
    data = encode(parts, rules, min_rating, tagger_cap, context.report, stacklevel=4)
    data = replace(data, read_options=context.options(), sources=frozenset(context.fingerprints))
    return wrap(replace(data, anonymous_source=context.anonymous_source))


def _queries(sql: str | Iterable[str] | None) -> list[str]:
    queries = list(sql) if isinstance(sql, Iterable) and not isinstance(sql, str) else [sql]
    if sql is not None and not all(isinstance(query, str) and query.strip() for query in queries):
        raise SettingError("sql must be a query, or a list of them.")
    return [query for query in queries if query]


def _collect(sources: list[Any], queries: list[str], context: ReadContext) -> Collector:
    collector, are_several = Collector(context), len(sources) > 1
    sources = list(_distinct(sources))
    are_databases = [databases.is_database(one, has_queries=bool(queries)) for one in sources]
    if queries and not any(are_databases):
        raise SettingError("A query needs a SQLite file or a postgresql:// address to run on.")
    pending: list[File] = []  # consecutive files are added together, as they may form a data set
    for number, (source, is_database) in enumerate(zip(sources, are_databases, strict=True), 1):
        name, files = ("", None) if is_database else _open(source, number * are_several)
        if files and files[0].is_explicit:
            pending += files
            continue
        collector.add_files(pending)
        pending = []
        if files is not None:
            collector.add_files(files, name)
        elif is_database:
            collector.add_tables(*databases.read_tables(source, queries, context))
        else:
            collector.add_tables(Table(as_frame(source, name), name, context.dialect("row")))
    collector.add_files(pending)
    return collector


def _open(source: Any, number: int) -> tuple[str, list[File] | None]:
    """Returns a source's name for messages, and its files, or None for a data frame."""
    if isinstance(source, Path):
        return printable(str(source)), list(files_at(source))
    if source is STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError("Nothing is piped to stdin, which - stands for.")
        source, name = getattr(sys.stdin, "buffer", sys.stdin), "stdin"
    elif not callable(getattr(source, "read", None)):
        return f"data frame {number}" if number else "the data frame", None
    elif isinstance(getattr(source, "name", None), str):
        name = printable(source.name)
    else:
        name = f"stream {number}" if number else "the stream"
    content = source.read()
    content = content.encode(errors="replace") if isinstance(content, str) else content
    return name, list(unpacked(File.of(name, content)))


def _distinct(sources: list[Any]) -> Iterable[Any]:
    """Converts paths to `Path` and drops repeated ones, whose rows would count twice."""
    seen = set()
    for source in sources:
        if isinstance(source, str) and source == STDIN:
            yield STDIN
        elif not isinstance(source, str | os.PathLike) or databases.is_address(source):
            yield source
        elif not os.fspath(source) or "\0" in os.fsdecode(source):
            raise DataError(f"There is no file or folder at {source!r}.")
        elif (real := os.path.realpath(_checks.path(source))) not in seen:
            seen.add(real)
            yield Path(source)
