"""The arrays that the kernels work on.

A *row* is a stored vector, numbered in the order of arrival. A *node* is a vertex of the graph. It stands for
a row and its exact copies, and nodes are numbered so that near ones lie near in memory.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from starlace.kernels.jit import step
from starlace.kernels.simd import LINE
from starlace.kernels.simd_floats import TILE
from starlace.kernels.simd_pool import BLOCK, SPAN
from starlace.neighbors.vectors import Table
from starlace.storage.arrays import aligned_empty


class Codec(NamedTuple):
    """How a vector becomes a code: it is centred, multiplied by `axes` if there are any, and rounded."""

    center: np.ndarray  # float32 (dimensions)
    axes: np.ndarray  # uint8 (axes, bytes): the projection, itself as 8-bit codes
    bits: int  # 4 or 8, or 0 where codes are too coarse and the walk reads the vectors
    size: int  # bytes in a code
    tolerance: float = 0.0  # the squared distance from the axes beyond which a vector is a stray
    unshared: float = 0.0  # the share of that distance which counts in a vector's distance from any query


class Space(NamedTuple):
    """What distances to nodes are measured on."""

    table: Table
    rows: np.ndarray  # uint32 (nodes): each node's first row
    codes: np.ndarray  # uint8 (nodes, bytes)
    bits: int


class Links(NamedTuple):
    edges: np.ndarray  # uint32 (nodes, r): a node's targets, padded with the node itself
    navigating: np.ndarray  # uint32 (s)
    entries: np.ndarray  # uint32 (s, any): nodes from all over each navigating point's cell


class Scratch(NamedTuple):
    """One thread's working memory."""

    seen: np.ndarray  # uint8 (nodes + 1): the walk that last saw each node; the current walk comes last
    pool: np.ndarray  # int64: keys in order
    keys: np.ndarray  # int64: keys waiting to enter the pool
    nodes: np.ndarray  # uint32: nodes waiting for a score
    scores: np.ndarray  # float32: their scores
    rows: np.ndarray  # uint32: the rows that are being scored exactly
    probe: np.ndarray  # int8: the target, centred or projected, and rounded
    values: np.ndarray  # float32: a tile of centred or projected vectors
    levels: np.ndarray  # int8: the same, rounded before they are projected
    terms: np.ndarray  # float64: for each, its squared length, and the unit and the offset of its levels
    floats: np.ndarray  # float32: a tile of vectors that are stored narrower, and then one that is a target


def new_scratch(
    dimensions: int, code_size: int, nodes: int = 0, longest: int = 0, lanes: int | None = None
) -> Scratch:
    """Working memory for pools, edge lists and sets of navigating points of up to `longest` nodes.

    With `lanes`, each array is a stack of so many, and `lane_of` takes them apart.
    """
    span = (max(dimensions, 2 * code_size) // LINE + 3) * LINE
    room, stack = (longest // SPAN + 3) * SPAN, (lanes,) if lanes else ()

    def zeros(dtype: type, *shape: int) -> np.ndarray:
        array = aligned_empty((*stack, *shape), dtype)
        array[:] = 0
        return array

    return Scratch(
        np.zeros((*stack, nodes + 1), np.uint8),
        zeros(np.int64, room),
        zeros(np.int64, TILE * room),
        zeros(np.uint32, 2 * room),
        zeros(np.float32, 2 * room),
        zeros(np.uint32, BLOCK),
        zeros(np.int8, span),
        zeros(np.float32, TILE, span),
        zeros(np.int8, TILE, span),
        zeros(np.float64, TILE, 3),
        zeros(np.float32, TILE + 1, dimensions),
    )


@step(_nrt=False)
def lane_of(stack: Scratch, lane: int) -> Scratch:
    seen, pool, keys, nodes, scores, rows, probe, values, levels, terms, floats = stack
    at = uint64(lane)
    return Scratch(
        seen[at], pool[at], keys[at], nodes[at], scores[at], rows[at],
        probe[at], values[at], levels[at], terms[at], floats[at],
    )  # fmt: skip
