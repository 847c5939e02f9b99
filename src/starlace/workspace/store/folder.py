"""The workspace folder: numbered generations, of which one is current.

A writer fills a new generation and then names it in `starlace.json`, in one atomic step. Readers pin the
generation that they use, and a writer removes only those that nobody has pinned.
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
from typing import BinaryIO

import filelock

from starlace import progress
from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.atomic import StrPath, replacing, sync_folder

FORMAT = 1
_POINTER = "starlace.json"
_LABELS = "labels.sqlite"
_LOCK = "writer.lock"
_PIN = "readers.lock"
_GENERATION = re.compile(r"generation-(\d+)")
_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")


class Pinned:
    """A generation's folder, which stays on disk for as long as this object lives."""

    def __init__(self, path: Path, number: int) -> None:
        self.path, self.number = path, number
        pin = (path / _PIN).open("rb")
        weakref.finalize(self, pin.close)
        _lock_pin(pin, shared=True)
        (path / _PIN).stat()  # fails if a writer got the lock first and is removing the generation


class Folder:
    def __init__(self, path: StrPath) -> None:
        self.shown = os.fspath(path)
        self.path = Path(path).absolute()
        self.labels = self.path / _LABELS

    def is_workspace(self) -> bool:
        return (self.path / _POINTER).is_file()

    def current(self) -> int:
        """The number of the current generation, or 0 if no build has finished."""
        try:
            pointer = json.loads((self.path / _POINTER).read_bytes())
            version = int(pointer["workspace_format"])
            number = int(pointer["generation"]) if version <= FORMAT else 0
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"There is no workspace at {self.shown}. Make one with 'starlace build TABLE --out DIR'."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise DamagedFileError(
                f"{Path(self.shown, _POINTER)} is damaged or is not Starlace's. Restore it, or build in"
                f" another folder and copy {_LABELS} there."
            ) from None
        if version > FORMAT:
            raise NewerFormatError(
                f"{self.shown} has workspace format {version}; this release reads up to {FORMAT}."
                " Upgrade Starlace."
            )
        return number

    def pin(self) -> Pinned:
        """Hold the current generation for reading."""
        while number := self.current():
            try:
                return Pinned(self._generation(number), number)
            except FileNotFoundError:
                if self.current() == number:
                    raise DamagedFileError(
                        f"{self.shown} has lost files of generation {number}. Build it again from its table;"
                        " its labels are kept."
                    ) from None
        raise InputError(
            f"The first build of {self.shown} has not finished. If it was stopped, run it again."
        )

    def check_target(self) -> None:
        """Refuse to build anywhere but in a workspace, an empty folder or a new one."""
        names = os.listdir(self.path) if self.path.is_dir() else []  # noqa: PTH208
        foreign = [name for name in names if name != _LOCK and not _PARTIAL.fullmatch(name)]
        if self.is_workspace():
            self.current()
        elif foreign or self.path.is_file():
            raise InputError(f"{self.shown} exists and is not a workspace. Name a new or empty folder.")

    def check_outside(self, path: StrPath) -> None:
        """Refuse to export over one of the workspace's own files."""
        target, root = Path(path).resolve(), self.path.resolve()
        if root in target.parents:
            name = target.relative_to(root).parts[0]
            if name in (_POINTER, _LABELS, _LOCK) or _GENERATION.fullmatch(name):
                raise InputError(f"{path} is part of the workspace. Export to another file.")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Wait for other writers, and give an empty generation that becomes current if the block succeeds."""
        self.check_target()
        self.path.mkdir(parents=True, exist_ok=True)
        with self._sole_writer():
            if not self.is_workspace():
                self._point_at(0)
            self.sweep()
            number = max([self.current(), *self._numbers()]) + 1
            generation = self._generation(number)
            try:
                generation.mkdir()
                (generation / _PIN).touch()
                yield generation
                for folder in (generation, self.path, self.path.parent):
                    sync_folder(folder)
                self._point_at(number)
            finally:
                self.sweep()

    def sweep(self) -> None:
        """Remove what earlier writers left behind. Only the writer may call this."""
        for number in set(self._numbers()) - {self.current()}:
            generation = self._generation(number)
            with suppress(OSError):  # a reader has it, so it is left to a later writer
                with suppress(FileNotFoundError):
                    _remove_pin(generation / _PIN)
                shutil.rmtree(generation)
        for path in self.path.iterdir():
            if _PARTIAL.fullmatch(path.name):
                path.unlink(missing_ok=True)

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        lock = filelock.FileLock(self.path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            progress.notice(f"Waiting for another build or append to finish with {self.shown}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _point_at(self, number: int) -> None:
        with replacing(self.path / _POINTER) as file:
            file.write(json.dumps({"workspace_format": FORMAT, "generation": number}).encode() + b"\n")

    def _generation(self, number: int) -> Path:
        return self.path / f"generation-{number}"

    def _numbers(self) -> list[int]:
        return [int(found[1]) for path in self.path.iterdir() if (found := _GENERATION.fullmatch(path.name))]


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
