"""Every answer ever given about a row, in SQLite. Entries are only added; an undo is an entry too."""

import datetime
import errno
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from starlace.errors import DamagedFileError, InputError, NewerFormatError

FORMAT = 2
_WAIT = 60  # seconds to wait for another process's transaction
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS steps"
    " (step INTEGER PRIMARY KEY, time TEXT NOT NULL, keying TEXT, undoes INTEGER UNIQUE)",
    "CREATE TABLE IF NOT EXISTS answers"
    " (step INTEGER NOT NULL, key TEXT NOT NULL, action TEXT NOT NULL, label TEXT)",
    "CREATE INDEX IF NOT EXISTS answers_by_step ON answers (step)",
    "CREATE TABLE IF NOT EXISTS aliases (keying TEXT, key TEXT, alias_keying TEXT NOT NULL,"
    " alias TEXT NOT NULL, PRIMARY KEY (keying, key))",
    f"PRAGMA user_version = {FORMAT}",
)
_NO_ALIASES = "(SELECT NULL AS keying, NULL AS key, NULL AS alias_keying, NULL AS alias)"  # in format 1


class BatchError(InputError):
    """An undo that was meant for one answer would have taken back many."""


class Action(StrEnum):
    TEACH = "teach"
    AUDIT = "audit"
    SKIP = "skip"
    FORGET = "forget"


class By(StrEnum):
    ID = "id"
    CELLS = "cells"  # as typed
    VALUES = "values"  # as read, and coarsely: the kind of an alias
    CONTENT = "content"  # as read: the keys of format 1


class Keying(NamedTuple):
    """What a key is: the value in an id column, or a digest of several columns."""

    by: By
    columns: tuple[str, ...]

    def dumps(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def loads(cls, text: str) -> "Keying":
        fields = json.loads(text)
        return cls(By(fields["by"]), tuple(fields["columns"]))


class Entry(NamedTuple):
    step: int
    time: str
    keying: str
    key: str
    action: str
    label: str | None
    alias_keying: str | None
    alias: str | None  # a second key, for where the first finds no row


class News(NamedTuple):
    revision: int  # the number of the last step
    entries: list[Entry]
    undone: list[int]  # the steps that were taken back


class Journal:
    """Each call opens its own connection, so threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        """Make the file and its tables, unless they are there. This brings format 1 up to date."""
        with self._transaction(write=True, create=True) as database:
            if _version(database) < FORMAT:
                for statement in _SCHEMA:
                    database.execute(statement)

    def record(self, keying: Keying, answers: Iterable[tuple[str, Action, str | None]]) -> int:
        """Commit (key, action, label) answers as one step, and return its number."""
        with self._transaction(write=True) as database:
            step = _add_step(database, keying.dumps(), None)
            database.executemany(
                "INSERT INTO answers VALUES (?, ?, ?, ?)", ((step, *answer) for answer in answers)
            )
        return step

    def alias(self, keying: Keying, second: Keying, pairs: Iterable[tuple[str, ...]]) -> None:
        """Give keys their aliases under a second keying. A key keeps the first that it is given."""
        old, new = keying.dumps(), second.dumps()
        with self._transaction(write=True) as database:
            database.executemany(
                "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?)",
                ((old, key, new, alias) for key, alias in pairs),
            )

    def undo(self, preferred: Sequence[int], batches: bool) -> int | None:
        """Take back the last standing step, of those `preferred` if any stands, and return its number."""
        with self._transaction(write=True) as database:
            found = database.execute(
                "SELECT step FROM steps WHERE undoes IS NULL"
                " AND step NOT IN (SELECT undoes FROM steps WHERE undoes IS NOT NULL)"
                " ORDER BY step IN (SELECT value FROM json_each(?)) DESC, step DESC LIMIT 1",
                [json.dumps(list(preferred))],
            ).fetchone()
            if found is None:
                return None
            (size,) = database.execute("SELECT count(*) FROM answers WHERE step = ?", found).fetchone()
            if size > 1 and not batches:
                raise BatchError(f"The last step gave {size:,} answers at once, so it was not taken back.")
            _add_step(database, None, found[0])
        return int(found[0])

    def since(self, revision: int) -> News:
        """What was recorded after step number `revision`, oldest first."""
        with self._transaction() as database:
            (latest,) = database.execute("SELECT coalesce(max(step), 0) FROM steps").fetchone()
            aliases = "aliases" if _version(database) > 1 else _NO_ALIASES
            entries = database.execute(
                "SELECT step, time, keying, key, action, label, alias_keying, alias"
                f" FROM answers JOIN steps USING (step) LEFT JOIN {aliases} USING (keying, key)"
                " WHERE step > ? ORDER BY step, answers.rowid",
                [revision],
            )
            undone = database.execute("SELECT undoes FROM steps WHERE step > ? AND undoes > 0", [revision])
            return News(latest, list(map(Entry._make, entries)), [step for (step,) in undone])

    @contextmanager
    def _transaction(self, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        if not create and not self._path.exists():
            raise DamagedFileError(f"{self._path} is missing. Restore it, or build again to start a new one.")
        try:
            with closing(sqlite3.connect(self._path, timeout=_WAIT, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut too
                database.execute("PRAGMA fullfsync = ON")  # which on macOS takes this as well
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if (version := _version(database)) > FORMAT:
                    raise NewerFormatError(
                        f"{self._path} has label format {version}; this release reads up to {FORMAT}."
                        " Upgrade Starlace."
                    )
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from None

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return DamagedFileError(f"{self._path} is damaged ({error}). Restore it, or move it aside.")
        number = errno.ENOSPC if code == sqlite3.SQLITE_FULL else errno.EIO
        return OSError(number, f"{error}; no label was changed", str(self._path))


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _add_step(database: sqlite3.Connection, keying: str | None, undoes: int | None) -> int:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    added = database.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", [now, keying, undoes])
    return int(added.lastrowid or 0)
