"""Exact float32 scores: squared Euclidean distances or, with `inner`, negated inner products.

Differences are taken before squaring, so nothing cancels far from the origin. Every primitive here adds in
the same order, so a pair of vectors gets the same score from each.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from starlace.kernels.simd import F32, I8, I16, I32, I64, Emitter, Value, constant, primitive

TILE = 4
STORED_TYPES = ("float32", "float16", "uint8", "int8")


@primitive(types.int64, None, types.int64, None, None, types.boolean, None, types.boolean, None, None)
def score_tile(
    emit: Emitter,
    queries: Any,
    first: Value,
    data: Any,
    rows: Any,
    widened: Value,
    floats: Any,
    inner: Value,
    bounds: Any,
    scores: Any,
) -> Value:
    """Score the four queries from `first` on against four vectors, given as to `score_floats`.

    Query i and vector j give `scores[4 * i + j]`. That bit of the result is set if the score is under
    `bounds[first + i]`. The last query stands in for any that are lacking.
    """
    last = emit.ir.sub(emit.ir.extract_value(queries.shape, 0), I64(1))
    numbers = (emit.call("llvm.smin.i64", I64, emit.ir.add(first, I64(i)), last) for i in range(TILE))
    left = [emit.row(queries, number) for number in numbers]
    _score(emit, left, _tile(emit, data, rows, widened, floats), emit.width(floats), inner, scores.data)
    limits = emit.load(emit.at(bounds.data, first), F32, TILE)
    limits = emit.pick(limits, limits, [lane // TILE for lane in range(TILE * TILE)])
    return emit.mask(emit.ir.fcmp_ordered("<", emit.load(scores.data, F32, TILE * TILE), limits))


@primitive(types.void, None, None, None, types.boolean, None, types.boolean, None)
def score_floats(
    emit: Emitter,
    query: Any,
    data: Any,
    rows: Any,
    widened: Value,
    floats: Any,
    inner: Value,
    scores: Any,
) -> None:
    """Score one query against four vectors, into `scores[:4]`.

    They are the first four `rows` of `data`, the bytes of a float32 matrix or, if `widened`, of `floats`.
    """
    right = _tile(emit, data, rows, widened, floats)
    _score(emit, [query.data], right, emit.width(floats), inner, scores.data)


@primitive(types.void, None, None, None, types.int64, types.boolean, None)
def score_narrow(
    emit: Emitter, query: Any, data: Any, rows: Any, kind: Value, inner: Value, scores: Any
) -> None:
    """The same for rows of `STORED_TYPES[kind]`, which is not float32. Their width is a multiple of 16."""
    build, lanes = emit.ir, _lanes(emit)
    right, zero = emit.listed_rows(data, rows.data, TILE), constant(F32, [0] * lanes)

    def add(element: ir.Type, convert: Any, term: Any, at: Value, sums: list[Value]) -> list[Value]:
        asked = emit.load(emit.at(query.data, at), F32, lanes)
        stored = (
            emit.load(emit.at(build.bitcast(row, element.as_pointer()), at), element, lanes) for row in right
        )
        return [
            term(emit, total, asked, convert(values, zero.type))
            for total, values in zip(sums, stored, strict=True)
        ]

    for number, reader in [*enumerate(_readers(emit))][1:]:
        with build.if_then(build.icmp_signed("==", kind, I64(number))), build.if_else(inner) as branches:
            for branch, term in zip(branches, (_less_product, _plus_square), strict=True):
                with branch:
                    sums = emit.accumulate([zero] * TILE, query.nitems, lanes, partial(add, *reader, term))
                    emit.store(emit.totals(sums, build.fadd), scores.data)


def _tile(emit: Emitter, data: Any, rows: Any, widened: Value, floats: Any) -> list[Value]:
    return [
        emit.ir.select(widened, emit.row(floats, I64(lane)), emit.ir.bitcast(row, F32.as_pointer()))
        for lane, row in enumerate(emit.listed_rows(data, rows.data, TILE))
    ]


@primitive(types.void, None, types.int64, types.int64, types.float64, None, types.int64)
def widen_row(
    emit: Emitter, data: Any, row: Value, kind: Value, scale: Value, floats: Any, place: Value
) -> None:
    """Set `floats[place]` to `scale` times a row of `data`, which holds values of `STORED_TYPES[kind]`."""
    build, source, out = emit.ir, emit.row(data, row), emit.row(floats, place)
    whole = build.and_(emit.width(floats), I64(-16))

    def fill(values: Value, element: ir.Type, convert: Any) -> None:
        def part(start: Value, lanes: int, offset: Value, _: list[Value]) -> list[Value]:
            at = build.add(start, offset)
            loaded = emit.load(emit.at(build.bitcast(values, element.as_pointer()), at), element, lanes)
            emit.store(convert(loaded, ir.VectorType(F32, lanes)), emit.at(out, at))
            return []

        emit.accumulate([], whole, 16, partial(part, I64(0), 16))
        emit.accumulate([], build.sub(emit.width(floats), whole), 1, partial(part, whole, 1))

    def scaled(values: Value, result: ir.VectorType) -> Value:
        doubles = build.fpext(values, ir.VectorType(ir.DoubleType(), result.count))
        return build.fptrunc(build.fmul(doubles, emit.splat(scale, result.count)), result)

    for number, (element, convert) in enumerate(_readers(emit)):
        with build.if_then(build.icmp_signed("==", kind, I64(number))):
            fill(source, element, convert)
    with build.if_then(build.fcmp_ordered("!=", scale, ir.DoubleType()(1))):
        fill(out, F32, scaled)


def _readers(emit: Emitter) -> list[tuple[ir.Type, Any]]:
    """For each of `STORED_TYPES`, what to load its values as, and how to make floats of them."""
    build = emit.ir
    return [(F32, build.bitcast), (I16, partial(_from_half, emit)), (I8, build.uitofp), (I8, build.sitofp)]


def _lanes(emit: Emitter) -> int:
    return 16 if emit.has("avx512f") else 8 if emit.has("avx") else 4


def _from_half(emit: Emitter, bits: Value, result: ir.VectorType) -> Value:
    build, lanes = emit.ir, result.count
    if emit.arm or emit.has("f16c"):
        return build.fpext(build.bitcast(bits, ir.VectorType(ir.HalfType(), lanes)), result)
    # Move the fields to their places in a float32, and make up for the exponents' different biases.
    moved = build.shl(build.sext(bits, ir.VectorType(I32, lanes)), constant(I32, [13] * lanes))
    fields = build.and_(moved, constant(I32, [~0x70000000] * lanes))
    return build.fmul(build.bitcast(fields, result), constant(F32, [2.0**112] * lanes))


def _score(
    emit: Emitter, left: list[Value], right: list[Value], width: Value, inner: Value, out: Value
) -> None:
    with emit.ir.if_else(inner) as branches:
        for branch, term in zip(branches, (_less_product, _plus_square), strict=True):
            with branch:
                emit.store(_sums(emit, left, right, width, partial(term, emit)), out)


def _sums(emit: Emitter, left: list[Value], right: list[Value], width: Value, term: Any) -> Value:
    lanes = _lanes(emit)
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
