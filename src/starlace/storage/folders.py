"""A folder that is replaced whole: a subfolder for each version, and a JSON pointer to the current one.

One writer at a time fills a new version, and then publishes it by replacing the pointer in one atomic step.
Readers may pin the version that they use, and a writer removes only those that nobody has pinned.
"""

import json
import os
import re
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from starlace import progress
from starlace.errors import InputError, NewerFormatError
from starlace.storage.atomic import PARTIAL, StrPath, local_path, replacing, sync_folder

PIN = "readers.lock"  # a version that has this file can be pinned


class FolderFormat(NamedTuple):
    noun: str  # what messages call the folder
    number: int  # the newest format that this release reads, and the one that it writes
    pointer: str
    lock: str
    versions: re.Pattern[str]  # the names of the subfolders

    @property
    def field(self) -> str:
        """Where the pointer keeps the format's number."""
        return f"{self.noun.replace(' ', '_')}_format"


class VersionedFolder:
    def __init__(self, path: StrPath, format: FolderFormat) -> None:
        self.shown, self.path, self._format = os.fspath(path), local_path(path).absolute(), format
        self.pointer = self.path / format.pointer

    def read_pointer(self) -> dict[str, Any]:
        """The pointer's fields. A damaged one raises `ValueError`, `KeyError` or `TypeError`."""
        fields = json.loads(self.pointer.read_bytes())
        if (number := int(fields[self._format.field])) > self._format.number:
            raise NewerFormatError(
                f"{self.shown} has {self._format.noun} format {number}; this release reads up to"
                f" {self._format.number}. Upgrade Starlace."
            )
        return fields

    def versions(self) -> list[Path]:
        return sorted(entry for entry in self._entries() if self._format.versions.fullmatch(entry.name))

    def check_unused(self) -> None:
        """Refuse all but a new folder, an empty one, or one with only what a stopped writer left."""
        names = {entry.name for entry in self._entries() if not PARTIAL.fullmatch(entry.name)}
        if names - {self._format.lock} or self.path.is_file():
            raise InputError(
                f"{self.shown} exists and is not a {self._format.noun}. Name a new or empty folder."
            )

    @contextmanager
    def sole_writer(self, wait: bool) -> Iterator[None]:
        """Make the folder and hold its lock. Another writer is waited for, or else is an error."""
        import filelock  # which is slow to import, and no reader needs

        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / self._format.lock)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            if not wait:
                raise InputError(
                    f"Another build is writing to {self.shown}. Wait for it, or name another folder."
                ) from None
            progress.notice(f"Waiting for another build or append to finish with {self.shown}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def publish(self, fields: dict[str, Any]) -> None:
        """Replace the pointer, once all that it may name would survive a power cut."""
        for folder in (*self.versions(), self.path, self.path.parent):
            sync_folder(folder)
        with replacing(self.pointer) as file:
            file.write(json.dumps({self._format.field: self._format.number, **fields}, indent=1).encode())
            file.write(b"\n")

    def sweep(self, keep: Path) -> None:
        """Remove the other versions, and what stopped writers left. Only the writer may call this."""
        for version in self.versions():
            if version != keep:
                remove_version(version)
        for entry in self._entries():
            if PARTIAL.fullmatch(entry.name) and entry.is_file():
                entry.unlink(missing_ok=True)

    def _entries(self) -> list[Path]:
        return list(self.path.iterdir()) if self.path.is_dir() else []


class Pin:
    """Keeps writers from removing a version for as long as this object lives."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = (path / PIN).open("rb")
        weakref.finalize(self, file.close)
        _lock_pin(file, shared=True)
        self._identity = (path / PIN).stat()  # fails if a writer got the lock first and is removing it

    def is_lost(self) -> bool:
        """Whether the folder has been deleted, moved or replaced all the same, as a user may do."""
        try:
            return not os.path.samestat(self._identity, (self.path / PIN).stat())
        except (FileNotFoundError, NotADirectoryError):
            return True


def remove_version(path: Path) -> None:
    with suppress(OSError):  # a reader has it, so it is left to a later writer
        with suppress(FileNotFoundError):
            _remove_pin(path / PIN)
        shutil.rmtree(path)


if sys.platform == "win32":
    # Windows refuses to remove a file that is open, so opening the pin is locking it.
    def _lock_pin(pin: BinaryIO, shared: bool) -> None:
        pass

    def _remove_pin(path: Path) -> None:
        path.unlink()

else:
    import fcntl

    def _lock_pin(pin: BinaryIO, shared: bool) -> None:
        fcntl.flock(pin, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _remove_pin(path: Path) -> None:
        with path.open("r+b") as pin:
            _lock_pin(pin, shared=False)
            path.unlink()
