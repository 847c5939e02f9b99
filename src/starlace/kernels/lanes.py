"""Searching and copying a short run of whole numbers with vector instructions, and so without branches."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


@intrinsic
def lanes_below(typing: Any, words: Any, first: Any, word: Any) -> Any:
    """A bit for each of the `LANES` int64s from `first` on that is less than `word`. All must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector, places = ir.VectorType(ir.IntType(64), LANES), ir.VectorType(ir.IntType(32), LANES)
        start = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        single = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        spread = builder.shuffle_vector(single, single, places(None))
        below = builder.icmp_signed("<", builder.load(start, align=8), spread)
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(words, types.int64, types.int64), generate


@intrinsic
def copy_lanes(typing: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy `LANES` int32s between contiguous arrays, which are taken as flat. All must exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(32), LANES)

        def address(i: int) -> Any:
            array = context.make_array(signature.args[i])(context, builder, arguments[i])
            if context.enable_boundscheck:
                last = builder.add(arguments[i + 1], arguments[i + 1].type(LANES - 1))
                cgutils.do_boundscheck(context, builder, last, array.nitems)
            return builder.bitcast(builder.gep(array.data, [arguments[i + 1]]), vector.as_pointer())

        builder.store(builder.load(address(0), align=4, typ=vector), address(2), align=4)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic
def prefetch(typing: Any, values: Any, place: Any) -> Any:
    """Start fetching one item of an array into the cache. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        start = builder.bitcast(builder.gep(array.data, [arguments[1]]), ir.IntType(8).as_pointer())
        options = [ir.IntType(32)(option) for option in (0, 3, 1)]  # for reading, keep it, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (start, *options)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [start, *options]
        )

    return types.void(values, types.int64), generate
