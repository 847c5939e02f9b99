"""Tests conditions on one variable for every node or every edge."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from starlace.graphs import Column
from starlace.matching.conditions import machine as m
from starlace.matching.conditions.compiler import Compiler, check_overflow, comparable
from starlace.matching.pattern import Expression, Property

_INSTRUCTIONS_A_CALL = 20_000_000
_TESTS = {
    m.LESS: np.less,
    m.LESS | m.EQUAL: np.less_equal,
    m.EQUAL: np.equal,
    m.LESS | m.GREATER: np.not_equal,
    m.GREATER | m.EQUAL: np.greater_equal,
    m.GREATER: np.greater,
}


def sift(
    conditions: list[Expression], count: int, text: str, column: Callable[[Property], Column]
) -> np.ndarray:
    """Which of `count` rows meet all the conditions."""
    passed = np.ones(count, bool)
    for condition in conditions:
        compiler = Compiler(text, defaultdict(int), column)
        compiler.add(condition)
        at_once = _at_once(compiler)
        passed &= _row_by_row(compiler.program(), count, text) if at_once is None else at_once
    return passed


def _at_once(compiler: Compiler) -> np.ndarray | None:
    """Most conditions compare a column with a constant, which NumPy does thirty times as fast."""
    match compiler.instructions, [column for _, column in compiler.columns.values()]:
        case [(m.LOAD, *_)], [column]:
            return column.values & ~column.missing if column.kind == "boolean" else None
        case [(m.LOAD, *_), (m.CONSTANT, word, 0, *_), (code, left, _, accepts, _)], [column] if accepts:
            values = comparable(column)
            real = code == m.COMPARE_FLOATS or (code == m.COMPARE_WHOLE_TO_FLOAT and left == 0)
            constant = np.int64(word).view(np.float64) if real else np.int64(word)
            if code == m.COMPARE_WHOLE_TO_FLOAT and not -(2**53) < constant < 2**53:
                return None
            return (
                _TESTS[accepts](constant, values) if left else _TESTS[accepts](values, constant)
            ) & ~column.missing
    return None


def _row_by_row(program: m.Program, count: int, text: str) -> np.ndarray:
    registers, bound = np.zeros(len(program.instructions), m.REGISTER), np.zeros(1, np.int64)
    passed, chunk = np.empty(count, bool), _INSTRUCTIONS_A_CALL // len(registers) + 1
    for start in range(0, count, chunk):
        m.sift_rows(program, registers, bound, start, passed[start : start + chunk])
    check_overflow(program, registers, text)
    return passed
