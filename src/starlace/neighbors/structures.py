"""The arrays that the kernels work on.

A *row* is a stored vector, numbered in the order of arrival. A *node* is a vertex of the graph. It stands for
a row and its exact copies, and nodes are numbered so that near ones lie near in memory.
"""

from typing import NamedTuple

import numpy as np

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


class Space(NamedTuple):
    """What distances to nodes are measured on."""

    table: Table
    rows: np.ndarray  # uint32 (nodes): each node's first row
    codes: np.ndarray  # uint8 (nodes, bytes)
    bits: int


class Links(NamedTuple):
    edges: np.ndarray  # uint32 (nodes, r): a node's targets, padded with the node itself
    navigating: np.ndarray  # uint32 (s)


class Scratch(NamedTuple):
    """One thread's working memory."""

    seen: np.ndarray  # uint8 (nodes + 1): the walk that last saw each node; the current walk comes last
    pool: np.ndarray  # int64: a block of lowest keys, then the pool's keys in order
    nodes: np.ndarray  # uint32: nodes waiting for a score
    scores: np.ndarray  # float32: their scores
    rows: np.ndarray  # uint32: the rows that are being scored exactly
    probe: np.ndarray  # int8: the target, centred or projected, and rounded
    values: np.ndarray  # float32: a tile of centred or projected vectors
    levels: np.ndarray  # int8: the same, rounded before they are projected
    terms: np.ndarray  # float64: for each, its squared length, and the unit and the offset of its levels
    floats: np.ndarray  # float32: a tile of vectors that are stored narrower, and then one that is a target


def new_scratch(dimensions: int, code_size: int, nodes: int = 0, longest: int = 0) -> Scratch:
    """Working memory for pools, edge lists and sets of navigating points of up to `longest` nodes."""
    span = (max(dimensions, 2 * code_size) // LINE + 3) * LINE
    listed = 2 * (max(longest, span) + 2 * SPAN)
    pool = _zeros(longest + 3 * BLOCK, np.int64)
    pool[:BLOCK] = np.iinfo(np.int64).min
    return Scratch(
        np.zeros(nodes + 1, np.uint8),
        pool,
        _zeros(listed, np.uint32),
        _zeros(listed, np.float32),
        np.zeros(BLOCK, np.uint32),
        _zeros(span, np.int8),
        _zeros(TILE * span, np.float32).reshape(TILE, span),
        _zeros(TILE * span, np.int8).reshape(TILE, span),
        np.zeros((TILE, 3)),
        aligned_empty((TILE + 1, dimensions), np.float32),
    )


def _zeros(length: int, dtype: type) -> np.ndarray:
    array = aligned_empty((length,), dtype)
    array[:] = 0
    return array
