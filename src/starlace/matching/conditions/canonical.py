"""One spelling for conditions, whatever the order of AND, OR, + and ×, or the way that comparisons face."""

from collections.abc import Iterator
from typing import NamedTuple

from starlace.matching.pattern import Constant, Expression, Operation, Property

UNORDERED = frozenset({"and", "or", "+", "*", "=", "<>", "list"})
_FLIPPED = {">": "<", ">=": "<="}


class Form(NamedTuple):
    """An expression with nothing but its meaning. A property has a `variable`, and its key as `detail`."""

    operator: str
    detail: str = ""
    variable: str = ""
    operands: tuple["Form", ...] = ()


def terms_of(operation: Operation) -> Iterator[Expression]:
    """The operands, with those of `(a + b) + c` side by side."""
    for operand in operation.operands:
        if isinstance(operand, Operation) and operand.operator == operation.operator:
            yield from terms_of(operand)
        else:
            yield operand


def form_of(expression: Expression, anonymous: bool = False) -> Form:
    """With `anonymous`, a condition on one variable has the same form whatever that is called."""
    if isinstance(expression, Constant):
        return Form("constant", repr(expression.value))
    if isinstance(expression, Property):
        return Form("property", expression.key, "" if anonymous else expression.variable)
    operator: str = expression.operator
    parts = terms_of(expression) if operator in ("and", "or", "+", "*") else expression.operands
    operands = [form_of(part, anonymous) for part in parts]
    if operator in _FLIPPED:
        operator, operands = _FLIPPED[operator], operands[::-1]
    elif operator == "in":
        operands = [operands[0], Form("list", operands=tuple(sorted(operands[1:])))]
    return Form(operator, operands=tuple(sorted(operands) if operator in UNORDERED else operands))
