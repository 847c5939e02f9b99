"""What the SIMD primitives share: helpers that write LLVM vector IR, and a few single instructions.

The primitives are Numba intrinsics, so only kernels can call them, and they check no bounds.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64  # bytes in a cache line

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32 = ir.FloatType()
Value = Any  # an LLVM value


class _LoopMark(ir.MDValue):
    """Loop metadata lists itself, so it cannot be hashed by its contents."""

    __hash__ = object.__hash__


class Emitter:
    """An IR builder with short words for vector work."""

    def __init__(self, builder: ir.IRBuilder, triple: str, features: str) -> None:
        self.ir = builder
        self.arm = triple.startswith(("aarch64", "arm64"))
        self._features = features.split(",")

    def has(self, feature: str) -> bool:
        """Whether the CPU being compiled for has this LLVM feature."""
        return f"+{feature}" in self._features

    def call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, name), arguments)

    def at(self, pointer: Value, offset: Value | int) -> Value:
        return self.ir.gep(pointer, [I64(offset) if isinstance(offset, int) else offset])

    def row(self, matrix: Any, number: Value) -> Value:
        """A pointer to one row of a C-ordered matrix."""
        return self.at(matrix.data, self.ir.mul(number, self.width(matrix)))

    def width(self, matrix: Any) -> Value:
        return self.ir.extract_value(matrix.shape, 1)

    def listed_rows(self, matrix: Any, numbers: Value, count: int) -> list[Value]:
        """Pointers to the rows named by `count` uint32 values in memory."""
        return [self.row(matrix, self.ir.zext(self.ir.load(self.at(numbers, j)), I64)) for j in range(count)]

    def load(self, pointer: Value, element: ir.Type, lanes: int) -> Value:
        return self.ir.load(self.ir.bitcast(pointer, ir.VectorType(element, lanes).as_pointer()), align=1)

    def store(self, vector: Value, pointer: Value) -> None:
        self.ir.store(vector, self.ir.bitcast(pointer, vector.type.as_pointer()), align=1)

    def pick(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        """A vector of the given lanes of `first` followed by `second`."""
        return self.ir.shuffle_vector(first, second, constant(I32, lanes))

    def splat(self, scalar: Value, lanes: int) -> Value:
        single = self.ir.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
        return self.pick(single, single, [0] * lanes)

    def mask(self, flags: Value) -> Value:
        """A vector of booleans as the low bits of an int64."""
        return self.ir.zext(self.ir.bitcast(flags, ir.IntType(flags.type.count)), I64)

    def accumulate(
        self, sums: list[Value], stop: Value, stride: int, body: Callable[[Value, list[Value]], list[Value]]
    ) -> list[Value]:
        """Emit `for offset in range(0, stop, stride): sums = body(offset, sums)`."""
        before = self.ir.block
        test, loop, done = (self.ir.append_basic_block(name) for name in ("test", "loop", "done"))
        self.ir.branch(test)
        self.ir.position_at_end(test)
        offset, *running = carried = [self.ir.phi(value.type) for value in [I64(0), *sums]]
        self.ir.cbranch(self.ir.icmp_signed("<", offset, stop), loop, done)
        self.ir.position_at_end(loop)
        updated = [self.ir.add(offset, I64(stride)), *body(offset, running)]
        for value, first, following in zip(carried, [I64(0), *sums], updated, strict=True):
            value.add_incoming(first, before)
            value.add_incoming(following, self.ir.block)
        self.ir.branch(test).set_metadata("llvm.loop", self._rolled())
        self.ir.position_at_end(done)
        return running

    def _rolled(self) -> Any:
        """A loop's mark against unrolling, which costs compile time and gains nothing over a few lines."""
        module = self.ir.module
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        mark = _LoopMark(module, [], name=str(len(module.metadata)))
        mark.operands = (mark, hint)
        return mark

    def totals(self, vectors: list[Value], add: Callable[[Value, Value], Value]) -> Value:
        """One vector of the sums of 2ⁿ vectors. Folding them in pairs takes about three steps a sum."""
        run = vectors[0].type.count  # how many lanes belong to one sum
        while run > 1:
            pairs = list(zip(vectors[::2], vectors[1::2] or vectors, strict=True))
            lanes = range(vectors[0].type.count * min(2, len(vectors)))
            run //= 2
            low, high = ([lane for lane in lanes if lane // run % 2 == half] for half in (0, 1))
            vectors = [add(self.pick(*pair, low), self.pick(*pair, high)) for pair in pairs]
        while len(vectors) > 1:
            lanes = range(2 * vectors[0].type.count)
            vectors = [self.pick(*pair, lanes) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
        return vectors[0]


def constant(element: ir.Type, values: Sequence[float]) -> Value:
    return ir.VectorType(element, len(values))(list(values))


def primitive(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(emitter, *arguments)`.

    Each of `parameters` is the Numba type that a number is converted to, or `None` for a C-ordered array.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Value:
            values = cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                context.make_array(given)(context, builder, value)
                if wanted is None
                else context.cast(builder, value, given, wanted)
                for value, given, wanted in zip(values, signature.args[0], parameters, strict=True)
            ]
            triple, _, features = context.codegen().magic_tuple()
            value = emit(Emitter(builder, triple, features), *arguments)
            return context.get_dummy_value() if result is types.void else value

        def resolve(typing_context: Any, *given: Any) -> Any:
            return result(types.StarArgTuple.from_types(given)), generate

        resolve.__name__, resolve.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(resolve)

    return decorate


@primitive(types.void, None, types.int64)
def prefetch_row(emit: Emitter, matrix: Any, row: Value) -> None:
    """Start fetching one row of a matrix into the cache."""
    _prefetch(emit, matrix, [emit.row(matrix, row)])


@primitive(types.void, None, types.int64)
def prefetch_passing(emit: Emitter, matrix: Any, row: Value) -> None:
    """The same for a row that will be read once, and need not start on a cache line."""
    start = emit.row(matrix, row)
    locality = 0 if emit.has("sse4a") else 2  # only AMD's CPUs keep such lines long enough to be read
    _prefetch(emit, matrix, [start], locality)
    _fetch(emit, emit.at(emit.at(start, emit.width(matrix)), -1), locality)


@primitive(types.void, None, None, types.int64)
def prefetch_rows(emit: Emitter, matrix: Any, rows: Any, at: Value) -> None:
    """The same for the 8 rows that are listed from `rows[at]`."""
    _prefetch(emit, matrix, emit.listed_rows(matrix, emit.at(rows.data, at), 8))


def _prefetch(emit: Emitter, matrix: Any, rows: list[Value], locality: int = 3) -> None:
    def fetch(offset: Value, _: list[Value]) -> list[Value]:
        for row in rows:
            _fetch(emit, emit.at(emit.ir.bitcast(row, I8.as_pointer()), offset), locality)
        return []

    emit.accumulate([], emit.ir.extract_value(matrix.strides, 0), LINE, fetch)


def _fetch(emit: Emitter, byte: Value, locality: int) -> None:
    emit.call("llvm.prefetch.p0", ir.VoidType(), byte, I32(0), I32(locality), I32(1))


@primitive(types.int64, types.int64)
def lowest_bit(emit: Emitter, mask: Value) -> Value:
    """The position of the lowest set bit."""
    return emit.ir.cttz(mask, ir.IntType(1)(0))


@primitive(types.int64, types.float32, types.int64)
def make_key(emit: Emitter, score: Value, payload: Value) -> Value:
    """An int64 that sorts by `score`, then by a 32-bit `payload`."""
    return keyed(emit, score, payload)


def keyed(emit: Emitter, score: Value, payload: Value) -> Value:
    """`make_key` for one score or a vector of them."""
    many = isinstance(score.type, ir.VectorType)
    ordered = _flip_negative(
        emit, emit.ir.bitcast(score, ir.VectorType(I32, score.type.count) if many else I32)
    )
    return emit.ir.or_(emit.ir.shl(emit.ir.zext(ordered, payload.type), payload.type(32)), payload)


@primitive(types.float32, types.int64)
def key_score(emit: Emitter, key: Value) -> Value:
    """The score that `make_key` was given."""
    return emit.ir.bitcast(_flip_negative(emit, emit.ir.trunc(emit.ir.ashr(key, I64(32)), I32)), F32)


def _flip_negative(emit: Emitter, bits: Value) -> Value:
    return emit.ir.xor(bits, emit.ir.lshr(emit.ir.ashr(bits, bits.type(31)), bits.type(1)))
