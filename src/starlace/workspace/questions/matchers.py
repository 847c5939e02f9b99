"""Patterns over a workspace. Each is matched on a graph of just the columns and edges asked for."""

import re
import threading
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from starlace.cypher import Matcher
from starlace.cypher import syntax as s
from starlace.cypher.parsing import parse
from starlace.cypher.shapes import Schema
from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.graphs.names import TYPES
from starlace.matching import Count, PatternError
from starlace.tables import Kind
from starlace.tables.columns import listing, no_such_column, quoted, usual_column
from starlace.tables.values.categories import truth_of
from starlace.workspace.questions.entity_nodes import EntityNodes
from starlace.workspace.questions.found import Found
from starlace.workspace.questions.links import link_scores
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.recipe import SOURCE, TARGET, free_name

Asked = str | Graph | s.Statement
Method = Literal["auto", "ssmgnn"]

SIMILAR = "SIMILAR"
_SIMILAR_COLUMNS = ("distance", "rank")


class _Needs(NamedTuple):
    node_columns: frozenset[str]
    edge_columns: frozenset[str]
    labels: bool
    types: bool
    similar: bool
    entities: tuple[str, ...]  # the kinds that are nodes


@dataclass
class _Columns(Schema):
    """A workspace has the same columns in every row, so any other name is a mistake."""

    generation: Generation
    of_nodes: list[str]
    of_edges: list[str]
    entity_ids: dict[str, pl.DataType]

    def check_absent(self, of_node: bool, key: str, text: str, position: int) -> None:
        columns = self.of_nodes if of_node else self.of_edges
        if key not in columns and key not in self.entity_ids:
            raise PatternError(no_such_column(key, columns), text, position)

    def spelt(self, of_node: bool, key: str, value: Any) -> Any:
        """`a.id = '7'`, `a.label = 1` and `a.channel = 'Web'` should find 7, "1" and the category web."""
        generation, recipe = self.generation, self.generation.recipe
        is_id = key in self.entity_ids
        name = key if key in recipe.columns or is_id or not of_node else recipe.names.id
        dtype = (generation.row_columns | self.entity_ids if of_node else generation.link_columns).get(name)
        is_text = dtype == pl.String or (
            of_node and name in (recipe.names.label, recipe.names.predicted_label)
        )
        if is_text and type(value) is int:
            return str(value)
        if dtype == pl.Boolean and isinstance(value, str) and (truth := truth_of(value)) is not None:
            return truth
        if not of_node or not isinstance(value, str):
            return value
        is_code = is_id or recipe.kinds.get(name) in (Kind.ID, Kind.CATEGORY)
        if is_code and dtype == pl.Int64 and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
            return int(value)
        return generation.spelt(name, value)


