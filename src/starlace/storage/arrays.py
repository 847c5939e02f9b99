"""The file format of indexes, detectors and other models: named arrays and JSON settings.

A file is valid safetensors, with its header padded so that the data starts at a multiple of 64 bytes, and
with filler tensors that keep every array on such a boundary. Its metadata holds `kind`, `version`, `settings`
and `checksum`. The checksum is the XXH3 of the whole file, with the checksum's own digits read as zeros.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import xxhash

from starlace.errors import DamagedFileError, InputError, NewerFormatError
from starlace.storage.atomic import StrPath, replacing

_ALIGNMENT = 64
_BLOCK = 1 << 26  # bytes written or hashed between chances for Ctrl-C
_FILLER = "__filler__"
_OPENING = b'{"__metadata__":{"checksum":"'
_BLANK = b"0" * 16
_DIGITS = slice(8 + len(_OPENING), 8 + len(_OPENING) + len(_BLANK))
_DTYPES: dict[str, np.dtype] = {
    "BOOL": np.dtype(bool),
    **{f"{kind}{bits}": np.dtype(f"<{kind.lower()}{bits // 8}") for kind in "IU" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


class Stored(NamedTuple):
    arrays: dict[str, np.ndarray]
    settings: dict[str, Any]
    version: int


def write_arrays(
    path: StrPath, kind: str, version: int, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> None:
    """Write numeric arrays and JSON-able settings atomically."""
    metadata = {"checksum": _BLANK.decode(), "kind": kind, "version": str(version)}
    header: dict[str, Any] = {"__metadata__": {**metadata, "settings": json.dumps(settings)}}
    pieces, offset = [], 0
    for name, array in arrays.items():
        filler = np.zeros(-offset % _ALIGNMENT, np.uint8)
        for key, piece in [(_FILLER + name, filler), (name, array)][0 if filler.size else 1 :]:
            span = [offset, offset + piece.nbytes]
            header[key] = {"dtype": _DTYPE_NAMES[piece.dtype], "shape": piece.shape, "data_offsets": span}
            pieces.append(piece)
            offset += piece.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    checksum = xxhash.xxh3_64()
    with replacing(path) as file:
        for piece in [np.frombuffer(len(text).to_bytes(8, "little") + text, np.uint8), *pieces]:
            data = np.ascontiguousarray(piece).reshape(-1).view(np.uint8)
            for start in range(0, data.size, _BLOCK):
                checksum.update(data[start : start + _BLOCK].data)
                file.write(data[start : start + _BLOCK].data)
        file.seek(_DIGITS.start)
        file.write(checksum.hexdigest().encode())


def read_arrays(
    path: StrPath, kind: str, version: int, *, mmap: bool = False, verify: bool = True, frozen: bool = False
) -> Stored:
    """Read a file of this `kind`, in format `version` or an earlier one.

    Arrays start on 64-byte boundaries. They are writable even when mapped (copy on write), so that kernels
    see one array type. The checksum catches accidents only: callers still check what kernels index with.

    A caller that never writes to the arrays may say `frozen`. The system then sets no memory aside for copies
    of a mapped file's pages, so the file may be larger than memory.
    """
    with Path(path).open("rb") as file:
        if not file.read(_DIGITS.start).endswith(_OPENING):
            raise DamagedFileError(f"{path} is damaged or is not a Starlace {kind} file.")
        data = for_kernels(np.memmap(file, np.uint8, "r" if frozen else "c")) if mmap else _read_aligned(file)
    damaged = DamagedFileError(f"{path} is damaged (cut short or altered). Restore it or build it again.")
    if verify and _checksum(data) != data[_DIGITS].tobytes():
        raise damaged
    try:
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        header = json.loads(data[8:start].tobytes())
        metadata = header.pop("__metadata__")
        found_kind, found_version = metadata["kind"], int(metadata["version"])
        settings = json.loads(metadata["settings"])
        arrays = {
            name: _view(data[start:], **header[name]) for name in header if not name.startswith(_FILLER)
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    if found_kind != kind:
        raise InputError(f"{path} holds a Starlace {found_kind}, where the {kind} format was expected.")
    if found_version > version:
        raise NewerFormatError(
            f"{path} has {kind} format {found_version}; this release reads up to {version}. Upgrade Starlace."
        )
    return Stored(arrays, settings, found_version)


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Like `np.empty`, starting on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + _ALIGNMENT, np.uint8)
    skip = -buffer.ctypes.data % _ALIGNMENT
    return buffer[skip : skip + size].view(dtype).reshape(shape)


def for_kernels(array: np.ndarray) -> np.ndarray:
    """A view that passes for writable, since Numba compiles again for read-only arrays.

    Writing to it crashes the process if the memory is a file mapped for reading.
    """
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def _read_aligned(file: Any) -> np.ndarray:
    data = aligned_empty((file.seek(0, 2),), np.uint8)
    file.seek(0)
    for start in range(0, data.size, _BLOCK):
        file.readinto(data[start : start + _BLOCK].data)
    return data


def _checksum(data: np.ndarray) -> bytes:
    checksum = xxhash.xxh3_64(data[: _DIGITS.start].tobytes() + _BLANK)
    for start in range(_DIGITS.stop, data.size, _BLOCK):
        checksum.update(data[start : start + _BLOCK].data)
    return checksum.hexdigest().encode()


def _view(data: np.ndarray, dtype: str, shape: list[int], data_offsets: list[int]) -> np.ndarray:
    start, stop = data_offsets
    return data[start:stop].view(_DTYPES[dtype]).reshape(shape)
