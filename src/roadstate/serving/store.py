"""The service's SQLite database. A transaction that has ended is on the disk, and one that fails leaves no trace.

Every `time` is a grid point in seconds of running time: UTC where the readings have a zone, else their own clock.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import filelock

from roadstate.errors import RoadstateError

FORMAT_VERSION = 1
FILE_NAME = "roadstate.sqlite"
_APPLICATION_ID = int.from_bytes(b"road", "big")
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sites (number INTEGER PRIMARY KEY, site TEXT NOT NULL);
CREATE TABLE frames (number INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
CREATE TABLE steps (time INTEGER PRIMARY KEY, sites INTEGER, arrived REAL, utc_offset INTEGER, layers BLOB);
CREATE INDEX arrivals ON steps (time, sites, arrived);
CREATE TABLE bodies (
    number INTEGER PRIMARY KEY, digest TEXT UNIQUE, origin TEXT, suffix TEXT, opening TEXT, sites BLOB, content BLOB
);
CREATE INDEX origins ON bodies (origin);
CREATE TABLE body_steps (time INTEGER, body INTEGER REFERENCES bodies ON DELETE CASCADE, PRIMARY KEY (time, body));
CREATE INDEX steps_of_body ON body_steps (body);
CREATE TABLE watched (path TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE forecasts (time INTEGER PRIMARY KEY, model TEXT, horizons TEXT, parquet BLOB);
CREATE TABLE scores (time INTEGER, horizon_min INTEGER, day TEXT, sums BLOB, PRIMARY KEY (time, horizon_min));
CREATE TABLE warnings (site TEXT PRIMARY KEY, warning TEXT);
CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, message TEXT);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StoreError(RoadstateError):
    """The disk refused. The same request may succeed later."""


class Store:
    """An open database. Get one from `open_store`.

    One thread at a time writes, and sees its own changes. The others read what has been committed, without waiting.
    """

    def __init__(self, folder: Path, writer: sqlite3.Connection, reader: sqlite3.Connection) -> None:
        self.folder = folder
        self._writer, self._reader = writer, reader
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self._writing_thread: int | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that the block writes is kept, or none of it."""
        with self._writing, _faults(self.folder):
            self._writer.execute("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield
                self._writer.commit()
            finally:
                self._writing_thread = None
                self._writer.rollback()

    def wait_until_idle(self) -> None:
        """Let a transaction of another thread end."""
        with self._writing:
            pass

    def write(self, statement: str, *values: Any) -> int:
        """Run a statement inside a transaction. The result is the number of the row that it inserted."""
        assert self._writing_thread == threading.get_ident()
        return self._writer.execute(statement, values).lastrowid or 0

    def rows(self, query: str, *values: Any) -> list[Any]:
        """The rows of a query, as tuples."""
        if self._writing_thread == threading.get_ident():
            return self._writer.execute(query, values).fetchall()
        with self._reading, _faults(self.folder):
            return self._reader.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """The first value of a query, or None."""
        found = self.rows(query, *values)
        return found[0][0] if found else None

    def fact(self, name: str) -> str | None:
        """What `set_fact` kept under a name."""
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: str) -> None:
        """Keep a text under a name."""
        self.write("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def drop_before(self, time: int) -> None:
        """Forget the readings and the forecasts that are older. Their scores stay."""
        old = self.rows("SELECT DISTINCT body FROM body_steps WHERE time < ?", time)
        for table in ("steps", "forecasts", "body_steps"):
            self.write(f"DELETE FROM {table} WHERE time < ?", time)
        for (body,) in old:
            if not self.value("SELECT 1 FROM body_steps WHERE body = ?", body):
                self.write("DELETE FROM bodies WHERE number = ?", body)


@contextmanager
def _faults(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.OperationalError as error:
        raise StoreError(
            f"The store {folder} cannot be written ({error}), so nothing was changed. "
            "Free some space on its disk, or check its permissions."
        ) from None
    except sqlite3.DatabaseError as error:
        raise StoreError(f"The store {folder} is damaged ({error}). Restore it, or give a new --store.") from None


def _prepare(writer: sqlite3.Connection, path: Path) -> None:
    """Check the format before anything is written, and lay out a new database."""
    application = writer.execute("PRAGMA application_id").fetchone()[0]
    version = writer.execute("PRAGMA user_version").fetchone()[0]
    is_new = not writer.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
    if not is_new and application != _APPLICATION_ID:
        raise RoadstateError(f"{path} is not a store of `roadstate serve`. Give another --store.")
    if not is_new and version != FORMAT_VERSION:
        raise RoadstateError(
            f"The store {path.parent} has format version {version}, and this roadstate reads {FORMAT_VERSION}. "
            "Upgrade roadstate, or give a new --store."
        )
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
        writer.execute(f"PRAGMA {pragma}")
    writer.execute(f"PRAGMA journal_size_limit = {32 * 2**20}")
    if is_new:
        writer.executescript(_SCHEMA)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in `folder`, for this process alone. It is made if there is none."""
    if folder.exists() and not folder.is_dir():
        raise RoadstateError(f"{folder} is a file. Give --store a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / FILE_NAME
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / ".lock").acquire(timeout=0))
        except filelock.Timeout:
            raise RoadstateError(f"Another service is using the store {folder}. Stop it, or give another.") from None
        with _faults(folder):
            writer = stack.enter_context(closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)))
            _prepare(writer, path)
            reader = stack.enter_context(closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)))
        store = Store(folder, writer, reader)
        stack.callback(store.wait_until_idle)
        yield store
