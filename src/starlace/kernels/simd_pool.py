"""Steps on lists of nodes and on a sorted array of int64 keys, with no branch on the data."""

from typing import Any

from llvmlite import ir
from numba import types

from starlace.kernels.simd import F32, I8, I32, I64, Emitter, Value, constant, keyed, primitive

BLOCK = 8
LANES = 16
SPAN = 32
NO_KEY = 0x7F800000_FFFFFFFF  # an infinite score, and no row


@primitive(types.void, None, types.int64, types.boolean, None, types.int64)
def merge_span(emit: Emitter, pool: Any, start: Value, empty: Value, keys: Any, count: Value) -> None:
    """Sort `count` keys into the 32 from `pool[start]`, and put those that fall off the end in their places.

    With `empty`, the span's contents are ignored. It stays in registers meanwhile.
    """
    build = emit.ir
    places = [emit.at(emit.at(pool.data, start), first) for first in range(0, SPAN, BLOCK)]
    lowest, none = constant(I64, [-(1 << 63)] * BLOCK), constant(I64, [NO_KEY] * BLOCK)

    def insert(place: Value, blocks: list[Value]) -> list[Value]:
        key = emit.splat(build.load(emit.at(keys.data, place)), BLOCK)
        last = emit.pick(blocks[-1], blocks[-1], [BLOCK - 1] * BLOCK)
        fallen = build.extract_element(emit.call("llvm.smax.v8i64", key.type, last, key), I32(0))
        build.store(fallen, emit.at(keys.data, place))
        return [
            emit.call(
                "llvm.smax.v8i64",
                key.type,
                emit.pick(before, block, range(BLOCK - 1, 2 * BLOCK - 1)),
                emit.call("llvm.smin.v8i64", key.type, block, key),
            )
            for before, block in zip([lowest, *blocks], blocks, strict=False)
        ]

    blocks = [build.select(empty, none, emit.load(place, I64, BLOCK)) for place in places]
    for block, place in zip(emit.accumulate(blocks, count, 1, insert), places, strict=True):
        emit.store(block, place)


@primitive(types.int64, None, types.int64, types.int64)
def even_keys(emit: Emitter, keys: Any, start: Value, highest: Value) -> Value:
    """A bit for each of the 32 keys from `start` that is even, and at most `highest`."""
    build, span = emit.ir, emit.load(emit.at(keys.data, start), I64, SPAN)
    even = build.icmp_signed("==", build.and_(span, span.type(1)), span.type(0))
    return emit.mask(build.and_(even, build.icmp_signed("<=", span, emit.splat(highest, SPAN))))


@primitive(types.int64, None, None, types.int64, types.int64, types.float32, None, types.int64)
def append_keys(
    emit: Emitter, scores: Any, nodes: Any, start: Value, stop: Value, bound: Value, keys: Any, end: Value
) -> Value:
    """Of up to 8 nodes from `start`, append those that score under `bound` at `keys[end]`, as even keys.

    Return the new end.
    """
    build = emit.ir
    values = emit.load(emit.at(scores.data, start), F32, BLOCK)
    numbers = build.zext(emit.load(emit.at(nodes.data, start), I32, BLOCK), ir.VectorType(I64, BLOCK))
    left = emit.splat(build.trunc(build.sub(stop, start), I32), BLOCK)
    present = build.icmp_signed("<", constant(I32, range(BLOCK)), left)
    under = build.and_(present, build.fcmp_ordered("<", values, emit.splat(bound, BLOCK)))
    emit.store(
        _compress(emit, keyed(emit, values, build.add(numbers, numbers)), under), emit.at(keys.data, end)
    )
    return build.add(end, build.ctpop(emit.mask(under)))


@primitive(types.int64, None, types.int64, None, types.uint8, None, types.int64)
def append_unseen(
    emit: Emitter, listed: Any, start: Value, seen: Any, mark: Value, nodes: Any, end: Value
) -> Value:
    """Give `mark` to the 16 nodes from `listed[start]`, and append those that lacked it at `nodes[end]`.

    Return the new end. All loads come before the stores, since a CPU that does not speculate past stores
    would otherwise take them one at a time.
    """
    build = emit.ir
    places = [build.add(start, I64(lane)) for lane in range(LANES)]
    numbers = emit.load(emit.at(listed.data, start), I32, LANES)
    cells = [emit.at(seen.data, build.zext(build.load(emit.at(listed.data, place)), I64)) for place in places]
    marks = ir.VectorType(I8, LANES)(ir.Undefined)
    for lane, cell in enumerate(cells):
        marks = build.insert_element(marks, build.load(cell), I32(lane))
    for cell in cells:
        build.store(mark, cell)
    unseen = build.icmp_unsigned("!=", marks, emit.splat(mark, LANES))
    emit.store(_compress(emit, numbers, unseen), emit.at(nodes.data, end))
    return build.add(end, build.ctpop(emit.mask(unseen)))


@primitive(types.int64, None, None, None, types.int64, types.int64, types.int64, *[types.float32] * 3)
def keep_wide_angles(
    emit: Emitter,
    nodes: Any,
    lengths: Any,
    scores: Any,
    start: Value,
    count: Value,
    end: Value,
    length: Value,
    weight: Value,
    cosine: Value,
) -> Value:
    """Of up to 16 candidates from `start`, move to `end` those at a wide angle to an edge of `length`.

    `weight * scores` are their squared distances from the edge's far end. Return the new end.
    """
    build = emit.ir
    numbers = emit.load(emit.at(nodes.data, start), I32, LANES)
    others = emit.load(emit.at(lengths.data, start), F32, LANES)
    halves = [emit.load(emit.at(emit.at(scores.data, start), first), F32, BLOCK) for first in (0, BLOCK)]
    across = build.fmul(emit.pick(halves[0], halves[1], range(LANES)), emit.splat(weight, LANES))
    squares = build.fadd(build.fmul(others, others), emit.splat(build.fmul(length, length), LANES))
    limit = build.fmul(others, emit.splat(build.fmul(build.fadd(cosine, cosine), length), LANES))
    present = build.icmp_signed("<", constant(I32, range(LANES)), emit.splat(build.trunc(count, I32), LANES))
    wide = build.and_(present, build.fcmp_ordered("<", build.fsub(squares, across), limit))
    emit.store(_compress(emit, numbers, wide), emit.at(nodes.data, end))
    emit.store(_compress(emit, others, wide), emit.at(lengths.data, end))
    return build.add(end, build.ctpop(emit.mask(wide)))


def _compress(emit: Emitter, vector: Value, flags: Value) -> Value:
    name = f"llvm.experimental.vector.compress.v{vector.type.count}{vector.type.element.intrinsic_name}"
    return emit.call(name, vector.type, vector, flags, vector.type(ir.Undefined))
