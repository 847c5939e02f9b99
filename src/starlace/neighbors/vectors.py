"""The exact vectors: float32, or bytes or float16 as they came, in memory or in a mapped file."""

import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from starlace.kernels.jit import kernel, step
from starlace.kernels.simd_floats import STORED_TYPES, TILE, widen_row
from starlace.storage.arrays import aligned_empty

NO_SCALES = np.zeros(0)
MAX_LENGTH = 1e18  # squared distances fit a float32
_BLOCK_BYTES = 1 << 21
_SLAB_BYTES = 1 << 26
_WIDE = 512  # dimensions


class Table(NamedTuple):
    """`Vectors` as kernels take them, with one Numba type for every stored type."""

    data: np.ndarray  # uint8 (rows, bytes)
    kind: int  # the stored type's place in `STORED_TYPES`
    scales: np.ndarray


@dataclass(frozen=True)
class Vectors:
    """Indexing gives float32 rows, whatever is stored."""

    stored: np.ndarray  # (rows, dimensions), in C order
    scales: np.ndarray  # float64: empty, or what brings each row of bytes or float16 to length 1
    folder: Path | None = None  # where to keep large arrays that are made from these, if not in memory

    @classmethod
    def of(cls, floats: np.ndarray) -> "Vectors":
        return cls(floats, NO_SCALES)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def graph_folder(self) -> Path | None:
        """Where codes and edges go. Beside short vectors they are too great a part to leave to the disk."""
        return self.folder if self.shape[1] >= _WIDE else None

    @cached_property
    def table(self) -> Table:
        return Table(self.stored.view(np.uint8), STORED_TYPES.index(self.stored.dtype.name), self.scales)

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        if not self.table.kind:
            return self.stored[rows]
        listed = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        floats = np.empty((len(listed), self.shape[1]), np.float32)
        _widen(self.table, listed.astype(np.uint32), floats)
        return floats

    def taken(self, rows: np.ndarray) -> "Vectors":
        scales = self.scales[rows] if len(self.scales) else NO_SCALES
        return Vectors(take(self.stored, rows, self.folder), scales, self.folder)

    def as_floats(self) -> "Vectors":
        if not self.table.kind:
            return self
        floats = allocate(self.shape, np.float32, self.folder)
        for block in blocks(floats):
            floats[block] = self[block]
        return Vectors(floats, NO_SCALES, self.folder)

    def slab_rows(self) -> int:
        """How many rows to finish with before going on, so that a job reads a file once."""
        return max(_SLAB_BYTES // self.table.data.shape[1], 1024) // TILE * TILE


@dataclass(frozen=True)
class Picked:
    """Some rows of `Vectors`, which are read a slice at a time."""

    vectors: Vectors
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.vectors.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, span: slice) -> np.ndarray:
        return self.vectors[self.rows[span]]


def allocate(shape: tuple[int, ...], dtype: Any, folder: Path | None) -> np.ndarray:
    """An empty array in memory, or in a file of `folder` that has no name and goes when the array does."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if folder is None or not size or not folder.is_dir():
        return aligned_empty(shape, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        if hasattr(os, "posix_fallocate"):  # so that a full disk is an error now, and not a crash later
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def take(array: np.ndarray, rows: np.ndarray, folder: Path | None) -> np.ndarray:
    taken = allocate((len(rows), *array.shape[1:]), array.dtype, folder)
    for block in blocks(taken):
        taken[block] = array[rows[block]]
    return taken


def blocks(matrix: np.ndarray | Vectors | Picked) -> Iterator[slice]:
    """Spans of rows that are small enough to copy."""
    size = _BLOCK_BYTES // (4 * matrix.shape[1] + 1) + 1
    return (slice(start, start + size) for start in range(0, len(matrix), size))


@step(_nrt=False, forceinline=False)
def load_rows(table: Table, rows: np.ndarray, count: int, floats: np.ndarray, first: int) -> None:
    """Put the first `count` of the listed rows in `floats[first:]`."""
    for place in range(count):
        scale = table.scales[rows[place]] if len(table.scales) else 1.0
        widen_row(table.data, rows[place], table.kind, scale, floats, first + place)


@kernel(_nrt=False)
def _widen(table: Table, rows: np.ndarray, floats: np.ndarray) -> None:
    load_rows(table, rows, len(rows), floats, 0)


@kernel(_nrt=False, reorder=True)
def check_rows(vectors: np.ndarray, unit: bool, scales: np.ndarray) -> int:
    """Return the first unusable row, or -1. With `unit`, give rows length 1, and fill any `scales`."""
    for row in range(len(vectors)):
        square = 0.0
        for column in range(vectors.shape[1]):
            square += np.float64(vectors[row, column]) * vectors[row, column]
        if not square <= MAX_LENGTH * MAX_LENGTH or (unit and square == 0):
            return row
        if unit:
            scale = 1 / np.sqrt(square)
            if len(scales):
                scales[row] = scale
            for column in range(vectors.shape[1]):
                vectors[row, column] *= scale
    return -1
