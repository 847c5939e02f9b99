"""Runs compiled conditions. Instruction `i` writes register `i`, which holds a word or is null."""

from typing import Any, NamedTuple

import numpy as np

from starlace.kernels.bits import as_float, as_word, wrapping_add, wrapping_multiply, wrapping_subtract
from starlace.kernels.jit import kernel, step
from starlace.matching.records import record

# `left` and `right` are registers, except in LOAD (variable, first cell) and CONSTANT (word, whether null).
# A LOAD `accepts` nulls only if its column has some.
LOAD, CONSTANT, IS_NULL, AND, OR, TO_FLOAT = range(6)
COMPARE_WHOLES, COMPARE_FLOATS, COMPARE_WHOLE_TO_FLOAT = range(6, 9)
ADD_WHOLES, SUBTRACT_WHOLES, MULTIPLY_WHOLES, REMAINDER_OF_WHOLES = range(9, 13)
ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, SMALLER, LARGER = range(13, 20)
LESS, EQUAL, GREATER = 1, 2, 4  # a comparison `accepts` some of these

INSTRUCTION = record("code left right accepts position")
REGISTER = np.dtype([("word", "i8"), ("null", "?"), ("overflowed", "?")], align=True)


class Program(NamedTuple):
    instructions: np.ndarray
    cells: np.ndarray  # the columns that it reads, end to end, as words
    missing: np.ndarray


@step(forceinline=False)
def holds(program: Program, registers: np.ndarray, bound: np.ndarray, start: Any, stop: int) -> bool:
    """Run some instructions, with each variable at the row that `bound` gives. Null does not hold."""
    word, null = 0, False
    for i in range(start, stop):
        instruction = program.instructions[i]
        code = instruction.code
        if code == LOAD:
            cell = instruction.right + bound[instruction.left]
            word, null = program.cells[cell], instruction.accepts != 0 and program.missing[cell]
        elif code == CONSTANT:
            word, null = instruction.left, instruction.right != 0
        else:
            left, right = registers[instruction.left], registers[instruction.right]
            null = left.null | right.null
            if code == IS_NULL:
                word, null = int(null), False
            elif code <= OR:
                decisive = int(code == OR)
                settled = (left.word == decisive) & ~left.null | (right.word == decisive) & ~right.null
                word, null = decisive if settled else 1 - decisive, null & ~settled
            elif code == TO_FLOAT:
                word = as_word(float(left.word))
            elif code <= COMPARE_WHOLE_TO_FLOAT:
                word = instruction.accepts >> _order(code, left.word, right.word) & 1
            elif code <= REMAINDER_OF_WHOLES:
                word, overflowed = _whole_arithmetic(code, left.word, right.word)
                registers[i].overflowed |= overflowed & ~null
                null |= overflowed | (code == REMAINDER_OF_WHOLES) & (right.word == 0)
            else:
                number = _float_arithmetic(code, as_float(left.word), as_float(right.word))
                word, null = as_word(number), null | (number != number)
        registers[i].word, registers[i].null = word, null
    return word != 0 and not null


@step
def _order(code: int, left: int, right: int) -> int:
    """0, 1 or 2 for less, equal or greater."""
    if code != COMPARE_WHOLES:
        first, second = as_float(left) if code == COMPARE_FLOATS else float(left), as_float(right)
        if code == COMPARE_FLOATS or first != second:
            return (first >= second) + (first > second)
        if second >= 2.0**63:
            return 0
        right = int(second)  # beyond 2⁵³, equal as floats is not yet equal
    return (left >= right) + (left > right)


@step
def _whole_arithmetic(code: int, left: int, right: int) -> tuple[int, bool]:
    if code == ADD_WHOLES:
        return wrapping_add(left, right)
    if code == SUBTRACT_WHOLES:
        return wrapping_subtract(left, right)
    if code == MULTIPLY_WHOLES:
        return wrapping_multiply(left, right)
    if -1 <= right <= 1:
        return 0, False
    remainder = left % right  # Cypher's has the sign of `left`
    return remainder - right if remainder and (left < 0) != (right < 0) else remainder, False


@step
def _float_arithmetic(code: int, left: float, right: float) -> float:
    if code == ADD:
        return left + right
    if code == SUBTRACT:
        return left - right
    if code == MULTIPLY:
        return left * right
    if code == DIVIDE:
        return left / right if right else np.nan
    if code == REMAINDER:
        return np.fmod(left, right)
    return left if (left < right) == (code == SMALLER) else right


@kernel(_nrt=False)
def sift_rows(
    program: Program, registers: np.ndarray, bound: np.ndarray, first: int, out: np.ndarray
) -> None:
    """Run a whole program of one variable on the rows from `first` on."""
    for i in range(len(out)):
        bound[0] = first + i
        out[i] = holds(program, registers, bound, np.int64(0), len(registers))
