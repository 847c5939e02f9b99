"""Exact float32 scores: squared Euclidean distances or, with `inner`, negated inner products.

Differences are taken before squaring, so nothing cancels far from the origin. Every primitive here adds in
the same order, so a pair of vectors gets the same score from each.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from starlace.kernels.simd import F32, I32, I64, Emitter, Value, constant, primitive

TILE = 4


@primitive(types.int64, None, None, types.int64, None, None, types.int64, types.boolean, None, None)
def score_tile(
    emit: Emitter,
    queries: Any,
    asked: Any,
    first_asked: Value,
    vectors: Any,
    rows: Any,
    first_row: Value,
    inner: Value,
    bounds: Any,
    scores: Any,
) -> Value:
    """Score four queries, listed in `asked`, against four vectors, listed in `rows`.

    Query i and row j give `scores[4 * i + j]`. That bit of the result is set if the score is under
    `bounds[first_asked + i]`.
    """
    left = emit.listed_rows(queries, emit.at(asked.data, first_asked), TILE)
    right = emit.listed_rows(vectors, emit.at(rows.data, first_row), TILE)
    _score(emit, left, right, emit.width(vectors), inner, scores.data)
    limits = emit.load(emit.at(bounds.data, first_asked), F32, TILE)
    limits = emit.pick(limits, limits, [lane // TILE for lane in range(TILE * TILE)])
    return emit.mask(emit.ir.fcmp_ordered("<", emit.load(scores.data, F32, TILE * TILE), limits))


@primitive(types.void, None, None, None, types.boolean, None, types.int64)
def score_floats(
    emit: Emitter, query: Any, vectors: Any, rows: Any, inner: Value, scores: Any, at: Value
) -> None:
    """Score one query against the first four vectors listed in `rows`, into `scores[at : at + 4]`."""
    right = emit.listed_rows(vectors, rows.data, TILE)
    _score(emit, [query.data], right, emit.width(vectors), inner, emit.at(scores.data, at))


def _score(
    emit: Emitter, left: list[Value], right: list[Value], width: Value, inner: Value, out: Value
) -> None:
    with emit.ir.if_else(inner) as branches:
        for branch, term in zip(branches, (_less_product, _plus_square), strict=True):
            with branch:
                emit.store(_sums(emit, left, right, width, partial(term, emit)), out)


def _sums(emit: Emitter, left: list[Value], right: list[Value], width: Value, term: Any) -> Value:
    lanes = 16 if emit.has("avx512f") else 8 if emit.has("avx") else 4
    zero = constant(F32, [0] * lanes)
    whole = emit.ir.and_(width, I64(-lanes))
    rest = emit.splat(emit.ir.trunc(emit.ir.sub(width, whole), I32), lanes)
    present = emit.ir.icmp_signed("<", constant(I32, range(lanes)), rest)

    def add(load: Any, sums: list[Value]) -> list[Value]:
        firsts, seconds = [load(row) for row in left], [load(row) for row in right]
        pairs = [(first, second) for first in firsts for second in seconds]
        return [term(total, *pair) for total, pair in zip(sums, pairs, strict=True)]

    def load_rest(row: Value) -> Value:
        pointer = emit.ir.bitcast(emit.at(row, whole), zero.type.as_pointer())
        return emit.call(f"llvm.masked.load.v{lanes}f32.p0", zero.type, pointer, I32(4), present, zero)

    def add_whole(offset: Value, sums: list[Value]) -> list[Value]:
        return add(lambda row: emit.load(emit.at(row, offset), F32, lanes), sums)

    sums = emit.accumulate([zero] * (len(left) * len(right)), whole, lanes, add_whole)
    once_if_rest = emit.ir.sub(width, whole)
    return emit.totals(
        emit.accumulate(sums, once_if_rest, lanes, lambda _, sums: add(load_rest, sums)), emit.ir.fadd
    )


def _plus_square(emit: Emitter, total: Value, first: Value, second: Value) -> Value:
    gap = emit.ir.fsub(first, second)
    return _multiply_add(emit, gap, gap, total)


def _less_product(emit: Emitter, total: Value, first: Value, second: Value) -> Value:
    return _multiply_add(emit, emit.ir.fneg(first), second, total)


def _multiply_add(emit: Emitter, first: Value, second: Value, total: Value) -> Value:
    return emit.call(f"llvm.fmuladd.v{total.type.count}f32", total.type, first, second, total)


@primitive(types.float32, None, types.int64)
def largest_size(emit: Emitter, values: Any, count: Value) -> Value:
    """The largest absolute value among the first `count`, which is rounded up to a multiple of 16."""
    kind = ir.VectorType(I32, 16)

    def widen(offset: Value, largest: list[Value]) -> list[Value]:
        size = emit.ir.and_(emit.load(emit.at(values.data, offset), I32, 16), kind([0x7FFFFFFF] * 16))
        return [emit.call("llvm.smax.v16i32", kind, largest[0], size)]

    (largest,) = emit.accumulate([kind(None)], count, 16, widen)
    return emit.ir.bitcast(emit.call("llvm.vector.reduce.smax.v16i32", I32, largest), F32)
