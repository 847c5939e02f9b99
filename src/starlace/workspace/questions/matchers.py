"""Patterns over a workspace. Each is matched on a graph of just the columns and edges that it names."""

import re
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from starlace.graphs import Graph
from starlace.graphs.names import TYPES
from starlace.matching import Count, Matcher
from starlace.matching.cypher import parse
from starlace.matching.pattern import (
    Constant,
    Expression,
    Operation,
    Pattern,
    PatternError,
    Property,
    properties,
)
from starlace.tables import Kind
from starlace.tables.columns import no_such_column, usual_column
from starlace.workspace.questions.found import Found
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.recipe import SOURCE, TARGET, free_name

Method = Literal["auto", "ssmgnn"]

SIMILAR = "SIMILAR"
_SIMILAR_COLUMNS = ("distance", "rank")


class _Needs(NamedTuple):
    node_columns: frozenset[str]
    edge_columns: frozenset[str]
    labels: bool
    types: bool
    similar: bool


class Matchers:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._generation = snapshot, snapshot.generation
        self._lock = threading.Lock()
        self._last: tuple[tuple[_Needs, Method, int], Matcher] | None = None

    def count(self, pattern: str | Pattern | Graph, method: Method = "auto", **options: Any) -> Count:
        matcher, ready, _ = self._prepared(pattern, method)
        return matcher.count(ready, **options)

    def find(self, pattern: str | Pattern | Graph, method: Method = "auto", **options: Any) -> Found:
        matcher, ready, needs = self._prepared(pattern, method)
        edges = cache(lambda: self._edges(needs, [*self._generation.link_columns, *_SIMILAR_COLUMNS]))
        return Found(
            matcher.find(ready, **options), lambda numbers: self._snapshot.with_ids(edges()[numbers])
        )

    def _prepared(
        self, given: str | Pattern | Graph, method: Method
    ) -> tuple[Matcher, Pattern | Graph, _Needs]:
        names = self._generation.recipe.names
        pattern: Pattern | Graph
        if isinstance(given, Graph):
            typed = given.types is not None
            similar = given.types is not None and SIMILAR in given.types.names and self._similar_is_ours
            pattern = given
            needs = _Needs(frozenset(), frozenset(), given.labels is not None, typed, similar)
        else:
            pattern = self._with_text_constants(parse(given) if isinstance(given, str) else given)
            needs = self._needs(pattern)
        changing = {names.label, names.predicted_label, names.confidence}
        follows_labels = needs.labels or needs.node_columns & changing
        key = needs, method, self._snapshot.answers.current().revision if follows_labels else -1
        with self._lock:
            if self._last is None or self._last[0] != key:
                self._last = None  # frees the old graph before the new one is made
                optional = (SIMILAR,) if needs.similar else ()
                # Labels and similar rows change the order of the edges, so only the plain order is kept.
                kept = None if needs.labels or needs.similar else self._generation.cached
                self._last = key, Matcher(self._graph(needs), method, optional_types=optional, cache=kept)
            return self._last[1], pattern, needs

    def _needs(self, pattern: Pattern) -> _Needs:
        recipe = self._generation.recipe
        similar = any(SIMILAR in edge.types for edge in pattern.edges) and self._similar_is_ours
        for edge in pattern.edges:
            if recipe.links is None and SIMILAR not in edge.types:
                problem = "This workspace has no links. Follow -[:SIMILAR]->, or build it with --edges."
                raise PatternError(problem, pattern.text, edge.position)
        read = [found for condition in pattern.conditions for found in properties(condition)]
        read += [Property(c.variable, c.key, c.position) for c in pattern.columns if c.variable and c.key]
        nodes = {node.name for node in pattern.nodes}
        node_columns = ["id", *(name for name, kind in recipe.columns.items() if kind != Kind.VECTOR)]
        edge_columns = [*list(self._generation.link_columns)[2:], *(_SIMILAR_COLUMNS if similar else ())]
        for found in read:
            columns = node_columns if found.variable in nodes else edge_columns
            if found.key not in columns:
                raise PatternError(no_such_column(found.key, columns), pattern.text, found.position)
        return _Needs(
            node_columns=frozenset(found.key for found in read if found.variable in nodes),
            edge_columns=frozenset(found.key for found in read if found.variable not in nodes),
            labels=any(node.labels for node in pattern.nodes),
            types=any(edge.types for edge in pattern.edges),
            similar=similar,
        )

    def _with_text_constants(self, pattern: Pattern) -> Pattern:
        """`a.id = '7'`, `a.label = 1` and `a.channel = 'Web'` should find 7, "1" and the category web."""
        recipe, generation = self._generation.recipe, self._generation
        types: dict[str, Any] = {
            "id": generation.row_columns[recipe.names.id],
            **generation.row_columns,
            **dict.fromkeys([recipe.names.label, recipe.names.predicted_label], pl.String),
        }
        columns = {node.name: types for node in pattern.nodes}
        columns |= {edge.name: generation.link_columns for edge in pattern.edges}

        nodes = {node.name for node in pattern.nodes}

        def stored(part: Property, value: Any) -> Any:
            if columns[part.variable].get(part.key) == pl.String and type(value) is int:
                return str(value)
            if part.variable not in nodes or not isinstance(value, str):
                return value
            name = part.key if part.key in recipe.columns else recipe.names.id
            if (
                name == recipe.names.id
                and types[name] != pl.String
                and re.fullmatch(r"0|-?[1-9][0-9]*", value)
            ):
                return int(value)
            return generation.spellings(name).get(value, value)

        return replace(pattern, conditions=tuple(_spelt(part, stored) for part in pattern.conditions))

    def _graph(self, needs: _Needs) -> Graph:
        recipe = self._generation.recipe
        stored = {key: key if key in recipe.columns else recipe.names.id for key in needs.node_columns}
        nodes = self._snapshot.frame({*stored.values(), *([recipe.names.label] * needs.labels)})
        edges = self._edges(needs, needs.edge_columns)
        return Graph(
            self._ids,
            edges[SOURCE].to_numpy(),
            edges[TARGET].to_numpy(),
            directed=recipe.directed,
            labels=nodes[recipe.names.label] if needs.labels else None,
            types=edges[self._type_column] if needs.types and self._type_column in edges else None,
            node_attributes={key: nodes[name] for key, name in stored.items()},
            edge_attributes={key: edges[key] for key in needs.edge_columns},
        )

    def _edges(self, needs: _Needs, columns: Collection[str]) -> pl.DataFrame:
        """The links, and after them the edges to similar rows if they are needed."""
        wanted = {SOURCE, TARGET, *columns, *([self._type_column] * needs.types)}
        links = self._generation.links([name for name in self._generation.link_columns if name in wanted])
        parts = [pl.DataFrame(schema={SOURCE: pl.Int32, TARGET: pl.Int32}) if links is None else links]
        if needs.similar:
            nearest = self._snapshot.nearest()
            size, width = nearest["rows"].shape
            similar = {
                SOURCE: np.arange(size, dtype=np.int32).repeat(width),
                TARGET: nearest["rows"].ravel(),
                self._type_column: pl.repeat(SIMILAR, size * width, eager=True),
                "distance": nearest["distances"].ravel(),
                "rank": np.tile(np.arange(1, width + 1, dtype=np.int8), size),
            }
            parts.append(pl.DataFrame({name: similar[name] for name in similar if name in wanted}))
        return pl.concat(parts, how="diagonal_relaxed", rechunk=True)

    @cached_property
    def _ids(self) -> np.ndarray:
        return self._generation.ids.to_numpy()

    @cached_property
    def _type_column(self) -> str:
        columns = self._generation.link_columns
        return usual_column(TYPES, columns) or free_name("type", columns)

    @cached_property
    def _similar_is_ours(self) -> bool:
        """False where the user's own links have that type."""
        if self._type_column not in self._generation.link_columns:
            return True
        links = self._generation.links([self._type_column])
        return links is None or SIMILAR not in links.to_series().cast(pl.String)


def _spelt(expression: Expression, stored: Callable[[Property, Any], Any]) -> Expression:
    """Spell the constants that are compared with a column as that column stores them."""
    if not isinstance(expression, Operation):
        return expression
    operands = [_spelt(operand, stored) for operand in expression.operands]
    column = next((operand for operand in operands if isinstance(operand, Property)), None)
    if expression.operator in ("=", "<>", "in") and column is not None:
        for place, operand in enumerate(operands):
            if isinstance(operand, Constant):
                operands[place] = replace(operand, value=stored(column, operand.value))
    return replace(expression, operands=tuple(operands))
