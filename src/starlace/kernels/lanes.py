"""Searching a short run of whole numbers with vector instructions, so that no branch depends on them."""

from typing import Any

from llvmlite import ir
from numba import types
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
