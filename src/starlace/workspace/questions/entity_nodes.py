"""A log's entities as nodes of a pattern. They follow the rows, and are there only if it asks for them.

A property has one type for all nodes, but events may be numbered while devices have names. So wherever the
text shows that a variable is an entity, its `id` is read from a property of that kind's own.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.graphs import Graph
from starlace.matching import PatternError
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.recipe import SOURCE, TARGET

_ROW = ""  # in place of a kind
_ANY_ID = s.hidden_name("id")  # as text, for a variable that may be anything


class EntityNodes:
    def __init__(self, generation: Generation, pattern: s.Statement | Graph) -> None:
        self._generation, log = generation, generation.recipe.log
        self._all = log.entities if log else {}
        self._linked = generation.recipe.links is not None
        labels, types = _named(pattern)
        everything = None in labels or (None in types and not self._linked)
        named = {kind for name, kind in self._all.items() if everything or name in types or kind in labels}
        self.columns = {name: kind for name, kind in self._all.items() if kind in named}
        self.kinds = tuple(dict.fromkeys(self.columns.values()))
        self.names_classes = bool(labels.difference(self.kinds))  # and not only kinds of entity
        self._variables = self._kinds_of_variables(pattern) if isinstance(pattern, s.Statement) else {}
        self._results = _returned_variables(pattern) if isinstance(pattern, s.Statement) else {}

    @property
    def keys(self) -> dict[str, pl.DataType]:
        """The hidden properties that hold ids, with their types."""
        own = {_id_key(kind): self._dtype(kind) for kind in self.kinds}
        return own and own | {_ANY_ID: pl.String()}

    @cached_property
    def prefixes(self) -> dict[str, str]:
        """What stands before each kind's ids in a node's name: `kind:`, with more colons if a row's does."""
        rows, found = self._generation.ids, {}
        for kind in self.kinds:
            found[kind] = f"{kind}:"
            while rows.dtype == pl.String and rows.str.starts_with(found[kind]).any():
                found[kind] += ":"
        return found

    def rewritten(self, statement: s.Statement) -> s.Statement:
        """The statement, with each `id` read from where that variable's is."""

        def key_for(variable: Any, key: str, position: int) -> str:
            kind = self._variables.get(variable)
            if kind and key != "id":
                problem = f"A {kind} is an entity, whose only property is id. Read {key} from its events."
                raise PatternError(problem, statement.text, position)
            if key != "id" or kind == _ROW or variable not in self._variables:
                return key
            return _ANY_ID if kind is None else _id_key(kind)

        def change(piece: Any) -> s.Syntax:
            match piece:
                case s.Property(s.Variable(name), key):
                    return replace(piece, key=key_for(name, key, piece.position))
                case s.Node(name, _, s.Map(keys) as entries):
                    renamed = tuple(key_for(name, key, entries.position) for key in keys)
                    return replace(piece, properties=replace(entries, keys=renamed))
            return piece

        return s.rewritten(statement, change) if self.kinds else statement

    def ids(self) -> pl.Series:
        """Every node's name: a row's id, or an entity's kind and id."""
        if not self.kinds:
            return self._generation.ids
        known, rows = self._generation.entities.ids, self._generation.ids
        return pl.concat([rows.cast(pl.String), *(self.prefixes[kind] + known[kind] for kind in self.kinds)])

    def nodes(self, rows: pl.DataFrame, labels: pl.Series | None) -> tuple[pl.DataFrame, pl.Series | None]:
        """The rows' properties and labels, with the entities' `keys` and kinds after them."""
        if not self.kinds:
            return rows, labels
        parts = [pl.DataFrame([*rows, self._generation.ids.cast(pl.String).alias(_ANY_ID)])]
        for kind in self.kinds:
            ids = self._generation.entities.ids[kind]
            parts.append(pl.DataFrame({_ANY_ID: ids, _id_key(kind): ids.cast(self._dtype(kind))}))
            labels = None if labels is None else labels.extend_constant(kind, len(ids))
        return pl.concat(parts, how="diagonal", rechunk=True), labels

    def edges(self, type_column: str) -> list[pl.DataFrame]:
        """For each entity column, an edge from each event to its entity."""
        entities, firsts, parts = self._generation.entities, {}, []
        first = self._generation.size
        for kind in self.kinds:
            firsts[kind], first = first, first + len(entities.ids[kind])
        for name, kind in self.columns.items():
            rows = np.flatnonzero(entities.codes[name] >= 0).astype(np.int32)
            ends = pl.DataFrame({SOURCE: rows, TARGET: entities.codes[name][rows] + firsts[kind]})
            parts.append(ends.with_columns(pl.lit(name).alias(type_column)))
        return parts

    @property
    def returned(self) -> dict[str, str]:
        """The columns of the result that hold entities of one kind, each with that kind."""
        kinds = ((name, self._variables.get(variable)) for name, variable in self._results.items())
        return {name: kind for name, kind in kinds if kind}

    def shown(self, result: pl.DataFrame) -> pl.DataFrame:
        """A result in which each column of rows, or of one kind of entity, has ids of their own type."""
        columns = []
        for column in result if self.kinds else ():
            kind = self._variables.get(self._results.get(column.name))
            if kind == _ROW:
                columns.append(column.cast(self._generation.ids.dtype))
            elif kind is not None:
                ids = column.cast(pl.String).str.strip_prefix(self.prefixes[kind])
                columns.append(ids.cast(self._dtype(kind)))
        return result.with_columns(columns)

    def _dtype(self, kind: str) -> pl.DataType:
        return self._generation.entity_types[kind]

    def _kinds_of_variables(self, statement: s.Statement) -> dict[Any, str | None]:
        """For each variable that may be a node: its kind, `_ROW`, or None if the text leaves that open."""
        clues: dict[str, set[str | None]] = {}
        lasts = [part[-1] for part in statement.parts if isinstance(part[-1], s.Projection)]
        returned = {id(item) for last in lasts for item in last.items}  # such a name binds no variable
        for piece in statement.pieces:
            match piece:
                case s.Node(name, labels):
                    found = [{label if label in self.kinds else _ROW for label in group} for group in labels]
                    clues.setdefault(name, set()).update(*found)
                case s.Item(name, value) if value != s.Variable(name) and id(piece) not in returned:
                    clues.setdefault(name, set()).add(None)
                case s.Unwind(_, name) | s.Loop(_, name) | s.Reduce(_, _, name):
                    clues.setdefault(name, set()).add(None)
                case s.Path(_, nodes, edges):
                    for edge, *ends in zip(edges, nodes, nodes[1:], strict=False):
                        for node, kinds in self._ends(edge, ends):
                            clues.setdefault(node.name, set()).update(kinds)
        if _has_maps(statement):  # then a variable that no pattern binds may be one, with an id of its own
            clues = {piece.name: clues[piece.name] for piece in statement.pieces if isinstance(piece, s.Node)}
        return {name: next(iter(found)) if len(found) == 1 else None for name, found in clues.items()}

    def _ends(self, edge: s.Edge, ends: list[s.Node]) -> list[tuple[s.Node, set[str]]]:
        """What an edge shows its ends to be."""
        if edge.lengths is not None:
            return []
        targets = {self.columns.get(name, _ROW) for name in edge.types}
        if targets == {_ROW} or (self._linked and not edge.types):
            return [(node, {_ROW}) for node in ends]
        if edge.arrow == "-" or not self._generation.recipe.directed:
            return []
        start, stop = ends if edge.arrow == "->" else ends[::-1]
        return [(start, {_ROW}), (stop, targets)]


