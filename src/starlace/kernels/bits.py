"""Single instructions on 64-bit words, for kernels.

Words are int64, with bit 63 as good as any other. Numba tells LLVM that signed sums never overflow, so
idioms such as `word & (word - 1)` are written here instead.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, words: builder.ctpop(words[0])


@intrinsic
def lowest(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def without_lowest(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.and_(words[0], builder.sub(words[0], words[0].type(1)))

    return types.int64(types.int64), build


@intrinsic
def as_float(typing: Any, word: Any) -> Any:
    """The float64 that has these bits."""

    def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.bitcast(words[0], ir.DoubleType())

    return types.float64(types.int64), build


@intrinsic
def as_word(typing: Any, number: Any) -> Any:
    """The bits of a float64."""

    def build(context: Any, builder: Any, signature: Any, numbers: Any) -> Any:
        return builder.bitcast(numbers[0], ir.IntType(64))

    return types.int64(types.float64), build


def _with_overflow(instruction: str) -> Any:
    def operation(typing: Any, left: Any, right: Any) -> Any:
        result = types.Tuple((types.int64, types.boolean))

        def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
            pair = getattr(builder, instruction)(*words)
            return context.make_tuple(builder, result, [builder.extract_value(pair, i) for i in range(2)])

        return result(types.int64, types.int64), build

    return intrinsic(operation)


# Each gives the result modulo 2⁶⁴, and whether it overflowed.
wrapping_add = _with_overflow("sadd_with_overflow")
wrapping_subtract = _with_overflow("ssub_with_overflow")
wrapping_multiply = _with_overflow("smul_with_overflow")


@intrinsic
def wide_multiply_add(typing: Any, number: Any, factor: Any, addend: Any) -> Any:
    """`number * factor + addend` modulo 2¹²⁸. All but the factor are pairs of words, the low one first."""
    pair, word, wide = types.UniTuple(types.int64, 2), ir.IntType(64), ir.IntType(128)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def joined(words: Any) -> Any:
            low, high = (builder.zext(builder.extract_value(words, i), wide) for i in range(2))
            return builder.or_(low, builder.shl(high, wide(64)))

        total = builder.add(builder.mul(joined(values[0]), builder.sext(values[1], wide)), joined(values[2]))
        halves = total, builder.lshr(total, wide(64))
        return context.make_tuple(builder, pair, [builder.trunc(half, word) for half in halves])

    return pair(pair, types.int64, pair), build


@intrinsic
def pick(typing: Any, test: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that LLVM will not turn into a branch, for a test that cannot be predicted."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choice = builder.select(*values)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), build
