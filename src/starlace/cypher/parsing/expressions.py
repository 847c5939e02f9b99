"""Reads expressions, by the precedence of their operators."""

from abc import ABC, abstractmethod
from typing import Any

from starlace.cypher import syntax as s
from starlace.cypher.parsing.literals import read_number, read_text
from starlace.cypher.parsing.tokens import Cursor

MAX_DEPTH = 50
_COSTLY = 7  # further levels for what is planned several times over, or nesting it would take very long

_NOT, _COMPARISON, _TEST, _SIGN = 4, 5, 6, 10
_BINDING = {
    **{"or": 1, "xor": 2, "and": 3},
    **dict.fromkeys(["=", "<>", "!=", "<", "<=", ">", ">="], _COMPARISON),
    **dict.fromkeys(["in", "is", "not", "starts", "ends", "contains", "=~"], _TEST),
    **{"+": 7, "-": 7, "*": 8, "/": 8, "%": 8, "^": 9},
}
_WORDS = {"true": True, "false": False, "null": None}
_NOT_VALUES = {"match", "where", "return", "and", "or", "as", "when", "distinct", "not"}
_QUANTIFIERS = ("all", "any", "none", "single")


class ExpressionReader(Cursor, ABC):
    depth = 0
    bar_ends = False  # in a comprehension, where `x:A | x.name` is no choice of labels
    chains = 0  # of comparisons, read so far

    @abstractmethod
    def path(self) -> s.Path: ...

    @abstractmethod
    def subquery(self, kind: Any) -> s.Subquery: ...

    def expression(self, least: int = 1) -> s.Expression:
        """Read on while the operators bind at least this tightly."""
        depth = self.depth
        self._descend()
        left = self._prefixed(least)
        while (binding := _BINDING.get(self.peek().key, 0)) >= least:
            if binding > _COMPARISON or self.sees("xor"):
                self._descend()  # a + b + c is (a + b) + c
            left = self._infixed(left, binding)
        self.depth = depth
        return left

    def where(self) -> s.Expression | None:
        return self.expression() if self.accept("where") else None

    def labels(self, bars: bool = True) -> s.Labels:
        groups: list[tuple[str, ...]] = []
        while self.accept(":") or (groups and self.accept("&")):
            names = {self.name(or_number=True)}
            while bars and self.accept("|"):
                self.accept(":")
                names.add(self.name(or_number=True))
            groups.append(tuple(sorted(names)))
            if groups[1:] and max(map(len, groups)) > 1:
                raise self.error("Labels are joined by : or by |, not both. Test the others in WHERE.")
        return tuple(groups)

    def map(self, subject: s.Expression | None = None) -> s.Map:
        """With a subject, as in `a {.name, total}`, entries may be short."""

        def entry() -> tuple[str, s.Expression]:
            at = self.position
            if subject is not None and self.accept("."):
                if self.sees("*"):
                    raise self.error(".* is not supported. Use properties(), or name the properties.")
                return (key := self.name()), s.Property(subject, key, position=at)
            key = self.name()
            if subject is not None and not self.sees(":"):
                return key, s.Variable(key, position=at)
            self.expect(":")
            return key, self.expression()

        at = self.take().position
        entries = dict(self.several(entry, "}"))
        return s.Map(tuple(entries), tuple(entries.values()), position=at)

    def _descend(self, levels: int = 1) -> None:
        self.depth += levels
        if self.depth > MAX_DEPTH + 1:
            raise self.error(f"An expression has at most {MAX_DEPTH} operators inside one another.")

    def _prefixed(self, least: int) -> s.Expression:
        at = self.position
        if least <= _NOT and self.accept("not"):
            return s.Operation("not", (self.expression(_NOT),), position=at)
        if self.accept("+"):
            return self.expression(_SIGN)
        if self.accept("-"):
            if self.peek().kind == "number":
                return s.Constant(self.literal(read_number, "-"), position=at)
            return s.Operation("negate", (self.expression(_SIGN),), position=at)
        depth, value = self.depth, self._atom()
        self.depth = depth
        while self.peek().key in (".", "[", ":"):
            self._descend()
            value = self._suffixed(value)
        return value

    def _infixed(self, left: s.Expression, binding: int) -> s.Expression:
        if binding == _COMPARISON:
            return self._comparisons(left)
        _, operator, _, at = self.take()
        if operator in ("and", "or"):
            operands = [*s.terms_of(left, operator), *s.terms_of(self.expression(binding + 1), operator)]
            while self.accept(operator):
                operands += s.terms_of(self.expression(binding + 1), operator)
            return s.Operation(operator, tuple(operands), position=at)
        negated = operator == "not" or (operator == "is" and self.accept("not"))
        if operator == "is":
            self.expect("null")
            test = s.Operation("is null", (left,), position=at)
        else:
            if operator == "not":
                self.expect(operator := "in")
            elif operator in ("starts", "ends"):
                self.expect("with")
                operator += " with"
            test = s.Operation(operator, (left, self.expression(binding + 1)), position=at)
        return s.Operation("not", (test,), position=at) if negated else test

    def _comparisons(self, left: s.Expression) -> s.Expression:
        steps: list[s.Expression] = []
        before = self.chains
        while _BINDING.get(self.peek().key) == _COMPARISON:
            # An inner side is used twice, so chains inside chains would double in size at each level.
            if self.chains > before:
                raise self.error("Join these comparisons with AND.")
            _, sign, _, at = self.take()
            right = self.expression(_COMPARISON + 1)
            steps.append(s.Operation(sign.replace("!=", "<>"), (left, right), position=at))
            left = right
        self.chains += len(steps) > 1
        return s.Operation("and", tuple(steps), position=steps[0].position) if steps[1:] else steps[0]

    def _suffixed(self, value: s.Expression) -> s.Expression:
        at = self.position
        if self.sees(":"):
            return s.HasLabels(value, self.labels(not self.bar_ends), position=at)
        if self.accept("."):
            return s.Property(value, self.name(), position=value.position)
        self.expect("[")
        bounds = [s.Constant(0) if self.sees("..") else self.expression()]
        if self.accept(".."):
            bounds.append(s.Constant(2**31 - 1) if self.sees("]") else self.expression())
        self.expect("]")
        return s.Operation("slice" if bounds[1:] else "index", (value, *bounds), position=at)

    def _atom(self) -> s.Expression:
        kind, key, _, at = self.peek()
        if kind in ("number", "string"):
            return s.Constant(self.literal(read_number if kind == "number" else read_text), position=at)
        if key in _WORDS:
            return s.Constant(_WORDS[self.take().key], position=at)
        if self.accept("$"):
            return s.Parameter(self.name(or_number=True), position=at)
        if self._sees_pattern():
            self._descend(_COSTLY)
            return s.Subquery("exists", (s.Match((self.path(),), position=at),), closed=True, position=at)
        if self.accept("("):
            value = self.expression()
            self.expect(")")
            return value
        if key == "[":
            return self._list()
        if key == "{":
            return self.map()
        if key == "case" and self.peek(1).key not in (".", ",", ")"):
            return self._case()
        if key in ("exists", "count", "collect") and self.sees("{", ahead=1):
            self._descend(_COSTLY)
            return self.subquery(key)
        if not self.sees_name() or key in _NOT_VALUES:
            raise self.expected("a value")
        dots = 0
        while self.sees(".", ahead=2 * dots + 1) and self.sees_name(2 * dots + 2):
            dots += 1
        if self.sees("(", ahead=2 * dots + 1):
            return self._call("".join(self.take().text for _ in range(2 * dots + 1)).lower(), at)
        variable = s.Variable(self.name(), position=at)
        if self.sees("{"):
            absent = s.Operation("is null", (variable,), position=at)
            return s.Case(None, ((absent, s.Constant(None)),), self.map(variable), position=at)
        return variable

    def _sees_pattern(self, ahead: int = 0) -> bool:
        """Whether a node and then an edge come next, and not a value in parentheses."""
        if not self.sees("(", ahead=ahead):
            return False
        ahead += 1 + self.sees_name(ahead + 1)
        if self.peek(ahead).key not in (")", ":", "{"):
            return False
        depth = 1
        while depth and self.peek(ahead).kind != "end":
            depth += {"(": 1, ")": -1}.get(self.peek(ahead).key, 0)
            ahead += 1
        ahead += self.sees("<", ahead=ahead)
        return any(self.sees("-", *rest, ahead=ahead) for rest in ("[", "-(", "->"))

    def _call(self, name: str, at: int) -> s.Expression:
        self.expect("(")
        result: s.Expression
        if name in _QUANTIFIERS:
            variable, source = self._source()
            self.expect("where")
            result = s.Loop(name, variable, source, self.expression(), position=at)  # type: ignore[arg-type]
        elif name == "reduce":
            self._descend(_COSTLY)
            accumulator = self.name()
            self.expect("=")
            initial = self.expression()
            self.expect(",")
            variable, source = self._source()
            self.expect("|")
            result = s.Reduce(accumulator, initial, variable, source, self.expression(), position=at)
        elif name == "count" and self.accept("*"):
            result = s.Call(name, (), position=at)
        elif name in ("shortestpath", "allshortestpaths"):
            raise self.error("A shortest path is supported only in MATCH: MATCH p = shortestPath(...).", at)
        else:
            distinct = self.accept("distinct")
            if name == "count" and self.sees(")"):
                raise self.expected("a value or '*'")
            match name, self.several(self.expression, ")"):
                case "exists", [s.Subquery() as pattern]:
                    return pattern
                case "size", [s.Subquery(closed=True) as pattern]:
                    return s.Subquery("count", pattern.clauses, closed=True, position=at)
                case _, arguments:
                    return s.Call(name, arguments, distinct, position=at)
        self.expect(")")
        return result

    def _source(self) -> tuple[str, s.Expression]:
        variable = self.name()
        self.expect("in")
        return variable, self.expression()

    def _list(self) -> s.Expression:
        at = self.take().position
        named = self.sees_name() and self.sees("=", ahead=1)
        loops = self.sees_name() and self.peek().key not in _WORDS and self.sees("in", ahead=1)
        if not loops and not self._sees_pattern(2 * named):
            return s.Operation("list", self.several(self.expression, "]"), position=at)
        outer, self.bar_ends = self.bar_ends, True
        if loops:
            variable, result = self._source()
            if (condition := self.where()) is not None:
                result = s.Loop("filter", variable, result, condition, position=at)
            if self.accept("|"):
                result = s.Loop("map", variable, result, self.expression(), position=at)
        else:
            self._descend(_COSTLY)
            clause = s.Match((self.path(),), self.where(), position=at)
            self.expect("|")
            result = s.Subquery("collect", (clause,), self.expression(), position=at)
        self.bar_ends = outer
        self.expect("]")
        return result

    def _case(self) -> s.Case:
        at = self.take().position
        subject = None if self.sees("when") else self.expression()
        branches: list[tuple[s.Expression, s.Expression]] = []
        while not branches or self.sees("when"):
            self.expect("when")
            test = self.expression()
            self.expect("then")
            branches.append((test, self.expression()))
        default = self.expression() if self.accept("else") else s.Constant(None)
        self.expect("end")
        return s.Case(subject, tuple(branches), default, position=at)
