"""Reads clauses and their patterns."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from starlace.cypher import syntax as s
from starlace.cypher.parsing.constants import with_constants
from starlace.cypher.parsing.expressions import ExpressionReader
from starlace.cypher.parsing.literals import read_number
from starlace.errors import InputError

MAX_CLAUSES = 100

_SHORTEST: dict[str, Any] = {"shortestpath": "one", "allshortestpaths": "all"}
_DESCENDS = {"asc": False, "ascending": False, "desc": True, "descending": True}


@lru_cache(maxsize=64)
def parse(text: str) -> s.Statement:
    """Read a query or a shape, or raise a `PatternError` that points at the first mistake.

    >>> parse("MATCH (a)-->(b)").is_shape, parse("MATCH (a)-->(b) RETURN a").is_shape
    (True, False)
    """
    statement = _Reader(text).statement()
    vars(statement)["key"] = text  # it is the only tree of this text
    return statement


def read_value(text: str) -> Any:
    """The value that text spells in Cypher, or else the text itself.

    >>> read_value("[1, 2.5]"), read_value("'12'"), read_value("007"), read_value("Ann Lee")
    ([1, 2.5], '12', '007', 'Ann Lee')
    """
    with suppress(InputError):
        reader = _Reader(text)
        value = with_constants(s.Statement((), text, limit=reader.expression()), {}).limit
        last = reader.peek(-1)
        if isinstance(value, s.Constant) and last.position + len(last.text) == len(text.rstrip()):
            return value.value
    return text


class _Reader(ExpressionReader):
    clause_count = 0

    def statement(self) -> s.Statement:
        parts, unions = [self._clauses()], set()
        while (returns := self.sees("return")) or parts[1:]:
            parts[-1].append(self._projection("return"))
            if not self.accept("union"):
                break
            unions.add(self.accept("all"))
            if len(unions) > 1:
                raise self.error("UNION and UNION ALL cannot be mixed.")
            parts.append(self._clauses())
        limit = None
        if not returns:
            match parts[0]:
                case [s.Match(optional=False)] if not self.sees("order") and not self.sees("skip"):
                    limit = self.expression() if self.accept("limit") else None
                case clauses:
                    raise self.expected("RETURN" if clauses else "MATCH")
        self.accept(";")
        if self.peek().kind != "end":
            raise self.expected("the end" if returns or limit else "RETURN, another clause or the end")
        return s.Statement(tuple(map(tuple, parts)), self.text, unions == {False}, limit)

    def subquery(self, kind: Any) -> s.Subquery:
        at = self.take().position
        self.expect("{")
        bare = self.sees("(") or self.sees("=", ahead=1)
        clauses: list[Any] = [self._match(self.position, False)] if bare else self._clauses()
        last = self._projection("return") if kind == "collect" or self.sees("return") else s.Projection(())
        self.expect("}")
        if last != s.Projection(last.items, last.star) or any(type(c) is s.Projection for c in clauses):
            problem = "WITH, DISTINCT, ORDER BY, SKIP and LIMIT are not supported in a subquery."
            raise self.error(problem, at)
        if kind == "collect" and (last.star or len(last.items) != 1):
            raise self.error("COLLECT returns one value.", last.position)
        values = tuple(item.value for item in last.items)
        value = values[0] if kind == "collect" else s.Map(tuple(item.name for item in last.items), values)
        return s.Subquery(kind, tuple(clauses), value if values else None, position=at)

    def path(self) -> s.Path:
        at, name = self.position, None
        if self.sees_name() and self.sees("=", ahead=1):
            name = self.name()
            self.take()
        if shortest := _SHORTEST.get(self.peek().key):
            self.take()
            self.expect("(")
        nodes, edges = [self._node()], []
        while self.sees("-") or self.sees("<", "-"):
            edges.append(self._edge())
            nodes.append(self._node())
        if shortest:
            self.expect(")")
            if len(edges) != 1 or not edges[0].lengths or edges[0].lengths[0] > 1:
                raise self.error("A shortest path has one edge with a *, from 0 or 1 up: (a)-[*]->(b).", at)
        return s.Path(name, tuple(nodes), tuple(edges), shortest, position=at)

    def _clauses(self) -> list[s.Clause]:
        """Those before RETURN."""
        clauses: list[s.Clause] = []
        while True:
            at = self.position
            self.clause_count += 1
            if self.clause_count > MAX_CLAUSES + 1:
                raise self.error(f"A query has at most {MAX_CLAUSES} clauses.")
            if (optional := self.accept("optional", "match")) or self.accept("match"):
                clauses.append(self._match(at, optional))
            elif self.accept("unwind"):
                source = self.expression()
                self.expect("as")
                clauses.append(s.Unwind(source, self.name(), position=at))
            elif self.sees("with"):
                clauses.append(replace(self._projection("with"), where=self.where()))
            else:
                return clauses

    def _match(self, at: int, optional: bool) -> s.Match:
        return s.Match(self.several(self.path), self.where(), optional, position=at)

    def _projection(self, word: str) -> s.Projection:
        at = self.position
        self.expect(word)
        distinct, star = self.accept("distinct"), self.accept("*")
        items = self.several(lambda: self._item(word)) if not star or self.accept(",") else ()
        names: set[str] = set()
        for item in items:
            if item.name in names:
                raise self.error(f"Two columns are called {item.name!r}. Rename one with AS.", item.position)
            names.add(item.name)
        order = self.several(self._key) if self.accept("order", "by") else ()
        skip = self.expression() if self.accept("skip") or self.accept("offset") else None
        limit = self.expression() if self.accept("limit") else None
        return s.Projection(items, star, distinct, order, skip, limit, position=at)

    def _item(self, word: str) -> s.Item:
        at, value = self.position, self.expression()
        if self.accept("as"):
            return s.Item(self.name(), value, position=at)
        if isinstance(value, s.Variable):
            return s.Item(value.name, value, position=at)
        if word == "with":
            raise self.error("Give this value a name, with AS.", at)
        name = self.text[at : self.peek(-1).position + len(self.peek(-1).text)]
        if isinstance(value, s.Property) and isinstance(value.subject, s.Variable) and "`" in name:
            name = f"{value.subject.name}.{value.key}"
        return s.Item(name, value, position=at)

    def _key(self) -> tuple[s.Expression, bool]:
        return self.expression(), self.peek().key in _DESCENDS and _DESCENDS[self.take().key]

    def _node(self) -> s.Node:
        at = self.position
        self.expect("(")
        node = s.Node(
            self.name() if self.sees_name() else s.hidden_name(at),
            self.labels(),
            self._entries(),
            position=at,
        )
        self.expect(")")
        return node

    def _edge(self) -> s.Edge:
        at, backward = self.position, self.accept("<")
        self.expect("-")
        name, types, lengths, entries = s.hidden_name(at), (), None, None
        if self.accept("["):
            name = self.name() if self.sees_name() else name
            types, *more = self.labels() or [()]  # type: ignore[assignment]
            if more:
                raise self.error("An edge has one type. :A|B allows either.", at)
            lengths, entries = self._lengths(), self._entries()
            self.expect("]")
        self.expect("-")
        arrow: Any = "-" if self.accept(">") == backward else "<-" if backward else "->"
        return s.Edge(name, arrow, types, entries, lengths, position=at)

    def _entries(self) -> s.Map | None:
        entries = self.map() if self.sees("{") else None
        if self.sees("where"):
            raise self.error("WHERE inside a node or an edge is not supported. Put it after the pattern.")
        return entries

    def _lengths(self) -> tuple[int, int | None] | None:
        if not self.accept("*"):
            return None
        least = self._length()
        most = self._length() if self.accept("..") else least
        return 1 if least is None else least, most

    def _length(self) -> int | None:
        return int(self.literal(read_number)) if self.peek().text.isdecimal() else None
