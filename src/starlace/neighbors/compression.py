"""Choosing the codes for a data set: their width, their size, and whether to project first.

Each candidate is tried on sample rows whose neighbours are known. Its *depth* is how far down a ranking by
code one must go to meet the true ten nearest. The candidate with the least work at its depth wins, unless it
fails a few of those rows badly, as a projection does a small cluster that lies across its axes.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from starlace.kernels.pool import single_blas
from starlace.kernels.simd import LINE
from starlace.kernels.simd_codes import TRAILER
from starlace.neighbors.codes import TINY, encode
from starlace.neighbors.probes import Truth
from starlace.neighbors.structures import Codec
from starlace.neighbors.vectors import Vectors, blocks

_NO_AXES = np.zeros((0, LINE), np.uint8)
_SAMPLE_ROWS = 4096
_MAX_AXES = 512
_LISTED, _NEAREST = 64, 10
_AT_ONCE = 32  # probes whose neighbours are decoded together
_MET = 0.98  # the share of true neighbours that a depth must take in
MAX_DEPTH = 32
_WORST, _WORST_MET = 8, 0.92  # the probes that codes serve worst must still meet this share at that depth
_STRAY = 2
_UNSHARED = 0.5  # near vectors have about half of what lies off the axes in common

# Work is counted in cache lines fetched from memory.
_NODES_A_PLACE = 20  # nodes scored for each place in the pool
_NODE_OVERHEAD = 3
_BASE_POOL = 20
_CACHED_LINE = 0.1


class Shape(NamedTuple):
    bits: int
    lines: int
    projected: bool

    @property
    def slots(self) -> int:
        return (LINE * self.lines - TRAILER) * 8 // self.bits


def no_codes(dimensions: int) -> Codec:
    return Codec(np.zeros(dimensions, np.float32), _NO_AXES, 0, 0)


def choose_codec(vectors: Vectors, truth: Truth, inner: bool, random: np.random.Generator) -> Codec:
    dimensions = vectors.shape[1]
    sample = Sample(vectors, random)
    best = no_codes(dimensions)
    least = (_BASE_POOL + _NEAREST) * _NODES_A_PLACE * (_NODE_OVERHEAD + 1 + 4 * dimensions / LINE)
    with single_blas():
        for shape in sorted(_shapes(dimensions), key=lambda shape: _work(shape, _NEAREST, dimensions)):
            if _work(shape, _NEAREST, dimensions) >= least:
                break
            codec = sample.codec(shape)
            met = _shares_met(codec, vectors, truth, inner)
            depth, worst = _depth(met), np.sort(met[:, MAX_DEPTH - 1])[:_WORST].mean()
            if depth <= MAX_DEPTH and worst >= _WORST_MET and _work(shape, depth, dimensions) < least:
                best, least = codec, _work(shape, depth, dimensions)
    return best


def rank_depth(codec: Codec, vectors: Vectors, truth: Truth, inner: bool) -> int:
    """How many rows, ranked by code, hold nearly all of a probe's nearest ten."""
    return _depth(_shares_met(codec, vectors, truth, inner))


def _depth(met: np.ndarray) -> int:
    return int(np.searchsorted(met.mean(axis=0), _MET)) + 1


def _shares_met(codec: Codec, vectors: Vectors, truth: Truth, inner: bool) -> np.ndarray:
    """For each probe and each depth in a ranking by code, the share of its nearest ten that is taken in."""
    listed, exact = truth.rows[:, :_LISTED], truth.scores[:, :_LISTED]
    slots = (codec.size - TRAILER) * 8 // codec.bits
    fine = codec._replace(bits=8, size=_lines(slots) * LINE, center=codec.center * (not inner))
    queries = _decoded(fine, Vectors.of(truth.queries), np.arange(len(listed)))[0][:, :slots]
    estimates = np.empty(listed.shape, np.float32)
    for part in (slice(start, start + _AT_ONCE) for start in range(0, len(listed), _AT_ONCE)):
        points, biases = _decoded(codec, vectors, listed[part].ravel())
        products = (points.reshape(-1, _LISTED, slots) @ queries[part, :, None])[..., 0]
        estimates[part] = -products if inner else biases.reshape(products.shape) - 2 * products
    # Farthest first, so that estimates which tie get no credit for the order that they came in.
    near = (exact <= exact[:, [_NEAREST - 1]])[:, ::-1]
    ranked = np.take_along_axis(near, np.argsort(estimates[:, ::-1], kind="stable"), axis=1)
    return np.minimum(ranked.cumsum(axis=1), _NEAREST) / _NEAREST


