"""Checks the kinds of values in conditions, and writes their instructions."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from starlace.graphs import Column
from starlace.matching.conditions import machine as m
from starlace.matching.conditions.canonical import terms_of
from starlace.matching.pattern import Constant, Expression, PatternError, Property

# Kinds of value, as messages name them. A float is held by its bits, a time in microseconds, text by its
# code.
WHOLE, FLOAT, TRUTH, TEXT = "a whole number", "a number", "true or false", "text"
DATE, DURATION, NULL = "a date", "a duration", "null"
_NUMBERS = (WHOLE, FLOAT, TRUTH)

_ACCEPTS = {
    "<": m.LESS,
    "<=": m.LESS | m.EQUAL,
    "=": m.EQUAL,
    "<>": m.LESS | m.GREATER,
    ">=": m.GREATER | m.EQUAL,
    ">": m.GREATER,
}
_ON_FLOATS = {"+": m.ADD, "-": m.SUBTRACT, "*": m.MULTIPLY, "/": m.DIVIDE, "%": m.REMAINDER}
_ON_WHOLES = {"+": m.ADD_WHOLES, "-": m.SUBTRACT_WHOLES, "*": m.MULTIPLY_WHOLES, "%": m.REMAINDER_OF_WHOLES}
_ON_TIMES = {
    (DATE, "-", DATE): DURATION,
    (DATE, "+", DURATION): DATE,
    (DURATION, "+", DATE): DATE,
    (DATE, "-", DURATION): DATE,
    (DURATION, "+", DURATION): DURATION,
    (DURATION, "-", DURATION): DURATION,
    (DURATION, "*", WHOLE): DURATION,
    (WHOLE, "*", DURATION): DURATION,
}
_REMEDIES = {
    TEXT: " Put text in quotes, and leave numbers without.",
    DATE: " Write a date as date('2024-01-31').",
    DURATION: " Write a duration as duration({days: 7}).",
}


class Value(NamedTuple):
    kind: str
    register: int


class Compiler:
    """`variables` gives each variable its place among the bound rows."""

    def __init__(self, text: str, variables: Mapping[str, int], column: Callable[[Property], Column]) -> None:
        self.text = text
        self.variables = variables
        self.column = column
        self.instructions: list[tuple[int, ...]] = []
        self.columns: dict[int, tuple[int, Column]] = {}  # by identity, each with its first cell
        self.cell_count = 0

    def add(self, condition: Expression) -> tuple[int, int]:
        """Compile a condition, and give the range of its instructions."""
        start = len(self.instructions)
        self.truth(condition)
        return start, len(self.instructions)

    def program(self) -> m.Program:
        columns = [column for _, column in self.columns.values()]
        return m.Program(
            np.array(self.instructions, m.INSTRUCTION),
            _end_to_end([_words(column.values) for column in columns], np.int64),
            _end_to_end([column.missing for column in columns], bool),
        )

    def emit(self, kind: str, code: int, left: int, right: int, accepts: int = 0, position: int = 0) -> Value:
        self.instructions.append((code, left, right, accepts, position))
        return Value(kind, len(self.instructions) - 1)

    def truth(self, expression: Expression) -> Value:
        value = self.value(expression)
        if value.kind not in (TRUTH, NULL):
            problem = f"This is {value.kind}, where a condition belongs. Compare it with something."
            raise PatternError(problem, self.text, expression.position)
        return value

    def value(self, expression: Expression) -> Value:
        if isinstance(expression, Constant):
            return self.constant(expression.value)
        if isinstance(expression, Property):
            return self.load(expression.variable, self.column(expression))
        operator, operands, position = expression.operator, expression.operands, expression.position
        match operator:
            case "and" | "or":
                return self.joined(m.AND if operator == "and" else m.OR, [*map(self.truth, operands)])
            case "not":
                return self.ordered(self.truth(operands[0]), self.constant(False), m.EQUAL)
            case "is null":
                register = self.value(operands[0]).register
                return self.emit(TRUTH, m.IS_NULL, register, register)
            case "in":
                return self.membership(operands[0], operands[1:])
            case "negate":
                return self.arithmetic("*", self.constant(-1), self.value(operands[0]), position)
            case "+" | "*":
                values = self.in_fixed_order([*map(self.value, terms_of(expression))])
                return reduce(lambda left, right: self.arithmetic(operator, left, right, position), values)
            case "-" | "/" | "%":
                return self.arithmetic(operator, self.value(operands[0]), self.value(operands[1]), position)
        return self.comparison(operands[0], operands[1], _ACCEPTS[operator], position)

    def constant(self, value: Any) -> Value:
        kind, word = _encoded(value)
        return self.emit(kind, m.CONSTANT, word, int(kind == NULL))

    def load(self, variable: str, column: Column) -> Value:
        if id(column) not in self.columns:
            self.columns[id(column)] = self.cell_count, column
            self.cell_count += len(column)
        first_cell, gaps = self.columns[id(column)][0], int(column.missing.any())
        return self.emit(_kind_of(column), m.LOAD, self.variables[variable], first_cell, gaps)

    def joined(self, code: int, values: list[Value]) -> Value:
        return reduce(lambda left, right: self.emit(TRUTH, code, left.register, right.register), values)

    def comparison(self, first: Expression, second: Expression, accepts: int, position: int) -> Value:
        texts = self.text_of(first), self.text_of(second)
        spellings = [
            text.names if isinstance(text, Column) else (text,) for text in texts if text is not None
        ]
        if len(spellings) == 2:
            names = max(spellings, key=len)
            return self.ordered(self.coded(first, names), self.coded(second, names), accepts)
        left, right = self.value(first), self.value(second)
        if left.kind == DATE and isinstance(texts[1], str):
            right = self.constant(self.moment(texts[1], second.position))
        if right.kind == DATE and isinstance(texts[0], str):
            left = self.constant(self.moment(texts[0], first.position))
        kinds = {left.kind, right.kind}
        if len(kinds) > 1 and NULL not in kinds and not kinds.issubset(_NUMBERS):
            raise self.clash(f"Cannot compare {left.kind} with {right.kind}.", kinds, position)
        return self.ordered(left, right, accepts)

    def ordered(self, left: Value, right: Value, accepts: int) -> Value:
        if left.kind == FLOAT and right.kind != FLOAT:
            mirrored = accepts & m.EQUAL | accepts >> 2 | (accepts & m.LESS) << 2
            left, right, accepts = right, left, mirrored
        code = m.COMPARE_FLOATS if left.kind == FLOAT else m.COMPARE_WHOLE_TO_FLOAT
        code = code if right.kind == FLOAT else m.COMPARE_WHOLES
        return self.emit(TRUTH, code, left.register, right.register, accepts)

    def text_of(self, expression: Expression) -> Column | str | None:
        if isinstance(expression, Property) and _kind_of(column := self.column(expression)) == TEXT:
            return column
        return (
            expression.value if isinstance(expression, Constant) and type(expression.value) is str else None
        )

    def coded(self, expression: Any, names: tuple[str, ...]) -> Value:
        """Text as a number that compares rightly with the codes of `names`."""
        if isinstance(expression, Constant):
            return self.constant(_code(str(expression.value), names))
        column = self.column(expression)
        if column.names is not names:
            codes = np.array([*(_code(name, names) for name in column.names), 0], float)
            column = Column("number", codes[column.values], column.missing)
        return self.load(expression.variable, column)

    def moment(self, text: str, position: int) -> datetime:
        try:
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        except (ValueError, OverflowError):
            raise self.clash(f"{text!r} is not a date.", {DATE}, position) from None

    def membership(self, subject: Expression, items: tuple[Expression, ...]) -> Value:
        tests = []
        if isinstance(subject, Property):  # one look-up, however long the list
            column = self.column(subject)
            codes = {item: _cell_for(item, column) for item in items}
            listed = np.isin(comparable(column), [code for code in codes.values() if code is not None])
            if any(code is not None for code in codes.values()):
                tests.append(self.load(subject.variable, Column("boolean", listed, column.missing)))
            items = tuple(item for item, code in codes.items() if code is None)
        tests += [self.comparison(subject, item, m.EQUAL, item.position) for item in items]
        return self.joined(m.OR, tests) if tests else self.constant(False)

    def arithmetic(self, operator: str, left: Value, right: Value, position: int) -> Value:
        kinds = {left.kind, right.kind}
        if NULL in kinds:
            return self.constant(None)
        if not kinds.issubset(_NUMBERS):
            kind = _ON_TIMES.get((left.kind, operator, right.kind))
            if kind is None:
                problem = f"Cannot use {operator} on {left.kind} and {right.kind}."
                raise self.clash(problem, {DURATION} if DATE in kinds else kinds - {TEXT}, position)
        elif FLOAT in kinds or operator == "/":
            return self.emit(FLOAT, _ON_FLOATS[operator], self.floating(left), self.floating(right))
        else:
            kind = WHOLE
        return self.emit(kind, _ON_WHOLES[operator], left.register, right.register, position=position)

    def floating(self, value: Value) -> int:
        if value.kind == FLOAT:
            return value.register
        return self.emit(FLOAT, m.TO_FLOAT, value.register, value.register).register

    def in_fixed_order(self, terms: list[Value]) -> list[Value]:
        """Sort the terms of a float sum or product, or rounding could tell symmetric mappings apart."""
        kinds = {term.kind for term in terms}
        if not 3 <= len(terms) <= 64 or FLOAT not in kinds or not kinds.issubset(_NUMBERS):
            return terms
        terms = [Value(FLOAT, self.floating(term)) for term in terms]
        for i, j in combinations(range(len(terms)), 2):
            pair = terms[i].register, terms[j].register
            terms[i], terms[j] = self.emit(FLOAT, m.SMALLER, *pair), self.emit(FLOAT, m.LARGER, *pair)
        return terms

    def clash(self, problem: str, kinds: set[str], position: int) -> PatternError:
        remedy = next((_REMEDIES[kind] for kind in (DURATION, DATE, TEXT) if kind in kinds), "")
        return PatternError(problem + remedy, self.text, position)


def check_overflow(program: m.Program, registers: np.ndarray, text: str) -> None:
    if len(registers) and registers["overflowed"].any():
        position = program.instructions["position"][registers["overflowed"].argmax()]
        problem = "The result does not fit in 64 bits. Multiply the first number by 1.0 to use floats."
        raise PatternError(problem, text, int(position))


def _kind_of(column: Column) -> str:
    if column.missing[:1].all() and column.missing.all():  # then its kind is only a guess
        return NULL
    if column.kind == "number":
        return FLOAT if column.values.dtype.kind == "f" else WHOLE
    return {"text": TEXT, "date": DATE, "boolean": TRUTH}[column.kind]


def _end_to_end(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    if len(arrays) == 1:
        return np.require(arrays[0], dtype, ["C", "W"])
    return np.concatenate([np.empty(0, dtype), *arrays])


def _words(values: np.ndarray) -> np.ndarray:
    return values.view(np.int64) if values.itemsize == 8 else values


def comparable(column: Column) -> np.ndarray:
    return column.values.view(np.int64) if column.kind == "date" else column.values


def _encoded(value: Any) -> tuple[str, int]:
    if value is None or isinstance(value, str):
        return NULL if value is None else TEXT, 0
    if isinstance(value, date):
        return DATE, int(np.datetime64(value, "us").view(np.int64))
    if isinstance(value, timedelta):
        return DURATION, max(-(2**62), min(value // timedelta(microseconds=1), 2**62))
    if isinstance(value, int):
        return TRUTH if isinstance(value, bool) else WHOLE, int(value)
    return FLOAT, int(np.float64(value).view(np.int64))


def _code(text: str, names: tuple[str, ...]) -> float:
    """The place of a text among sorted names, or half way between two places."""
    place = bisect_left(names, text)
    return place if names[place : place + 1] == (text,) else place - 0.5


def _cell_for(item: Expression, column: Column) -> float | None:
    """What the column would hold for a constant of its own kind, or else None."""
    if not isinstance(item, Constant):
        return None
    value: Any = item.value
    (kind, word), own = _encoded(value), _kind_of(column)
    if own == FLOAT and (kind == FLOAT or (kind == WHOLE and abs(word) <= 2**53)):
        return float(value)
    if kind != own or kind == NULL:
        return None
    return _code(value, column.names) if kind == TEXT else word