def _id_key(kind: str) -> str:
    return s.hidden_name(f"id of {kind}")


def _has_maps(statement: s.Statement) -> bool:
    lists = (piece.source for piece in statement.pieces if isinstance(piece, s.Unwind | s.Loop | s.Reduce))
    items = (piece.value for piece in statement.pieces if isinstance(piece, s.Item))
    return any(isinstance(piece, s.Map | s.Parameter) for piece in s.walk((*lists, *items)))


def _named(pattern: s.Statement | Graph) -> tuple[set[str | None], set[str | None]]:
    """The labels and the edge types that a pattern names. None stands for any."""
    if isinstance(pattern, Graph):
        return {*(pattern.labels.names if pattern.labels else ())}, {
            *(pattern.types.names if pattern.types else [None])
        }
    labels: set[str | None] = set()
    types: set[str | None] = set()
    for piece in pattern.pieces:
        match piece:
            case s.Node(_, groups) | s.HasLabels(_, groups):
                labels.update(*groups)
            case s.Edge():
                types.update(piece.types or [None])
            case s.Call("labels"):
                labels.add(None)
    return labels, types


def _returned_variables(statement: s.Statement) -> dict[str, str | None]:
    """The variable that each column of the result is, if it is the same one in every part of a UNION."""
    found: dict[str, str | None] = {}
    for clauses in statement.parts:
        last = clauses[-1]
        items = list(last.items) if isinstance(last, s.Projection) else []
        if not isinstance(last, s.Projection) or last.star:
            items += [
                s.Item(node.name, s.Variable(node.name))
                for node in s.walk(clauses)
                if isinstance(node, s.Node)
            ]
        for item in items:
            name = item.value.name if isinstance(item.value, s.Variable) else None
            found[item.name] = name if found.get(item.name, name) == name else None
    return found
