"""Vectors as integer codes, and distances estimated from them.

Each code has its own step, so no row is clipped, however large. The step is chosen so that the rounding error
is perpendicular to the vector. The error of an estimate then shrinks with the distance being estimated.

A vector that lies much farther from the projection's axes than others do is a *stray*, and its own searches
read the vectors. Its code has a negative step, and a bias raised by the *excess*, so that other searches see
it as far.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import float32, float64, uint64

from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd import prefetch_row
from starlace.kernels.simd_codes import GROUP, TRAILER, round_to_bytes, score_codes
from starlace.kernels.simd_floats import TILE, largest_size
from starlace.neighbors.structures import Codec, Scratch, new_scratch
from starlace.neighbors.vectors import Table, Vectors, allocate, load_rows

TINY = 1e-30
_ROUNDING = 0.01  # the projection's own error in a squared length


class Probe(NamedTuple):
    """The terms that turn sums over `Scratch.probe` into scores, as `score_codes` takes them."""

    offset: int
    factor: float
    bias_weight: float
    base: float


def encode(
    codec: Codec, vectors: Vectors, rows: np.ndarray, threads: int | None = 1, folder: Path | None = None
) -> np.ndarray:
    """The codes of the given rows, which are read in the order that they are stored in."""
    codes, order = allocate((len(rows), codec.size), np.uint8, folder), np.argsort(rows)

    def work(start: int, stop: int) -> None:
        places, scratch = order[start:stop], new_scratch(vectors.shape[1], codec.size)
        part = np.empty((len(places), codec.size), np.uint8)
        _encode(codec, vectors.table, rows[places].astype(np.uint32), scratch, part, part.view(np.float32))
        codes[places] = part

    if codec.bits:
        run_chunks(work, len(rows), 2048, threads)
    return codes


@kernel(_nrt=False, reorder=True)
def _encode(
    codec: Codec, table: Table, rows: np.ndarray, scratch: Scratch, codes: np.ndarray, floats: np.ndarray
) -> None:
    levels = scratch.probe
    plane, middle = codec.size - TRAILER, 1 << (codec.bits - 1)
    slots = plane * 8 // codec.bits
    for node in range(len(rows)):
        prefetch_row(table.data, rows[min(node + TILE, len(rows) - 1)])
        if node % TILE == 0:
            count = min(TILE, len(rows) - node)
            load_rows(table, rows[node:], count, scratch.floats, 0)
            project(codec, scratch.floats[:count], True, scratch)
        values = scratch.values[node % TILE]
        square, excess = _lengths(codec, values, scratch.terms[node % TILE, 0])
        round_to_bytes(
            values, slots, (middle - 0.5) / max(largest_size(values, slots), TINY), middle - 1, levels
        )
        along = float32(0)
        for slot in range(slots):
            along += values[slot] * float32(levels[slot])
        for byte in range(plane):
            high = (levels[uint64(plane + byte)] + 8) << 4 if codec.bits == 4 else 0
            codes[node, byte] = levels[byte] + middle + high
        floats[node, -2] = max(square / max(along, TINY), TINY) * (-1 if excess > 0 else 1)
        floats[node, -1] = square + max(excess, codec.unshared * (scratch.terms[node % TILE, 0] - square))


@step(_nrt=False, reorder=True, forceinline=False)
def project(codec: Codec, vectors: np.ndarray, centred: bool, scratch: Scratch) -> None:
    """Put the coordinates of up to a tile of vectors in `scratch.values`.

    Reading the axes takes longer than multiplying by them, so the vectors share one reading.
    """
    count, terms = vectors.shape[1], scratch.terms
    for lane in range(len(vectors)):
        vector, values, whole = vectors[lane], scratch.values[lane], float32(0)
        for slot in range(len(values)):
            values[slot] = 0
        for slot in range(count):
            values[slot] = vector[slot] - float32(centred) * codec.center[slot]
            whole += values[slot] * values[slot]
        terms[lane, 0] = whole
        if len(codec.axes):
            terms[lane, 1] = unit = max(largest_size(values, count), TINY) / 127
            terms[lane, 2] = 128 * round_to_bytes(
                values, codec.axes.shape[1], 1 / unit, 127, scratch.levels[lane]
            )
            for slot in range(len(values)):
                values[slot] = 0
    for first in range(0, len(codec.axes), GROUP):
        for slot in range(GROUP):
            scratch.rows[slot] = first + slot
        for lane in range(len(vectors)):
            score_codes(
                codec.axes, scratch.rows, 0, False, scratch.levels[lane],
                terms[lane, 2], terms[lane, 1], 0, 0, scratch.values[lane][first:],
            )  # fmt: skip


@step(_nrt=False, reorder=True, forceinline=False)
def _lengths(codec: Codec, values: np.ndarray, whole: float) -> tuple[float, float]:
    """A projected vector's squared length, and its excess. `whole` is its squared length before."""
    square = float32(0)
    for slot in range(len(codec.axes) or len(codec.center)):
        square += values[slot] * values[slot]
    return square, max((1 - _ROUNDING) * whole - square - codec.tolerance, 0.0)


@step(_nrt=False)
def query_probe(
    codec: Codec, queries: np.ndarray, query: int, inner: bool, scratch: Scratch, probe: np.ndarray
) -> tuple[Probe, bool]:
    """Make ready to estimate squared distances from a query, or negated inner products less a constant.

    Fills `probe`, and also says whether the query is a stray. Queries must come in turn, with one `scratch`.
    """
    if query % TILE == 0:
        project(codec, queries[query : query + TILE], not inner, scratch)
    values = scratch.values[query % TILE]
    square, excess = _lengths(codec, values, scratch.terms[query % TILE, 0])
    span = codec.size * 8 // codec.bits
    unit = max(largest_size(values, span), TINY) / 127
    offset = round_to_bytes(values, span, 1 / unit, 127, probe) << (codec.bits - 1)
    if inner:
        return Probe(offset, -unit, 0.0, 0.0), False
    return Probe(offset, -2 * unit, 1.0, float64(square)), excess > 0
