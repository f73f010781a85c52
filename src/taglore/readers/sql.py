"""Read-only queries on SQLite and PostgreSQL."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from taglore import _checks
from taglore.data.cleaning import LINE
from taglore.errors import DataError, SettingError, missing_extra
from taglore.readers.context import ReadContext, Table
from taglore.readers.files import File
from taglore.readers.records import column_of

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
_SQLITE = "sqlite:///"
_READING_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_ASKED_BY_MODULES = {  # such as json_each and the full-text tables, which change no file by it
    (sqlite3.SQLITE_UPDATE, "sqlite_master"),
    (sqlite3.SQLITE_PRAGMA, "data_version"),
    (sqlite3.SQLITE_PRAGMA, "page_size"),
}
# Text, comments and what is compared with are passed over, up to a name in double quotes.
_QUOTED_NAME = re.compile(
    r"""(?is)'[^']*'|--[^\n]*|/\*.*?\*/|(?:[=<>|]|\b(?:like|glob|match|when|then|else))\s*"[^"]*\""""
    r"""|\bin\s*\((?!\s*select)[^()]*\)|"(\w[\w ]*)"(?!")|"[^"]*\""""
)
_ONE_TABLE = re.compile(r"(?is)\s*select\s[^()]*\sfrom\s+(\w+)[\s;]*")
_BATCH_ROWS = 100_000
_HINT = "Give a query with --sql 'SELECT item, tag FROM ...' (in Python, sql=)."


def is_address(source: object) -> bool:
    return isinstance(source, str) and re.match(r"[a-z][\w+]+://", source) is not None


def is_database(source: object, *, has_queries: bool) -> bool:
    if isinstance(source, Path):
        return has_queries and source.is_file() and is_sqlite(File.at(source, is_explicit=True))
    return is_address(source)


def is_sqlite(file: File) -> bool:
    return file.head.startswith(b"SQLite format 3\0")


def query_needed_message(file: File) -> str:
    if file.path is None or file.is_compressed:
        return (
            f"{file.name} is a SQLite database. Save it as a plain file, and query it with --sql."
        )
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    tables = ", ".join(_from_sqlite(file.path, query)["name"][:20])
    return f"{file.name} is a SQLite database with the tables {tables}. {_HINT}"


def read_tables(database: str | Path, queries: list[str], context: ReadContext) -> Iterator[Table]:
    """Runs each query. The address is never shown or stored, as it may hold a password."""
    if isinstance(database, str) and database.startswith(_SQLITE):
        database = Path(database.removeprefix(_SQLITE))
    if isinstance(database, str) and not _POSTGRES.match(database):
        raise DataError(
            f"A {database.partition(':')[0]}:// address cannot be read. Give a file, or a "
            "postgresql:// address."
        )
    if not queries:
        raise SettingError(f"A database is read through SQL. {_HINT}")
    for number, query in enumerate(queries, start=1):
        source = "the query" if len(queries) == 1 else f"query {number}"
        _checks.unicode("sql", query)
        if len(queries) > 1 and (found := _ONE_TABLE.fullmatch(query)):
            source += f", {found[1]}"  # whose name may show that it lists the tags
        if isinstance(database, Path):
            frame = _from_sqlite(database, query)
        else:
            frame = _from_postgres(database, query)
        if frame.is_empty():
            raise DataError(f"No rows came from {source}.")
        yield Table(frame.with_row_index(LINE, offset=1), source, context.dialect("row"))


def _from_sqlite(path: Path, query: str) -> pl.DataFrame:
    def authorize(action: int, table: object, *_: object) -> int:
        is_harmless = action in _READING_ACTIONS or (action, table) in _ASKED_BY_MODULES
        return sqlite3.SQLITE_OK if is_harmless else sqlite3.SQLITE_DENY

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.set_authorizer(authorize)
            _check_names(connection, query)
            return _fetch_all(connection.execute(query))
    except (sqlite3.Error, ValueError) as error:
        if isinstance(error, DataError):
            raise
        cause = "only SELECT is allowed" if "authoriz" in str(error) else _first_line(error)
        raise DataError(f"The query on {path} failed: {cause}.") from None


def _check_names(connection: sqlite3.Connection, query: str) -> None:
    """SQLite takes a misspelt "column" for text, and Python 3.11 cannot turn that off."""
    strict = _QUOTED_NAME.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], query)
    try:
        connection.execute(f"EXPLAIN {strict}")
    except sqlite3.Error as error:
        if strict != query and str(error).startswith("no such column"):
            raise sqlite3.Error(f"{error}. Text goes in single quotes") from None


def _from_postgres(address: str, query: str) -> pl.DataFrame:
    try:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict
        from psycopg.types.string import TextLoader
    except ImportError:
        raise missing_extra("Reading PostgreSQL", "postgres") from None
    settings: dict[str, Any] = {"connect_timeout": 15, "client_encoding": "utf8"}
    try:
        settings |= conninfo_to_dict(_POSTGRES.sub("postgresql://", address, count=1))
        host, port = (str(settings.get(name, "")) for name in ("host", "port"))
        if "@" in host or not re.fullmatch(r"[\d,]*", port):
            raise psycopg.ProgrammingError  # part of the password was parsed as the host or port
    except (psycopg.Error, UnicodeError):  # their messages would quote the address
        raise DataError(
            "The address is not like postgresql://USER:PASSWORD@HOST:PORT/NAME. In a password, "
            "write @ as %40, / as %2F and % as %25."
        ) from None
    try:
        with psycopg.connect(**settings) as connection:
            connection.read_only = True
            connection.execute("SET DateStyle = ISO; SET TimeZone = UTC")
            for kind in "date", "timestamp", "timestamptz":  # Python has no year 10000, or infinity
                connection.adapters.register_loader(kind, TextLoader)
            with connection.cursor("taglore") as cursor:  # server-side, so it runs only one SELECT
                frame = _fetch_all(cursor.execute(query.encode()))
                char = connection.adapters.types["bpchar"].oid
                padded = [one.name for one in cursor.description or () if one.type_code == char]
        return frame.with_columns(frame[n].cast(pl.String).str.strip_chars_end(" ") for n in padded)
    except psycopg.Error as error:
        raise DataError(f"The query on PostgreSQL failed: {_first_line(error)}.") from None


def _fetch_all(cursor: Any) -> pl.DataFrame:
    names = [column[0] for column in cursor.description or ()]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise DataError(f"The query gives two columns named {duplicates[0]!r}. Rename one with AS.")
    batches = []
    while rows := cursor.fetchmany(_BATCH_ROWS):
        columns = zip(names, zip(*rows, strict=True), strict=True)
        batch = [column_of(name, values) for name, values in columns]
        # An all-null batch must not decide its column's type.
        batches.append(
            pl.DataFrame([c.cast(pl.Null) if c.null_count() == len(c) else c for c in batch])
        )
    return pl.concat(batches, how="vertical_relaxed") if batches else pl.DataFrame(schema=names)


def _first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
