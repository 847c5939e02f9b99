"""Every answer ever given about a row, in SQLite. Answers are only added; an undo is an entry too."""

import datetime
import errno
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from starlace.errors import DamagedFileError, InputError, NewerFormatError

FORMAT = 2
_WAIT = 60  # seconds to wait for another process's transaction
_FIRST_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS steps"
    " (step INTEGER PRIMARY KEY, time TEXT NOT NULL, keying TEXT, undoes INTEGER UNIQUE)",
    "CREATE TABLE IF NOT EXISTS answers"
    " (step INTEGER NOT NULL, key TEXT NOT NULL, action TEXT NOT NULL, label TEXT)",
    "CREATE INDEX IF NOT EXISTS answers_by_step ON answers (step)",
)
_LATER_TABLES = {  # format 1 has none of these
    "aliases": "keying TEXT, key TEXT, alias_keying TEXT NOT NULL, alias TEXT NOT NULL,"
    " PRIMARY KEY (keying, key)",
    "authors": "step INTEGER PRIMARY KEY, who TEXT NOT NULL",
    "notes": "step INTEGER, key TEXT, guess TEXT, sought TEXT, reviewed INTEGER, PRIMARY KEY (step, key)",
    "renames": "step INTEGER PRIMARY KEY, old TEXT NOT NULL, new TEXT NOT NULL, merges INTEGER NOT NULL",
    "class_keys": "key TEXT PRIMARY KEY, label TEXT NOT NULL, step INTEGER NOT NULL",
    "holds": "key TEXT PRIMARY KEY, who TEXT NOT NULL, until REAL NOT NULL",
}
_HOLD = 600  # seconds for which a row that one person was asked about is kept from the others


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


class Answer(NamedTuple):
    key: str
    action: Action
    label: str | None
    guess: str | None  # in an audit, what the model had said
    sought: str | None  # the class in search of which the row was suggested
    reviewed: bool | None  # whether it was suggested because its label looked wrong


class Entry(NamedTuple):
    step: int
    time: str
    who: str | None
    keying: str
    key: str
    action: str
    label: str | None
    guess: str | None
    sought: str | None
    reviewed: int | None
    alias_keying: str | None
    alias: str | None  # a second key, for where the first finds no row


class Rename(NamedTuple):
    step: int
    time: str
    who: str | None
    old: str
    new: str
    merges: bool  # whether `new` was a class already
    undone_at: int | None


class News(NamedTuple):
    revision: int  # the number of the last step
    entries: list[Entry]
    undone: list[int]  # the steps that were taken back
    renames: list[Rename]  # all of them, however old


