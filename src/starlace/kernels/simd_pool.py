"""Steps on lists of nodes and on a sorted array of int64 keys, with no branch on the data."""

from typing import Any

from llvmlite import ir
from numba import types

from starlace.kernels.simd import F32, I8, I32, I64, Emitter, Value, constant, primitive

BLOCK = 8
LANES = 16
SPAN = 32


@primitive(types.boolean, None, types.int64, types.int64)
def shift_block(emit: Emitter, keys: Any, start: Value, key: Value) -> Value:
    """Do the part of inserting `key` that falls in the block at `start`, and say if earlier ones change.

    There must be a block before this one.
    """
    pointer = emit.at(keys.data, start)
    before, block = emit.load(emit.at(pointer, -BLOCK), I64, BLOCK), emit.load(pointer, I64, BLOCK)
    shifted = emit.pick(before, block, range(BLOCK - 1, 2 * BLOCK - 1))
    capped = emit.call("llvm.smin.v8i64", block.type, block, emit.splat(key, BLOCK))
    emit.store(emit.call("llvm.smax.v8i64", block.type, shifted, capped), pointer)
    return emit.ir.icmp_signed(">", emit.ir.load(emit.at(pointer, -1)), key)


@primitive(types.int64, None, types.int64)
def even_keys(emit: Emitter, keys: Any, start: Value) -> Value:
    """A bit for each key of the block at `start` whose lowest bit is clear."""
    lowest = emit.ir.and_(emit.load(emit.at(keys.data, start), I64, BLOCK), constant(I64, [1] * BLOCK))
    return emit.mask(emit.ir.icmp_signed("==", lowest, constant(I64, [0] * BLOCK)))


@primitive(types.int64, None, types.int64, types.float32)
def scores_under(emit: Emitter, scores: Any, start: Value, bound: Value) -> Value:
    """A bit for each of the 32 scores from `start` that is under `bound`."""
    mask = I64(0)
    for first in range(
        0, SPAN, BLOCK
    ):  # loads as wide as the stores before them are forwarded without a stall
        block = emit.load(emit.at(emit.at(scores.data, start), first), F32, BLOCK)
        under = emit.mask(emit.ir.fcmp_ordered("<", block, emit.splat(bound, BLOCK)))
        mask = emit.ir.or_(mask, emit.ir.shl(under, I64(first)))
    return mask


@primitive(types.int64, None, types.int64, None, types.uint8, None, types.int64)
def append_unseen(
    emit: Emitter, listed: Any, start: Value, seen: Any, mark: Value, nodes: Any, end: Value
) -> Value:
    """Of the 16 nodes from `listed[start]`, append those that lack `mark` at `nodes[end]`.

    Return the new end. All loads come before the one store whose address depends on them, since a CPU that
    does not speculate past stores would otherwise take them one at a time.
    """
    build = emit.ir
    places = [build.add(start, I64(lane)) for lane in range(LANES)]
    numbers = emit.load(emit.at(listed.data, start), I32, LANES)
    cells = [emit.at(seen.data, build.zext(build.load(emit.at(listed.data, place)), I64)) for place in places]
    marks = ir.VectorType(I8, LANES)(ir.Undefined)
    for lane, cell in enumerate(cells):
        marks = build.insert_element(marks, build.load(cell), I32(lane))
    unseen = build.icmp_unsigned("!=", marks, emit.splat(mark, LANES))
    emit.store(_compress(emit, numbers, unseen), emit.at(nodes.data, end))
    return build.add(end, build.ctpop(emit.mask(unseen)))


@primitive(types.void, None, types.int64, None, types.uint8)
def mark_seen(emit: Emitter, nodes: Any, start: Value, seen: Any, mark: Value) -> None:
    """Give `mark` to the 8 nodes from `nodes[start]`. Here too the loads come first."""
    numbers = [emit.ir.load(emit.at(emit.at(nodes.data, start), lane)) for lane in range(BLOCK)]
    for number in numbers:
        emit.ir.store(mark, emit.at(seen.data, emit.ir.zext(number, I64)))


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
    name = f"llvm.experimental.vector.compress.v{LANES}{vector.type.element.intrinsic_name}"
    return emit.call(name, vector.type, vector, flags, vector.type(ir.Undefined))
