"""Scores on integer codes.

A code is a whole number of cache lines. Its last 8 bytes are two float32 values, a step and a bias. Each
other byte holds one unsigned 8-bit level or two 4-bit ones: all the low halves come first, then all the high
halves. Codes are multiplied by a probe of signed bytes. The sums are exact, so they are the same on every
CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types

from starlace.kernels.simd import F32, I8, I16, I32, I64, LINE, Emitter, Value, constant, primitive

GROUP = 8
TRAILER = 8


@primitive(types.void, None, None, types.int64, types.boolean, None, types.int32, *[types.float32] * 3, None)
def score_codes(
    emit: Emitter,
    codes: Any,
    nodes: Any,
    at: Value,
    nibbles: Value,
    probe: Any,
    offset: Value,
    factor: Value,
    bias_weight: Value,
    base: Value,
    scores: Any,
) -> None:
    """Score the 8 codes listed from `nodes[at]`, into `scores[at:]`.

    A score is `base + bias_weight * bias + factor * |step| * (levels · probe - offset)`. The probe must be
    zero from its last value to the end of the code.
    """
    build = emit.ir
    rows, size = emit.listed_rows(codes, emit.at(nodes.data, at), GROUP), emit.width(codes)
    results = []
    with build.if_else(nibbles) as branches:
        for branch, products in zip(branches, (_nibble_products, _byte_products), strict=True):
            with branch:
                results.append((emit.totals(products(emit, rows, size, probe.data), build.add), build.block))
    dots = build.phi(results[0][0].type)
    for result in results:
        dots.add_incoming(*result)
    steps, biases = _trailers(emit, rows, size)
    steps = emit.call(f"llvm.fabs.v{GROUP}f32", steps.type, steps)
    dots = build.sitofp(build.sub(dots, emit.splat(offset, GROUP)), steps.type)
    fixed = build.fadd(build.fmul(biases, emit.splat(bias_weight, GROUP)), emit.splat(base, GROUP))
    varying = build.fmul(build.fmul(steps, emit.splat(factor, GROUP)), dots)
    emit.store(build.fadd(fixed, varying), emit.at(scores.data, at))


def _trailers(emit: Emitter, rows: list[Value], size: Value) -> tuple[Value, Value]:
    pairs = ir.VectorType(I64, GROUP)(ir.Undefined)
    for lane, row in enumerate(rows):
        pointer = emit.ir.bitcast(emit.at(row, emit.ir.sub(size, I64(TRAILER))), I64.as_pointer())
        pairs = emit.ir.insert_element(pairs, emit.ir.load(pointer, align=1), I32(lane))
    floats = emit.ir.bitcast(pairs, ir.VectorType(F32, 2 * GROUP))
    return emit.pick(floats, floats, range(0, 2 * GROUP, 2)), emit.pick(
        floats, floats, range(1, 2 * GROUP, 2)
    )


def _register_bytes(emit: Emitter) -> int:
    return LINE if emit.has("avx512bw") else 32 if emit.has("avx2") else 16


def _byte_products(emit: Emitter, rows: list[Value], size: Value, probe: Value) -> list[Value]:
    lanes = _register_bytes(emit)

    def add(at: Value, sums: list[Value]) -> list[Value]:
        signed = emit.load(emit.at(probe, at), I8, lanes)
        return [
            _add_products(emit, total, emit.load(emit.at(row, at), I8, lanes), signed)
            for total, row in zip(sums, rows, strict=True)
        ]

    return emit.accumulate([constant(I32, [0] * (lanes // 4))] * GROUP, size, lanes, add)


def _nibble_products(emit: Emitter, rows: list[Value], size: Value, probe: Value) -> list[Value]:
    build, lanes = emit.ir, _register_bytes(emit)
    plane = build.sub(size, I64(TRAILER))

    def add(at: Value, sums: list[Value]) -> list[Value]:
        last = build.icmp_signed("==", build.add(at, I64(lanes)), size)
        keep = build.select(
            last, constant(I8, [15] * (lanes - TRAILER) + [0] * TRAILER), constant(I8, [15] * lanes)
        )
        signed = [emit.load(emit.at(probe, start), I8, lanes) for start in (at, build.add(at, plane))]
        return [
            _add_nibble_products(
                emit, total, _halves(emit, emit.load(emit.at(row, at), I8, lanes), keep), signed
            )
            for total, row in zip(sums, rows, strict=True)
        ]

    return emit.accumulate([constant(I32, [0] * (lanes // 4))] * GROUP, size, lanes, add)


def _halves(emit: Emitter, packed: Value, keep: Value) -> list[Value]:
    words = emit.ir.bitcast(packed, ir.VectorType(I16, packed.type.count // 2))
    shifted = emit.ir.bitcast(emit.ir.lshr(words, constant(I16, [4] * words.type.count)), packed.type)
    return [emit.ir.and_(packed, keep), emit.ir.and_(shifted, keep)]


def _add_products(emit: Emitter, total: Value, unsigned: Value, signed: Value) -> Value:
    """Add the products of bytes to a quarter as many int32 lanes."""
    build, lanes = emit.ir, unsigned.type.count
    if emit.has("avx512vnni") or emit.has("avxvnni"):
        name = f"llvm.x86.avx512.vpdpbusd.{8 * lanes}"
        return emit.call(name, total.type, total, *(build.bitcast(v, total.type) for v in (unsigned, signed)))
    if emit.has("avx2"):  # whole bytes would overflow the 16-bit sums, so take each half alone
        halves = _halves(emit, unsigned, constant(I8, [15] * lanes))
        low, high = (_pair_products(emit, half, signed) for half in halves)
        return build.add(total, build.add(_widen_pairs(emit, low, 1), _widen_pairs(emit, high, 16)))
    # Many ARM CPUs multiply only bytes of like sign. The second sum is the same for all codes of a group.
    lowest = constant(I8, [-128] * lanes)
    shifted = _add_signed_products(emit, total, build.xor(unsigned, lowest), signed)
    return build.sub(shifted, _add_signed_products(emit, total.type(None), lowest, signed))


def _add_signed_products(emit: Emitter, total: Value, first: Value, second: Value) -> Value:
    """LLVM makes this one `sdot` on the ARM CPUs that have it."""
    wide = ir.VectorType(I32, first.type.count)
    products = emit.ir.mul(emit.ir.sext(first, wide), emit.ir.sext(second, wide))
    name = f"llvm.vector.partial.reduce.add.v{total.type.count}i32.v{wide.count}i32"
    return emit.call(name, total.type, total, products)


def _add_nibble_products(emit: Emitter, total: Value, halves: list[Value], signed: list[Value]) -> Value:
    if emit.has("avx2") and not (emit.has("avx512vnni") or emit.has("avxvnni")):
        pairs = emit.ir.add(*(_pair_products(emit, *factors) for factors in zip(halves, signed, strict=True)))
        return emit.ir.add(total, _widen_pairs(emit, pairs, 1))
    add = _add_products if emit.has("avx2") else _add_signed_products
    return add(emit, add(emit, total, halves[0], signed[0]), halves[1], signed[1])


def _pair_products(emit: Emitter, unsigned: Value, signed: Value) -> Value:
    lanes = unsigned.type.count
    name = "llvm.x86.avx512.pmaddubs.w.512" if lanes == LINE else "llvm.x86.avx2.pmadd.ub.sw"
    return emit.call(name, ir.VectorType(I16, lanes // 2), unsigned, signed)


def _widen_pairs(emit: Emitter, words: Value, weight: int) -> Value:
    lanes = words.type.count
    name = "llvm.x86.avx512.pmaddw.d.512" if 2 * lanes == LINE else "llvm.x86.avx2.pmadd.wd"
    return emit.call(name, ir.VectorType(I32, lanes // 2), words, constant(I16, [weight] * lanes))


@primitive(types.int32, None, types.int64, types.float32, types.float32, None)
def round_to_bytes(emit: Emitter, values: Any, count: Value, scale: Value, top: Value, probe: Any) -> Value:
    """Set `probe` to `values * scale`, rounded and at most `top`, and return its sum.

    `count` is rounded up to a multiple of 16.
    """
    build, whole = emit.ir, ir.VectorType(I32, 16)

    def convert(at: Value, sums: list[Value]) -> list[Value]:
        scaled = build.fmul(emit.load(emit.at(values.data, at), F32, 16), emit.splat(scale, 16))
        capped = build.select(
            build.fcmp_ordered("<", scaled, emit.splat(top, 16)), scaled, emit.splat(top, 16)
        )
        # Adding 1.5 * 2**23 leaves the nearest whole number in the low bits, on any CPU.
        shifted = build.bitcast(build.fadd(capped, constant(F32, [12582912.0] * 16)), whole)
        levels = build.sub(shifted, constant(I32, [0x4B400000] * 16))
        emit.store(build.trunc(levels, ir.VectorType(I8, 16)), emit.at(probe.data, at))
        return [build.add(sums[0], levels)]

    return emit.call(
        "llvm.vector.reduce.add.v16i32", I32, *emit.accumulate([whole(None)], count, 16, convert)
    )


@primitive(types.int32, None, types.int64, types.boolean, None)
def unpack_code(emit: Emitter, codes: Any, node: Value, nibbles: Value, probe: Any) -> Value:
    """Set `probe` to a code's levels less the middle level, and return its sum."""
    build, row = emit.ir, emit.row(codes, node)
    size, whole = emit.width(codes), ir.VectorType(I32, LINE // 4)
    plane = build.sub(size, I64(TRAILER))
    middle = emit.splat(build.select(nibbles, I8(8), I8(-128)), LINE)
    keep = emit.splat(build.select(nibbles, I8(15), I8(-1)), LINE)
    in_plane = constant(I8, [-1] * (LINE - TRAILER) + [0] * TRAILER)

    def unpack(half: int, start: Value, stop: Value, sums: list[Value]) -> list[Value]:
        def line(at: Value, sums: list[Value]) -> list[Value]:
            levels = build.sub(_halves(emit, emit.load(emit.at(row, at), I8, LINE), keep)[half], middle)
            last = build.icmp_signed("==", build.add(at, I64(LINE)), size)
            levels = build.select(last, build.and_(levels, in_plane), levels)
            emit.store(levels, emit.at(probe.data, build.add(start, at)))
            total = sums[0]
            for first in range(0, LINE, LINE // 4):
                total = build.add(
                    total, build.sext(emit.pick(levels, levels, range(first, first + LINE // 4)), whole)
                )
            return [total]

        return emit.accumulate(sums, stop, LINE, line)

    sums = unpack(1, plane, build.select(nibbles, size, I64(0)), unpack(0, I64(0), size, [whole(None)]))
    return emit.call("llvm.vector.reduce.add.v16i32", I32, *sums)


@primitive(types.UniTuple(types.float32, 2), None, types.int64)
def read_trailer(emit: Emitter, codes: Any, node: Value) -> Value:
    """A code's step and bias."""
    pointer = emit.at(emit.row(codes, emit.ir.add(node, I64(1))), -TRAILER)
    return emit.ir.load(emit.ir.bitcast(pointer, ir.ArrayType(F32, 2).as_pointer()), align=1)