class Journal:
    """Each call opens its own connection, so threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        """Make the file and its tables, unless they are there."""
        with self._transaction(write=True, create=True) as database:
            for statement in _FIRST_SCHEMA:
                database.execute(statement)

    def record(self, keying: Keying, answers: Sequence[Answer], who: str | None) -> int:
        """Commit answers as one step, and return its number."""
        with self._transaction(write=True) as database:
            step = _add_step(database, who, keying=keying.dumps())
            database.executemany(
                "INSERT INTO answers VALUES (?, ?, ?, ?)", ((step, *answer[:3]) for answer in answers)
            )
            database.executemany(
                "INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?)",
                ((step, answer.key, *answer[3:]) for answer in answers if any(answer[3:])),
            )
        return step

    def rename(self, old: str, new: str, merges: bool, who: str | None) -> int:
        """Commit a class's new name as one step, and return its number."""
        with self._transaction(write=True) as database:
            step = _add_step(database, who)
            database.execute("INSERT INTO renames VALUES (?, ?, ?, ?)", [step, old, new, merges])
        return step

    def alias(self, keying: Keying, second: Keying, pairs: Iterable[tuple[str, ...]]) -> None:
        """Give keys their aliases under a second keying. A key keeps the first that it is given."""
        old, new = keying.dumps(), second.dumps()
        with self._transaction(write=True) as database:
            database.executemany(
                "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?)",
                ((old, key, new, alias) for key, alias in pairs),
            )

    def undo(self, who: str | None, among: Sequence[int], anyone: bool, batches: bool) -> int | None:
        """Take back the last standing step of `who`, or of `anyone`, and return its number.

        If any steps are given as `among`, it is one of those.
        """
        with self._transaction(write=True) as database:
            found = database.execute(
                "SELECT step FROM steps LEFT JOIN authors USING (step) WHERE undoes IS NULL"
                " AND step NOT IN (SELECT undoes FROM steps WHERE undoes IS NOT NULL)"
                " AND (:anyone OR who IS :who"
                " AND (:among = '[]' OR step IN (SELECT value FROM json_each(:among))))"
                " ORDER BY step DESC LIMIT 1",
                {"who": who, "among": json.dumps(list(among)), "anyone": anyone},
            ).fetchone()
            if found is None:
                return None
            (size,) = database.execute("SELECT count(*) FROM answers WHERE step = ?", found).fetchone()
            if size > 1 and not batches:
                raise BatchError(f"The last step gave {size:,} answers at once, so it was not taken back.")
            _add_step(database, who, undoes=found[0])
        return int(found[0])

    def since(self, revision: int) -> News:
        """What was recorded after step number `revision`, oldest first."""
        with self._transaction() as database:
            (latest,) = database.execute("SELECT coalesce(max(step), 0) FROM steps").fetchone()
            entries = database.execute(
                f"SELECT {', '.join(Entry._fields)} FROM answers JOIN steps USING (step)"
                " LEFT JOIN authors USING (step) LEFT JOIN notes USING (step, key)"
                " LEFT JOIN aliases USING (keying, key) WHERE step > ? ORDER BY step, answers.rowid",
                [revision],
            )
            undone = database.execute("SELECT undoes FROM steps WHERE step > ? AND undoes > 0", [revision])
            renames = database.execute(
                "SELECT step, time, who, old, new, merges,"
                " (SELECT later.step FROM steps AS later WHERE later.undoes = renames.step)"
                " FROM renames CROSS JOIN steps USING (step) LEFT JOIN authors USING (step) ORDER BY step"
            )
            return News(
                latest,
                list(map(Entry._make, entries)),
                [step for (step,) in undone],
                list(map(Rename._make, renames)),
            )

    def class_keys(self) -> list[tuple[str, str, int]]:
        """Each key that was ever given to a class, with what the class was called as of which step."""
        with self._transaction() as database:
            return database.execute("SELECT key, label, step FROM class_keys ORDER BY rowid").fetchall()

    def add_class_keys(self, keys: Iterable[tuple[str, str, int]]) -> None:
        """Store more of `class_keys`. A key that has been taken meanwhile is left as it is."""
        with self._transaction(write=True) as database:
            database.executemany("INSERT OR IGNORE INTO class_keys VALUES (?, ?, ?)", keys)

    def hold(self, keys: Sequence[str], who: str, besides: bool = False) -> bool:
        """Hold these rows, instead of or `besides` those that `who` has, unless somebody else holds one."""
        with self._transaction(write=True) as database:
            now = time.time()
            database.execute("DELETE FROM holds WHERE who = ? AND NOT ? OR until < ?", [who, besides, now])
            held = database.execute("SELECT key FROM holds WHERE who != ?", [who]).fetchall()
            if not set(keys).isdisjoint(key for (key,) in held):
                return False
            database.executemany(
                "INSERT OR IGNORE INTO holds VALUES (?, ?, ?)", ((key, who, now + _HOLD) for key in keys)
            )
        return True

    def held_by_others(self, who: str) -> list[str]:
        with self._transaction() as database:
            held = database.execute("SELECT key FROM holds WHERE who != ? AND until >= ?", [who, time.time()])
            return [key for (key,) in held]

    @contextmanager
    def _transaction(self, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        if not create and not self._path.exists():
            raise DamagedFileError(f"{self._path} is missing. Restore it, or build again to start a new one.")
        try:
            with closing(sqlite3.connect(self._path, timeout=_WAIT, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # a commit survives a power cut too
                database.execute("PRAGMA fullfsync = ON")  # which on macOS takes this as well
                database.execute("PRAGMA temp_store = MEMORY")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if (version := _version(database)) > FORMAT:
                    raise NewerFormatError(
                        f"{self._path} has label format {version}; this release reads up to {FORMAT}."
                        " Upgrade Starlace."
                    )
                _add_later_tables(database, stored=write)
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


def _add_later_tables(database: sqlite3.Connection, stored: bool) -> None:
    """Bring format 1 up to date: in the file for a writer, and for a reader in its connection alone."""
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for name, columns in _LATER_TABLES.items():
        if name not in present:
            database.execute(f"CREATE {'' if stored else 'TEMP'} TABLE {name} ({columns})")
    if stored and _version(database) < FORMAT:
        database.execute(f"PRAGMA user_version = {FORMAT}")


def _add_step(
    database: sqlite3.Connection, who: str | None, keying: str | None = None, undoes: int | None = None
) -> int:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    step = database.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?)", [now, keying, undoes]).lastrowid
    if who is not None:
        database.execute("INSERT INTO authors VALUES (?, ?)", [step, who])
    return int(step or 0)