class Matchers:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._generation = snapshot, snapshot.generation
        names = snapshot.recipe.names
        self._changing = {names.label, names.predicted_label, names.confidence}
        self._lock = threading.Lock()
        self._last: tuple[tuple[_Needs, Method, int], Matcher] | None = None

    def query(self, text: Asked, **options: Any) -> pl.DataFrame:
        matcher, pattern, _, entities = self._prepared(text, options)
        return entities.shown(matcher.query(pattern, **options))

    def count(self, asked: Asked, **options: Any) -> Count:
        matcher, pattern, *_ = self._prepared(asked, options)
        return matcher.count(pattern, **options)

    def find(self, asked: Asked, **options: Any) -> Found:
        matcher, pattern, needs, entities = self._prepared(asked, options)
        columns = [*self._generation.link_columns, *_SIMILAR_COLUMNS, *needs.edge_columns]
        edges = cache(lambda: self._edges(needs, columns, entities))
        ids = cache(entities.ids)

        def spelt_out(numbers: np.ndarray) -> pl.DataFrame:
            chosen = edges()[numbers]
            return chosen.with_columns(ids()[chosen[end]].alias(end) for end in (SOURCE, TARGET))

        follows_labels = entities.names_classes or bool(needs.node_columns & self._changing)
        return Found(matcher.find(pattern, **options), spelt_out, entities, follows_labels)

    def _prepared(self, asked: Asked, options: dict[str, Any]) -> tuple[Matcher, Any, _Needs, EntityNodes]:
        """Takes `method` out of the options, and settles `unique` in them."""
        method = options.pop("method", "auto")
        pattern = parse(asked) if isinstance(asked, str) else asked
        if not isinstance(pattern, Graph | s.Statement):
            raise InputError(f"A pattern is Cypher text or a Graph; got {type(asked).__name__}.")
        entities = EntityNodes(self._generation, pattern)
        if isinstance(pattern, Graph):
            typed = pattern.types is not None
            similar = pattern.types is not None and SIMILAR in pattern.types.names and self._similar_is_ours
            needs = _Needs(
                frozenset(), frozenset(), pattern.labels is not None, typed, similar, entities.kinds
            )
        else:
            pattern = entities.rewritten(pattern)
            needs = self._needs(pattern, entities)
        if options.get("unique") is None:
            options["unique"] = isinstance(pattern, Graph) or pattern.is_shape
        if (last := self._last) and ((held := last[0][0]).similar, held.entities) == (
            needs.similar,
            needs.entities,
        ):
            # Columns that earlier questions read stay, so that taking turns does not build the graph again.
            needs = needs._replace(
                node_columns=needs.node_columns | (held.node_columns - self._changing),
                edge_columns=needs.edge_columns | held.edge_columns,
                types=needs.types or held.types,
            )
        follows_labels = needs.labels or needs.node_columns & self._changing
        key = needs, method, self._snapshot.answers.current().revision if follows_labels else -1
        with self._lock:
            if self._last is None or self._last[0] != key:
                self._last = None  # frees the old graph before the new one is made
                optional = [SIMILAR] * needs.similar + list(
                    entities.columns if self._generation.recipe.links else ()
                )
                # Labels and further edges change the order of the edges, so only the plain order is kept.
                kept = None if needs.labels or needs.similar or needs.entities else self._generation.cached
                of_nodes, of_edges = self._columns(needs.similar)
                schema = _Columns(self._generation, of_nodes, of_edges + self._link_results, entities.keys)
                graph = self._graph(needs, entities)
                self._last = key, Matcher(graph, method, optional_types=optional, cache=kept, schema=schema)
            return self._last[1], pattern, needs, entities

    def _needs(self, statement: s.Statement, entities: EntityNodes) -> _Needs:
        """A key is taken for a node's and an edge's, unless it is plainly read from a node."""
        keys: set[str] = set()
        node_keys: set[str] = set()
        node_names = s.node_variables(statement)
        labels = types = similar = everything = False
        for piece in statement.pieces:
            match piece:
                case s.Node() | s.Edge() if piece.properties:
                    (node_keys if isinstance(piece, s.Node) else keys).update(piece.properties.keys)
                case s.Property(s.Variable(name), key) if name in node_names:
                    node_keys.add(key)
                case s.Property(_, key) | s.Operation("index", [_, s.Constant(str() as key)]):
                    keys.add(key)
                case s.Call("keys" | "properties") | s.Operation("index", [_, s.Parameter()]):
                    everything = True
                case s.HasLabels() | s.Call("labels" | "type"):
                    labels = types = True
            if isinstance(piece, s.Node):
                labels |= bool(piece.labels)
            elif isinstance(piece, s.Edge):
                types, similar = types or bool(piece.types), similar or SIMILAR in piece.types
                self._check_edge(piece, statement.text)
        similar = similar and self._similar_is_ours
        of_nodes, of_edges = self._columns(similar)
        node_keys |= keys
        nodes = frozenset(name for name in of_nodes if everything or name in node_keys)
        nodes |= node_keys.intersection(entities.keys)
        edges = frozenset(name for name in of_edges + self._link_results if everything or name in keys)
        return _Needs(nodes, edges, labels, types or bool(entities.kinds), similar, entities.kinds)

    def _check_edge(self, edge: s.Edge, text: str) -> None:
        recipe = self._generation.recipe
        if recipe.links is None and recipe.log is None and SIMILAR not in edge.types:
            problem = "This workspace has no links. Follow -[:SIMILAR]->, or build it with --edges."
            raise PatternError(problem, text, edge.position)
        if recipe.links is None and recipe.log:
            known = [*recipe.log.entities, SIMILAR]
            if unknown := [name for name in edge.types if name not in known]:
                problem = f"No edge has the type {quoted(unknown[0])}. The types are: {listing(known)}."
                raise PatternError(problem, text, edge.position)

    def _columns(self, similar: bool) -> tuple[list[str], list[str]]:
        """The properties that nodes have, and those of edges."""
        kinds = self._generation.recipe.columns
        return (
            ["id", *(name for name, kind in kinds.items() if kind != Kind.VECTOR)],
            [*list(self._generation.link_columns)[2:], *(_SIMILAR_COLUMNS if similar else ())],
        )

    def _graph(self, needs: _Needs, entities: EntityNodes) -> Graph:
        recipe = self._generation.recipe
        stored = {
            key: recipe.names.id if key == "id" and key not in recipe.columns else key
            for key in sorted(needs.node_columns)
        }
        nodes = self._snapshot.frame(
            {*stored.values(), *([recipe.names.label] * needs.labels)} - {*entities.keys}
        )
        nodes, labels = entities.nodes(nodes, nodes[recipe.names.label] if needs.labels else None)
        edges = self._edges(needs, needs.edge_columns, entities)
        return Graph(
            entities.ids().to_numpy() if entities.kinds else self._ids,
            edges[SOURCE].to_numpy(),
            edges[TARGET].to_numpy(),
            directed=recipe.directed,
            labels=labels,
            types=edges[self._type_column] if needs.types and self._type_column in edges else None,
            node_attributes={key: nodes[name] for key, name in stored.items()},
            edge_attributes={key: edges[key] for key in sorted(needs.edge_columns)},
        )

    def _edges(self, needs: _Needs, columns: Collection[str], entities: EntityNodes) -> pl.DataFrame:
        """The links, and after them the edges to entities and to similar rows if they are needed."""
        wanted = {SOURCE, TARGET, *columns, *([self._type_column] * needs.types)}
        links = self._generation.links([name for name in self._generation.link_columns if name in wanted])
        if links is not None and (results := [name for name in self._link_results if name in wanted]):
            links = links.hstack(self._snapshot.kept(link_scores).columns(results))
        parts = [pl.DataFrame(schema={SOURCE: pl.Int32, TARGET: pl.Int32}) if links is None else links]
        parts += entities.edges(self._type_column)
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
    def _link_results(self) -> list[str]:
        """The links' scores and history features, which are worked out only for a pattern that names them."""
        return self._snapshot.kept(link_scores).names if self._generation.recipe.links else []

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
