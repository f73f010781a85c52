"""The journal: one SQLite file of events and verdicts, which any number of processes may share.

An event's position only ever grows. A model records the last one that it has taken in, so folding
events into a model changes the model file alone, and no kill can lose or double one.
"""

import json
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from taglore import _checks
from taglore.data.events import Event
from taglore.data.verdicts import Verdict
from taglore.errors import JournalError

VERSION = 1

_APPLICATION_ID = int.from_bytes(b"lore")
_TABLES = (
    "CREATE TABLE journal (id TEXT NOT NULL)",
    """CREATE TABLE events (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT UNIQUE,
        user TEXT,
        item TEXT NOT NULL,
        details TEXT NOT NULL
    )""",
    """CREATE TABLE verdicts (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        tag TEXT NOT NULL,
        other TEXT,
        item TEXT,
        verdict TEXT NOT NULL
    )""",
)
_COLUMNS = "id", "user", "item"
_TIMEOUT = 10  # seconds to wait for another writer


class Journal:
    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path, self._address = path, _checks.path(path).resolve().as_uri()
        if not create and not os.path.exists(path):
            raise JournalError(
                f"There is no journal at {path}; `taglore serve --journal` makes one."
            )
        with self._failing_to("open"), closing(self._connected("rwc" if create else "rw")) as db:
            if create and _is_blank(db):
                _create(db)
            self.id = self._checked(db)
            self.verdicts_id = f"{self.id}/verdicts"  # for a model's position among those
            self._reader, self._lock = self._connected("rw"), threading.Lock()

    def append(self, events: Sequence[Event]) -> int:
        """Stores all or none, durably. Returns how many had an id that was not stored already."""
        with self._writing() as db:
            first = _next_position(db)
            return db.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                ((position, *_as_row(event)) for position, event in enumerate(events, first)),
            ).rowcount

    def after(self, position: int) -> tuple[list[Event], int]:
        """The later events in order, and the position of the last."""
        query = "SELECT * FROM events WHERE position > ? ORDER BY position"
        with self._lock, self._failing_to("read"):
            rows = self._reader.execute(query, [position]).fetchall()
        return [_from_row(*row[1:]) for row in rows], rows[-1][0] if rows else position

    def append_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        with self._writing() as db:
            rows = ((at, *one[:5]) for at, one in enumerate(verdicts, _next_position(db)))
            db.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", rows)

    def verdicts_after(self, position: int) -> tuple[list[Verdict], int]:
        query = "SELECT * FROM verdicts WHERE position > ? ORDER BY position"
        with self._lock, self._failing_to("read"):
            rows = self._reader.execute(query, [position]).fetchall()
        return [Verdict(*row[1:]) for row in rows], rows[-1][0] if rows else position

    def has(self, column: str, name: str) -> bool:
        """Whether any event has this `user` or `item`."""
        with self._lock, self._failing_to("read"):
            query = f"SELECT 1 FROM events WHERE {column} = ? LIMIT 1"
            return self._reader.execute(query, [name]).fetchone() is not None

    def erase(self, is_forgotten: Callable[[str, str], bool]) -> int:
        """Deletes the events of the users and items named by column, and overwrites their bytes."""
        with self._writing() as db:
            db.create_function("is_forgotten", 2, is_forgotten)
            n_events = db.execute(
                """DELETE FROM events
                WHERE item IN (SELECT item FROM events GROUP BY 1 HAVING is_forgotten('item', item))
                OR user IN (SELECT user FROM events GROUP BY 1 HAVING is_forgotten('user', user))"""
            ).rowcount
            n_events += db.execute("DELETE FROM verdicts WHERE is_forgotten('item', item)").rowcount
        with self._failing_to("write"), closing(self._connected("rw")) as db:
            if n_events:
                db.execute("VACUUM")  # a page that was split keeps copies in its free space
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return n_events

    def close(self) -> None:
        with self._lock:
            self._reader.close()

    def _connected(self, mode: str) -> sqlite3.Connection:
        address = f"{self._address}?mode={mode}"
        return sqlite3.connect(
            address, _TIMEOUT, isolation_level=None, check_same_thread=False, uri=True
        )

    def _checked(self, db: sqlite3.Connection) -> str:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise JournalError(f"{self.path} is not a taglore journal. Name a new file.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise JournalError(
                f"{self.path} has journal version {version}, newer than this taglore's {VERSION}. "
                "Upgrade taglore."
            )
        return db.execute("SELECT id FROM journal").fetchone()[0]

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """The file is opened anew, since an old connection would write to one that is deleted."""
        with self._failing_to("write"), closing(self._connected("rw")) as db, db:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE")
            if self._checked(db) != self.id:
                raise JournalError(f"{self.path} is now another journal. Restart the server.")
            yield db

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise JournalError(f"Cannot {verb} the journal {self.path}: {error}.") from error


def _next_position(db: sqlite3.Connection) -> int:
    """By the clock too, so that a journal restored from a backup stays ahead of its model."""
    (last,) = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
    return max(last + 1, time.time_ns() // 1000)


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _create(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL")  # so that no answer waits for a write
    with db:
        db.execute("BEGIN IMMEDIATE")
        if _is_blank(db):  # another server may have been first
            for table in _TABLES:
                db.execute(table)
            db.execute("INSERT INTO journal VALUES (?)", [uuid.uuid4().hex])
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {VERSION}")


def _as_row(event: Event) -> tuple[str | None, ...]:
    details = {n: one for n, one in vars(event).items() if one is not None and n not in _COLUMNS}
    return event.id, event.user, event.item, json.dumps(details, ensure_ascii=False)


def _from_row(key: str | None, user: str | None, item: str, details: str) -> Event:
    return Event(id=key, user=user, item=item, **json.loads(details))