class Sample:
    """The centre and principal axes of some rows, leaving out the farthest hundredth."""

    def __init__(self, vectors: Vectors, random: np.random.Generator) -> None:
        rows = vectors[random.choice(len(vectors), min(len(vectors), _SAMPLE_ROWS), replace=False)]
        middle = np.median(rows[:64], axis=0)
        reach = np.concatenate([np.abs(rows[block] - middle).max(axis=1) for block in blocks(rows)])
        rows = rows[reach <= np.quantile(reach, 0.99)]
        self.center = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._rows = np.subtract(rows, self.center, out=rows)
        self._scale = max(float(rows.max()), -float(rows.min()), TINY)
        self._rows /= self._scale
        self._random = random

    @cached_property
    def _principal(self) -> np.ndarray:
        """The principal axes as rows, strongest first."""
        rows, basis = self._rows, None
        if (
            rows.shape[1] > 2 * _MAX_AXES
        ):  # too wide to decompose quickly, so first narrow it to the main span
            sketch = rows.T @ self._random.standard_normal((len(rows), 2 * _MAX_AXES), np.float32)
            basis = np.linalg.qr(sketch)[0]
            rows = rows @ basis
        axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1].T
        return axes if basis is None else axes @ basis.T

    @cached_property
    def _remainders(self) -> np.ndarray:
        """For each count of axes less one, a squared distance from them that few rows pass."""
        rows = self._rows[:512]
        taken = np.square(rows @ self._principal[:_MAX_AXES].T).cumsum(axis=1)
        remainders = np.quantile(np.square(rows).sum(axis=1)[:, None] - taken, 0.99, axis=0)
        return np.maximum(remainders, 0).astype(np.float64) * self._scale**2

    def codec(self, shape: Shape) -> Codec:
        """A projection takes the strongest axes, mixed at random so that all slots carry alike."""
        if not shape.projected:
            return Codec(self.center, _NO_AXES, shape.bits, LINE * shape.lines)
        strongest = self._principal[: shape.slots]
        mixing = np.linalg.qr(self._random.standard_normal((shape.slots, len(strongest))))[0]
        plain = Codec(np.zeros_like(self.center), _NO_AXES, 8, LINE * _lines(len(self.center)))
        axes = encode(plain, Vectors.of((mixing @ strongest).astype(np.float32)), np.arange(shape.slots))
        tolerance = _STRAY * float(self._remainders[len(strongest) - 1])
        return Codec(self.center, axes, shape.bits, LINE * shape.lines, tolerance, _UNSHARED)


def _lines(data_bytes: int) -> int:
    return -(-(data_bytes + TRAILER) // LINE)


def _shapes(dimensions: int) -> Iterator[Shape]:
    for bits in (4, 8):
        enough = _lines(-(-dimensions * bits // 8))
        yield Shape(bits, enough, False)
        shapes = (Shape(bits, lines, True) for lines in (1, 2, 3, 4, 6, 8) if lines <= enough)
        yield from (shape for shape in shapes if shape.slots <= _MAX_AXES)


def _work(shape: Shape, depth: int, dimensions: int) -> float:
    walk = (_BASE_POOL + depth) * _NODES_A_PLACE * (_NODE_OVERHEAD + shape.lines)
    projection = shape.projected * shape.slots * _lines(dimensions) * _CACHED_LINE
    return walk + projection + depth * 4 * dimensions / LINE


def _decoded(codec: Codec, vectors: Vectors, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that the rows' codes stand for, and their biases."""
    codes = encode(codec, vectors, rows)
    levels, trailers = codes[:, :-TRAILER], codes.view(np.float32)[:, -2:]
    if codec.bits == 4:
        levels = np.hstack([levels & 15, levels >> 4])
    return (levels - np.float32(1 << (codec.bits - 1))) * np.abs(trailers[:, :1]), trailers[:, 1]
