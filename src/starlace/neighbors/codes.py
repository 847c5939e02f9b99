"""Vectors as integer codes, and distances estimated from them.

Each code has its own step, so no row is clipped, however large. The step is chosen so that the rounding error is
perpendicular to the vector. The error of an estimate then shrinks with the distance being estimated.
"""

from typing import NamedTuple

import numpy as np

from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd import prefetch_row
from starlace.kernels.simd_codes import GROUP, TRAILER, round_to_bytes, score_codes
from starlace.kernels.simd_floats import largest_size
from starlace.neighbors.layout import Codec, Scratch, new_scratch
from starlace.storage.arrays import aligned_empty

TINY = 1e-30


class Probe(NamedTuple):
    """The terms that turn sums over `Scratch.probe` into scores, as `score_codes` takes them."""

    offset: int
    factor: float
    bias_weight: float
    base: float


def encode(codec: Codec, vectors: np.ndarray, rows: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """The codes of the given rows."""
    codes = aligned_empty((len(rows), codec.size), np.uint8)

    def work(start: int, stop: int) -> None:
        part, scratch = codes[start:stop], new_scratch(vectors.shape[1], codec.size)
        _encode(codec, vectors, rows[start:stop], scratch, part, part.view(np.float32))

    if codec.bits:
        run_chunks(work, len(rows), 4096, threads)
    return codes


@kernel(_nrt=False, reorder=True)
def _encode(
    codec: Codec, vectors: np.ndarray, rows: np.ndarray, scratch: Scratch, codes: np.ndarray, floats: np.ndarray
) -> None:
    values, levels = scratch.values, scratch.probe
    plane, middle = codec.size - TRAILER, 1 << (codec.bits - 1)
    slots = plane * 8 // codec.bits
    for node in range(len(rows)):
        prefetch_row(vectors, rows[min(node + 2, len(rows) - 1)])
        kept, lost = project(codec, vectors[rows[node]], np.float32(1), scratch)
        round_to_bytes(values, slots, (middle - 0.5) / max(largest_size(values, slots), TINY), middle - 1, levels)
        along = np.float32(0)
        for slot in range(slots):
            along += values[slot] * np.float32(levels[slot])
        for byte in range(plane):
            high = (levels[np.uint64(plane + byte)] + 8) << 4 if codec.bits == 4 else 0
            codes[node, byte] = levels[byte] + middle + high
        floats[node, -2] = kept / max(along, TINY)
        floats[node, -1] = kept + codec.residual * lost


@step(_nrt=False, reorder=True, forceinline=False)
def project(codec: Codec, vector: np.ndarray, centering: float, scratch: Scratch) -> tuple[float, float]:
    """Put a vector's coordinates in `scratch.values`. Return its squared length on the axes and off them."""
    values, whole = scratch.values, np.float32(0)
    for slot in range(len(values)):
        values[slot] = 0
    for slot in range(len(vector)):
        values[slot] = vector[slot] - centering * codec.center[slot]
        whole += values[slot] * values[slot]
    if not len(codec.axes):
        return whole, np.float32(0)
    unit = max(largest_size(values, len(vector)), TINY) / 127
    offset = 128 * round_to_bytes(values, codec.axes.shape[1], 1 / unit, 127, scratch.probe)
    for slot in range(len(values)):
        values[slot] = 0
    for axis in range(len(codec.axes)):
        scratch.nodes[axis] = axis
    for first in range(0, len(codec.axes), GROUP):
        score_codes(codec.axes, scratch.nodes, first, False, scratch.probe, offset, unit, 0, 0, values)
    kept = np.float32(0)
    for axis in range(len(codec.axes)):
        kept += values[axis] * values[axis]
    return kept, whole - kept


@step(_nrt=False)
def query_probe(codec: Codec, query: np.ndarray, inner: bool, scratch: Scratch) -> Probe:
    """Make ready to estimate squared distances from `query`, or negated inner products less a constant."""
    kept, lost = project(codec, query, np.float32(not inner), scratch)
    span = codec.size * 8 // codec.bits
    unit = max(largest_size(scratch.values, span), TINY) / 127
    offset = round_to_bytes(scratch.values, span, 1 / unit, 127, scratch.probe) << (codec.bits - 1)
    if inner:
        return Probe(offset, -unit, 0.0, 0.0)
    return Probe(offset, -2 * unit, 1.0, kept + codec.residual * lost)
