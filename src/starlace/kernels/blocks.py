"""Blocks of 512 bits as values in kernels, which LLVM keeps in whatever vector registers the CPU has.

In memory, block `i` is words `8 * i` to `8 * i + 7` of an int64 array.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WORDS = 8
BITS = 64 * WORDS

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS)


class BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


@register_model(BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_BLOCK = BlockType()


def empty_blocks(count: int) -> np.ndarray:
    """Words for so many blocks, each on one cache line."""
    words = np.empty((count + 1) * WORDS, np.int64)
    return words[-words.ctypes.data // 8 % WORDS :][: count * WORDS]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, values[0])
    first = builder.mul(values[1], _WORD(WORDS))
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, first, words.nitems)
    return builder.bitcast(builder.gep(words.data, [first]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, block: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_VECTOR]), name)
    return builder.call(function, [block])


def _sum(builder: Any, block: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.add.v8i64", _WORD, block)


def _each(word: int) -> Any:
    return ir.Constant(_VECTOR, [word] * WORDS)


@intrinsic
def load(typing: Any, words: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _BLOCK(words, types.int64), build


@intrinsic
def store(typing: Any, words: Any, index: Any, block: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(words, types.int64, _BLOCK), build


@intrinsic
def no_bits(typing: Any) -> Any:
    return _BLOCK(), lambda *_: _each(0)


@intrinsic
def count(typing: Any, block: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _sum(builder, _call(builder, "llvm.ctpop.v8i64", _VECTOR, values[0]))

    return types.int64(_BLOCK), build


@intrinsic
def has_bits(typing: Any, block: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = builder.bitcast(builder.icmp_unsigned("!=", values[0], _each(0)), ir.IntType(WORDS))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(_BLOCK), build


@intrinsic
def scrambled(typing: Any, block: Any) -> Any:
    """Each word through a one-to-one mix in which every bit affects every other."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mixed = values[0]
        for factor in (0x3C79AC492BA7B653, 0x1C69B3F74AC4AE35):
            mixed = builder.mul(builder.xor(mixed, builder.lshr(mixed, _each(32))), _each(factor))
        return builder.xor(mixed, builder.lshr(mixed, _each(29)))

    return _BLOCK(_BLOCK), build


@intrinsic
def word_sum(typing: Any, block: Any) -> Any:
    return types.int64(_BLOCK), lambda context, builder, signature, values: _sum(builder, values[0])


def _combining(instruction: str) -> Any:
    def typed(typing: Any, left: Any, right: Any) -> Any:
        return _BLOCK(_BLOCK, _BLOCK), lambda _, builder, __, values: getattr(builder, instruction)(*values)

    return intrinsic(typed)


both = _combining("and_")
either = _combining("or_")
differing = _combining("xor")


@intrinsic
def without(typing: Any, block: Any, removed: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(values[0], builder.xor(values[1], _each(-1)))

    return _BLOCK(_BLOCK, _BLOCK), build
