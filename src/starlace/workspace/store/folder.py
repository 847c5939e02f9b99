"""The workspace folder: numbered generations, of which one is current.

A generation's number is the time at which it was begun, in microseconds. So a workspace that is deleted and
built again repeats no number, and nothing that remembers one mistakes the new rows for the old.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.atomic import StrPath
from starlace.storage.folders import PIN, FolderFormat, Pin, VersionedFolder

FORMAT = FolderFormat("workspace", 2, "starlace.json", "writer.lock", re.compile(r"generation-\d+"))
_LABELS = "labels.sqlite"
_QUERIES = "queries.json"


class Folder(VersionedFolder):
    def __init__(self, path: StrPath) -> None:
        super().__init__(path, FORMAT)
        self.labels, self.queries = self.path / _LABELS, self.path / _QUERIES

    def current(self) -> int:
        """The number of the current generation, or 0 if no build has finished."""
        try:
            return int(self.read_pointer()["generation"])
        except NewerFormatError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"There is no workspace at {self.shown}. Make one with 'starlace build TABLE --out DIR'."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise DamagedFileError(
                f"{Path(self.shown, FORMAT.pointer)} is damaged or is not Starlace's. Restore it, or build in"
                f" another folder and copy {_LABELS} there."
            ) from None

    def pin(self) -> Pin:
        """Hold the current generation for reading."""
        while number := self.current():
            try:
                return Pin(self._generation(number))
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
        if self.pointer.is_file():
            self.current()
        else:
            self.check_unused()

    def check_outside(self, path: StrPath) -> None:
        """Refuse to export over one of the workspace's own files."""
        target, root = Path(path).resolve(), self.path.resolve()
        if root in target.parents:
            name = target.relative_to(root).parts[0]
            if name in (FORMAT.pointer, FORMAT.lock, _LABELS, _QUERIES) or FORMAT.versions.fullmatch(name):
                raise InputError(f"{path} is part of the workspace. Export to another file.")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Wait for other writers, and give an empty generation that becomes current if the block succeeds."""
        self.check_target()
        with self.sole_writer(wait=True):
            if not self.pointer.is_file():
                self.publish({"generation": 0})
            self.sweep(self._generation(self.current()))
            last = max([self.current(), *map(number_of, self.versions())])
            number = max(last + 1, time.time_ns() // 1000)  # the clock may have been set back
            generation = self._generation(number)
            try:
                generation.mkdir()
                (generation / PIN).touch()
                yield generation
                self.publish({"generation": number})
            finally:
                self.sweep(self._generation(self.current()))

    def _generation(self, number: int) -> Path:
        return self.path / f"generation-{number}"


def number_of(generation: Path) -> int:
    return int(generation.name.removeprefix("generation-"))
