"""Plays scenarios of the openCypher TCK. Their graphs are built, and their tables read, by the code here."""

import math
import re
from collections import Counter
from typing import NamedTuple

from starlace import Graph, Matcher
from starlace.cypher import syntax as s
from starlace.cypher.parsing.clauses import _Reader
from starlace.cypher.parsing.literals import read_number
from starlace.cypher.values import types as t
from starlace.errors import InputError
from tests.cypher import oracle

WRITES = re.compile(r"\b(CREATE|MERGE|SET|DELETE|REMOVE)\b")


class Scenario(NamedTuple):
    name: str
    setups: list
    parameters: dict
    query: str
    outcome: str  # the line that starts with Then
    table: list


def scenarios(folder):
    for path in sorted(folder.glob("*/*.feature")):
        text = re.sub(r"(?m)^\s*#.*\n", "", path.read_text())
        background, *parts = re.split(r"\n\s*Scenario(?: Outline)?: ", text)
        for part in parts:
            body, _, examples = part.partition("Examples:")
            names, *rows = cells(examples) or [[], []]
            for row in rows:
                filled = body
                for name, value in zip(names, row, strict=True):
                    filled = filled.replace(f"<{name}>", value)
                scenario = read_scenario(f"{path.stem} {filled.splitlines()[0]}", background + filled)
                if not WRITES.search(scenario.query):
                    yield scenario


def cells(text):
    return [[cell.strip() for cell in line.split("|")] for line in re.findall(r"(?m)^\s*\|(.*)\|\s*$", text)]


def read_scenario(name, text):
    before, _, after = text.partition("When executing query:")
    parameters = {key: literal(value) for key, value in cells(before.partition("parameters are:")[2])}
    query, rest = after.split('"""', 2)[1:]
    outcome, _, table = rest.strip().partition("\n")
    setups = re.findall(r'having executed:\s*"""(.*?)"""', before, re.S)
    return Scenario(name, setups, parameters, query, outcome, cells(table))


def literal(text):
    """A cell of a table. Nodes, edges and paths become tuples that start with those words."""
    return _Cells(text).cell()


class _Cells(_Reader):
    def cell(self):
        if self.sees("("):
            node = self._node()
            return ("node", frozenset(group[0] for group in node.labels), self.entries(node))
        if self.sees("[", ":"):
            self.take()
            type, entries = self.labels()[0][0], s.Node("", (), self._entries())
            self.expect("]")
            return ("edge", type, self.entries(entries))
        if self.accept("<"):
            parts = [self.cell()]
            while not self.accept(">"):
                backward = self.accept("<")
                self.expect("-")
                parts.append(self.cell())
                self.expect("-")
                parts += [backward or not self.accept(">"), self.cell()]
            return ("path", *parts)
        if self.accept("["):
            return list(self.several(self.cell, "]"))
        if self.accept("{"):
            return dict(self.several(lambda: (self.name(), self.expect(":") or self.cell()), "}"))
        if self.accept("nan"):
            return math.nan
        if self.accept("-"):
            return self.literal(read_number, "-")
        return self._atom().value

    def entries(self, part):
        return oracle.Interpreter(oracle.Store()).value(part.properties, {}) if part.properties else {}


def built(setups):
    """Run CREATE and DELETE on plain objects. The other clauses are the brute-force interpreter's."""
    store = oracle.Store()
    interpreter = oracle.Interpreter(store)

    def entries(part, row):
        found = interpreter.value(part.properties, row) if part.properties else {}
        return {key: value for key, value in found.items() if value is not None}

    def create(path, row):
        for node in path.nodes:
            if node.name not in row:
                row[node.name] = store.add_node({group[0] for group in node.labels}, entries(node, row))
        for edge, *ends in zip(path.edges, path.nodes, path.nodes[1:], strict=False):
            ends = [row[end.name] for end in ends][:: -1 if edge.arrow == "<-" else 1]
            row[edge.name] = store.add_edge(*ends, edge.types[0], entries(edge, row))

    for text in setups:
        reader, rows = _Reader(text), [{}]
        while reader.peek().kind != "end":
            reader.clause_count = 0
            rows = interpreter.run(reader._clauses(), rows)
            if reader.accept("delete"):
                name = reader.name()
                store.edges = [edge for edge in store.edges if all(edge is not row[name] for row in rows)]
            elif not reader.accept(";") and reader.peek().kind != "end":
                reader.expect("create")
                for path in reader.several(reader.path):
                    for row in rows:
                        create(path, row)
    return store


def graph_of(store):
    def columns(things):
        keys = sorted({key for thing in things for key in thing.properties})
        return {key: [thing.properties.get(key) for thing in things] for key in keys}

    return Graph(
        len(store.nodes),
        [edge.source.number for edge in store.edges],
        [edge.target.number for edge in store.edges],
        labels=[node.labels for node in store.nodes],
        types=[edge.type for edge in store.edges],
        node_attributes={"id": [None] * len(store.nodes)} | columns(store.nodes),  # or a.id is its position
        edge_attributes=columns(store.edges),
    )


def as_cell(value, type, store):
    if value is None:
        return None
    if type.item:
        return [as_cell(item, type.item, store) for item in value]
    if type.fields:
        return {key: as_cell(value[key], own, store) for key, own in type.fields}
    if type == t.NODE:
        return ("node", frozenset(store.nodes[value].labels), store.nodes[value].properties)
    if type == t.EDGE:
        return ("edge", store.edges[value].type, store.edges[value].properties)
    if type == t.PATH:
        parts = [as_cell(value["nodes"][0], t.NODE, store)]
        for edge, here, there in zip(value["edges"], value["nodes"], value["nodes"][1:], strict=False):
            backward = store.edges[edge].source.number != here
            parts += [as_cell(edge, t.EDGE, store), backward, as_cell(there, t.NODE, store)]
        return ("path", *parts)
    return value


def canonical(value, any_order, mixed):
    """Text that is equal for equal cells. 1 and 1.0 differ, but in a column that has to hold both."""
    if isinstance(value, list | tuple | frozenset):
        items = [canonical(item, any_order, mixed) for item in value]
        in_order = isinstance(value, tuple) or (isinstance(value, list) and not any_order)
        return f"[{', '.join(items if in_order else sorted(items))}]"
    if isinstance(value, dict):
        return str(sorted((key, canonical(item, any_order, mixed)) for key, item in value.items()))
    return repr(float(value) if mixed and type(value) is int else value)


def play(scenario):
    """Give "passed", or "refused" and the reason. A wrong answer fails an assertion."""
    store = built(scenario.setups)
    try:
        found = Matcher(graph_of(store)).find(scenario.query, parameters=scenario.parameters)
        rows = list(found.rows())
    except InputError as error:
        return (
            "passed" if "should be raised" in scenario.outcome else f"refused: {str(error).splitlines()[0]}"
        )
    assert "should be raised" not in scenario.outcome, "it should have been refused"
    header, *expected = scenario.table
    assert found.complete and found.columns == header
    types = [value.type for value in found._own.columns.values()]
    any_order = "ignoring element order" in scenario.outcome

    def texts(rows):
        lines = [
            tuple(canonical(cell, any_order, own == t.MIXED) for cell, own in zip(row, types, strict=True))
            for row in rows
        ]
        return lines if "in order" in scenario.outcome else Counter(lines)

    got = texts([as_cell(*cell, store) for cell in zip(row, types, strict=True)] for row in rows)
    assert got == texts(map(literal, row) for row in expected), got
    return "passed"
