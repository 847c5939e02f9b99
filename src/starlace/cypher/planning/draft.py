"""One MATCH as a join for the kernels, and the conditions that are left for Polars."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.catalog import Mask, both
from starlace.cypher.streams import WEIGHT, ones
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler, Context, Scope
from starlace.cypher.values.types import Value
from starlace.errors import InputError
from starlace.matching.joins import Comparison, Hop, Join
from starlace.matching.query import notice_of_unknown
from starlace.matching.schedule import Allowance

MAX_PARTS = 200


class Draft:
    """Rules move `terms` into the other attributes."""

    def __init__(self, context: Context, clause: s.Match, outer: Scope) -> None:
        self.context, self.catalog = context, context.catalog
        self.outer = outer  # the variables of earlier clauses
        self.fresh: Scope = {}  # those of this one
        self.nodes: dict[str, int] = {}  # places in `masks`
        self.edges: dict[str, int] = {}  # places in `hops`
        self.paths: dict[str, s.Path] = {}
        self.backward: set[int] = set()  # hops that the text gives from target to source
        self.masks: list[Mask] = []
        self.hops: list[Hop] = []
        self.comparisons: list[Comparison] = []
        self.apart: list[tuple[int, int]] = []
        self.terms: list[s.Expression] = []  # all must hold
        self._reused: set[str] = set()  # edges of earlier clauses
        for path in clause.paths:
            self._add_path(path)
            if len(self.nodes) + len(self.hops) > MAX_PARTS:
                raise context.error(f"A MATCH has at most {MAX_PARTS} nodes and edges.", path)
        self.terms += s.terms_of(clause.where)
        checker = Compiler(context, self.scope)  # mistakes are found here, so rules may trust the terms
        for term in self.terms:
            checker.truth(term)
        self.terms = [term for term in self.terms if not self._became_mask(term)]

    @property
    def scope(self) -> Scope:
        return self.outer | self.fresh

    def join(self) -> Join:
        return Join(self.masks, self.hops, self.comparisons, self.apart)

    def mask(self, kind: t.Type, name: str, condition: s.Expression) -> Mask:
        """The nodes or edges that meet a condition on `name` alone. None if it is no such condition."""
        if s.variables(condition) != {name} or s.is_random(condition):
            return None
        if any(isinstance(piece, s.Subquery) for piece in s.walk(condition)):
            return None
        count = self.catalog.graph.node_count if kind == t.NODE else self.catalog.graph.edge_count
        compiler = Compiler(self.context, {name: Value(pl.col("place"), kind)})
        test = compiler.truth(condition).fill_null(False).alias("test")
        if not count:
            return np.zeros(0, bool)
        everything = pl.DataFrame([pl.Series("place", np.arange(count, dtype=np.int32)), ones(count)])
        try:
            frame = compiler.prepared(everything, Allowance(None, None, None)).select(WEIGHT, test)
        except (InputError, pl.exceptions.PolarsError):  # perhaps only on rows that no match has
            return None
        return frame["test"].to_numpy(writable=True)

    def restrict_node(self, name: str, mask: Mask) -> None:
        place = self.nodes[name]
        self.masks[place] = both(self.masks[place], mask)

    def restrict_edge(self, name: str, mask: Mask) -> None:
        place = self.edges[name]
        self.hops[place] = replace(self.hops[place], allowed=both(self.hops[place].allowed, mask))

    def _declare(self, piece: Any, type: t.Type) -> None:
        earlier = self.scope.get(piece.name)
        if earlier is None:
            self.fresh[piece.name] = Value(pl.col(self.context.new_column()), type)
        elif earlier.type not in (type, t.NULL) or type == t.PATH:
            raise self.context.error(f"{piece.name!r} already names {earlier.type}.", piece)

    def _add_path(self, path: s.Path) -> None:
        for node in path.nodes:
            self._add_node(node)
        ends = zip(path.edges, path.nodes, path.nodes[1:], strict=False)
        edges = tuple(self._add_edge(*parts, path) for parts in ends)
        if path.name is not None:
            self._declare(path, t.PATH)
            self.paths[path.name] = replace(path, edges=edges)

    def _add_node(self, node: s.Node) -> None:
        self._declare(node, t.NODE)
        if self.nodes.setdefault(node.name, len(self.masks)) == len(self.masks):
            self.masks.append(None)
        self.restrict_node(node.name, self.catalog.with_labels(t.NODE, node.labels))
        self.terms += s.entry_terms(node)
        self._notice(True, {name for group in node.labels for name in group})

    def _add_edge(self, edge: s.Edge, left: s.Node, right: s.Node, path: s.Path) -> s.Edge:
        if edge.name in self.edges or edge.name in self._reused:
            raise self.context.error(f"Each edge needs a name of its own; {edge.name!r} is taken.", edge)
        type, at = t.list_of(t.EDGE) if edge.lengths else t.EDGE, edge.position
        source, target = (node.name for node in ((right, left) if edge.arrow == "<-" else (left, right)))
        directed = edge.arrow != "-" and self.catalog.graph.directed
        bound = edge.name in self.outer
        self._declare(edge, type)
        if bound:  # the search takes any edge under another name, and then it must be the same
            self._reused.add(edge.name)
            given, edge = s.Variable(edge.name), replace(edge, name=s.hidden_name(f"{at} again"))
            self._declare(edge, type)
            self.terms.append(s.Operation("=", (s.Variable(edge.name), given), position=at))
            if not edge.lengths:  # this says where the search starts
                calls = tuple(s.Call(end, (given,)) for end in ["startnode", "endnode"][: 2 - directed])
                self.terms.append(s.Operation("in", (s.Variable(source), s.Operation("list", calls))))
        allowed = None if bound else self.catalog.usual_edges
        if edge.types:
            allowed = self.catalog.with_labels(t.EDGE, (edge.types,))
        lengths = edge.lengths
        if lengths and lengths[1] is not None and lengths[1] < lengths[0]:
            lengths = lengths[0], lengths[0]
            self.restrict_node(source, np.zeros(self.catalog.graph.node_count, bool))
        if edge.arrow == "<-":
            self.backward.add(len(self.hops))
        self.edges[edge.name] = len(self.hops)
        places = self.nodes[source], self.nodes[target]
        self.hops.append(Hop(*places, directed, allowed, lengths, path.clause, path.shortest))
        self.terms += s.entry_terms(edge)
        self._notice(False, set(edge.types))
        return edge

    def _notice(self, of_node: bool, names: set[str]) -> None:
        self.context.notices |= dict.fromkeys(notice_of_unknown(self.catalog.graph, of_node, names))

    def _became_mask(self, term: s.Expression) -> bool:
        if isinstance(term, s.Loop) and term.kind in ("all", "none"):
            body = term.body if term.kind == "all" else s.Operation("not", (term.body,))
            if self._masked_along(term.source, term.variable, body):
                return True
        for name in s.variables(term):
            if name in self.nodes and (mask := self.mask(t.NODE, name, term)) is not None:
                self.restrict_node(name, mask)
                return True
            is_edge = name in self.fresh and self.fresh[name].type == t.EDGE
            if is_edge and (mask := self.mask(t.EDGE, name, term)) is not None:
                self.restrict_edge(name, mask)
                return True
        return False

    def _masked_along(self, source: s.Expression, name: str, body: s.Expression) -> bool:
        """For a condition on each edge or each node of a path."""
        match source:
            case s.Variable(own) if own in self.edges:
                kind, nodes, edges = t.EDGE, list[s.Node](), [own]
            case s.Call("nodes" | "relationships" as part, [s.Variable(own)]) if own in self.paths:
                kind, path = t.NODE if part == "nodes" else t.EDGE, self.paths[own]
                nodes, edges = [*path.nodes] * (kind == t.NODE), [edge.name for edge in path.edges]
            case _:
                return False
        if (mask := self.mask(kind, name, body)) is None:
            return False
        for node in nodes:
            self.restrict_node(node.name, mask)
        if kind == t.NODE:
            mask = mask[self.catalog.graph.sources] & mask[self.catalog.graph.targets]
        for edge in edges:
            self.restrict_edge(edge, mask)
        return True
