"""Writes that leave either the old file or the whole new one."""

import os
import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from starlace.errors import InputError

StrPath = str | os.PathLike[str]

PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")  # the name of what is still being written
CAN_REPLACE_OPEN = sys.platform != "win32"  # where False, map no file that may be written again

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.:-]+:[/\\]")  # `Path` turns :// into :/, and one letter is a drive
_RETRIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # seconds


def local_path(path: StrPath) -> Path:
    """Refuse a URL, which would otherwise become a local folder with a name such as `s3:`."""
    if _URL.match(os.fspath(path)):
        raise InputError(
            f"{os.fspath(path)} is a URL, and Starlace keeps its files on disk. Name a local or mounted path,"
            " and copy from or to there."
        )
    return Path(path)


def partial_beside(path: Path) -> Path:
    """A new name in the folder of `path`, for what will take its place."""
    return path.with_name(f".{uuid.uuid4().hex}.partial")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path`, durably, once the block ends without an error."""
    target = local_path(path).resolve()
    partial = partial_beside(target)
    try:
        file = partial.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if target.is_file():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            _sync(file.fileno())
        _replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(folder: StrPath) -> None:
    """Make the names in a folder survive a power cut. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
        import fcntl

        with suppress(OSError):  # some network file systems lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses while anybody has the target open, which a reader or a virus scanner does briefly."""
    for pause in () if CAN_REPLACE_OPEN else _RETRIES:
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    try:
        partial.replace(target)
    except OSError as error:
        in_use = isinstance(error, PermissionError) and not CAN_REPLACE_OPEN
        hint = ". Close what has it open or mapped, or use another name" if in_use else ""
        raise OSError(error.errno, f"{error.strerror}{hint}", os.fspath(target)) from None
