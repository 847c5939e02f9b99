"""From the syntax tree of a condition to an `Expression`."""

from collections.abc import Callable, Collection
from typing import Any

from lark import Token, Tree

from starlace.errors import InputError
from starlace.matching.cypher.grammar import position_of
from starlace.matching.cypher.literals import (
    duration_of,
    read_date,
    read_datetime,
    read_duration,
    read_name,
    read_number,
    read_text,
)
from starlace.matching.pattern import Constant, Expression, Operation, PatternError, Property

MAX_DEPTH = 50

_WORDS = {"TRUE": True, "FALSE": False, "NULL": None}
_FUNCTIONS: dict[str, Callable[[str], Any]] = {
    "date": read_date,
    "datetime": read_datetime,
    "duration": read_duration,
}


class ExpressionReader:
    """Has one method for each rule of the grammar, which gets the rule's children and its depth."""

    def __init__(self, text: str, variables: Collection[str]) -> None:
        self.text = text
        self.variables = variables

    def error(self, problem: str, item: Tree | Token) -> PatternError:
        return PatternError(problem, self.text, position_of(item))

    def variable(self, token: Token) -> str:
        name = read_name(token)
        if name not in self.variables:
            raise self.error(f"MATCH has no variable {name!r}.", token)
        return name

    def constant(self, token: Token, read: Callable[[str], Any]) -> Constant:
        try:
            return Constant(read(token), position_of(token))
        except InputError as error:
            raise self.error(str(error), token) from None

    def read(self, item: Tree | Token, depth: int = 0) -> Expression:
        if depth > MAX_DEPTH:
            raise self.error(f"A condition has at most {MAX_DEPTH} operators inside one another.", item)
        if isinstance(item, Tree):
            return getattr(self, f"_{item.data}")(item.children, depth + 1)
        if item.type in _WORDS:
            return Constant(_WORDS[item.type], position_of(item))
        if item.type in ("NUMBER", "STRING"):
            return self.constant(item, read_number if item.type == "NUMBER" else read_text)
        if read_name(item) in self.variables:
            advice = f"Name a property, as in {item}.amount. Two variables never take the same node or edge."
            raise self.error(advice, item)
        raise self.error("Put text in quotes, or name a property with its variable, as in a.amount.", item)

    def _disjunction(self, children: list[Any], depth: int) -> Expression:
        operands = [self.read(child, depth) for child in children[::2]]
        return _joined(children[1].lower(), operands, position_of(children[1]))

    _conjunction = _disjunction

    def _negation_of(self, children: list[Any], depth: int) -> Expression:
        return Operation("not", (self.read(children[1], depth),), position_of(children[0]))

    def _comparison(self, children: list[Any], depth: int) -> Expression:
        """`a < b < c` means `a < b AND b < c`."""
        sides = [self.read(child, depth) for child in children[::2]]
        # An inner side is used twice, so chains inside chains would double in size at each level.
        for inner in filter(_has_chain, children[2:-1:2]):
            raise self.error("Join these comparisons with AND.", inner)
        steps: list[Expression] = [
            Operation(sign.replace("!=", "<>"), (left, right), position_of(sign))
            for left, sign, right in zip(sides, children[1::2], sides[1:], strict=False)
        ]
        return steps[0] if len(steps) == 1 else _joined("and", steps, steps[0].position)

    def _membership(self, children: list[Any], depth: int) -> Expression:
        value, negated, word, items = children
        operands = tuple(self.read(child, depth) for child in [value, *items.children])
        return _negated_if(negated, Operation("in", operands, position_of(word)))

    def _null_test(self, children: list[Any], depth: int) -> Expression:
        value, word, negated, _ = children
        return _negated_if(negated, Operation("is null", (self.read(value, depth),), position_of(word)))

    def _sum(self, children: list[Any], depth: int) -> Expression:
        depth += len(children) // 2 - 1  # a + b + c is (a + b) + c
        result = self.read(children[0], depth)
        for sign, child in zip(children[1::2], children[2::2], strict=True):
            result = Operation(sign.value, (result, self.read(child, depth)), position_of(sign))
        return result

    _product = _sum

    def _sign(self, children: list[Any], depth: int) -> Expression:
        sign, operand = children
        if sign == "+":
            return self.read(operand, depth)
        if isinstance(operand, Token) and operand.type == "NUMBER":
            return self.constant(sign.update(value=f"-{operand}"), read_number)
        return Operation("negate", (self.read(operand, depth),), position_of(sign))

    def _property(self, children: list[Any], depth: int) -> Expression:
        return Property(self.variable(children[0]), read_name(children[1]), position_of(children[0]))

    def _call(self, children: list[Any], depth: int) -> Expression:
        name, argument = children
        function = name.lower()
        if function not in _FUNCTIONS:
            raise self.error("The only functions in a condition are date, datetime and duration.", name)
        if function == "duration" and isinstance(argument, Tree) and argument.data == "map":
            amounts = [entry.children for entry in argument.children]
            numbers = [
                (read_name(str(unit)), getattr(self.read(item, depth), "value", None))
                for unit, item in amounts
            ]
            return self.constant(name, lambda _: duration_of(numbers))
        if not isinstance(argument, Token) or argument.type != "STRING":
            raise self.error(f"{name} takes text in quotes.", name)
        return self.constant(argument, lambda spelling: _FUNCTIONS[function](read_text(spelling)))


def operands_of(operator: str, expression: Expression) -> tuple[Expression, ...]:
    """The parts that `operator` joins, or the expression itself."""
    if isinstance(expression, Operation) and expression.operator == operator:
        return expression.operands
    return (expression,)


def _joined(operator: Any, operands: list[Expression], position: int) -> Operation:
    return Operation(operator, tuple(p for whole in operands for p in operands_of(operator, whole)), position)


def _negated_if(word: Token | None, test: Operation) -> Operation:
    return test if word is None else Operation("not", (test,), position_of(word))


def _has_chain(item: Tree | Token) -> bool:
    return isinstance(item, Tree) and any(len(tree.children) > 3 for tree in item.find_data("comparison"))
