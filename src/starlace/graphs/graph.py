"""The graph that the engines share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from starlace.errors import InputError
from starlace.graphs.builders import (
    directed_parts,
    edge_parts,
    file_parts,
    matrix_parts,
    networkx_parts,
    with_labels,
)
from starlace.graphs.column import Column
from starlace.graphs.ends import id_array, positions_by_name
from starlace.graphs.labels import label_names
from starlace.storage.atomic import StrPath

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_NODES = MAX_EDGES = 2**31 - 2


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Graph:
    """Nodes and edges, with labels, types and attributes. Loops and parallel edges are kept as given.

    Arrays are shared, not copied, and must not be changed. `dataclasses.replace` makes a graph with other
    attributes. Labels, types and attributes are held as `Column`s.

    Args:
        ids: One distinct id for each node, or just the number of nodes.
        sources: Where each edge starts, as a position in `ids`. An undirected edge is given once.
        targets: Where each edge ends, likewise.
        directed: Whether edges have a direction.
        labels: Each node's label. Several labels are given as a list, and held as one name, `A;B`.
        types: Each edge's type.
        node_attributes: By name, a value for each node: an array, a list, or a pandas or Polars series.
        edge_attributes: The same for the edges.

    Examples:
        >>> Graph(["ann", "bob"], [0], [1], edge_attributes={"amount": [12.5]})
        <Graph: 2 nodes, 1 edges, directed>
    """

    ids: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    directed: bool
    labels: Column | None
    types: Column | None
    node_attributes: Mapping[str, Column]
    edge_attributes: Mapping[str, Column]

    def __init__(
        self,
        ids: Any,
        sources: Any,
        targets: Any,
        *,
        directed: bool = True,
        labels: Any = None,
        types: Any = None,
        node_attributes: Mapping[str, Any] | None = None,
        edge_attributes: Mapping[str, Any] | None = None,
    ) -> None:
        ids = _checked_ids(ids)
        sources, targets = _positions(sources, "sources", len(ids)), _positions(targets, "targets", len(ids))
        if len(sources) != len(targets):
            raise InputError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
        vars(self).update(
            ids=ids,
            sources=sources,
            targets=targets,
            directed=bool(directed),
            labels=None
            if labels is None
            else _column(label_names(labels), "labels", len(ids), "nodes").as_text(),
            types=None if types is None else _column(types, "types", len(sources), "edges").as_text(),
            node_attributes=_columns(node_attributes, len(ids), "nodes"),
            edge_attributes=_columns(edge_attributes, len(sources), "edges"),
        )

    @classmethod
    def read(
        cls,
        path: StrPath,
        nodes: Any = None,
        directed: bool | None = None,
        *,
        label: str | None = "label",
        type: str | None = "type",
        **options: Any,
    ) -> Self:
        """Read a graph file or a table of edges. The format is found from the content.

        Args:
            path: GraphML, GEXF, GML, Pajek, Matrix Market, .graph, an edge list or a table.
            nodes: For a table of edges, a table of the nodes or a list of their ids.
            directed: By default as the file says, and true if it does not say.
            label: The node attribute that holds the labels, or None for no labels.
            type: The edge attribute that holds the types, or None for no types.
            **options: `encoding`, and for a table of edges the other options of `from_edges`.

        Returns:
            The graph, with every node and edge of the file.
        """
        return cls(
            **directed_parts(file_parts(path, directed, label, type, nodes=nodes, **options), directed)
        )

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        nodes: Any = None,
        directed: bool | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        id: str | None = None,
        label: str | None = "label",
        type: str | None = "type",
        **reading: Any,
    ) -> Self:
        """Make a graph from its edges.

        Args:
            edges: A table (a file or a frame), or pairs of ids.
            nodes: A table or a list of ids. Edges that name other ids are left out, with a warning.
            directed: By default true, unless the table says otherwise, as Gephi's do.
            source: The column where edges start. This and the next four are found by their usual names.
            target: The column where edges end.
            id: The column of the nodes that holds their ids.
            label: The column of the nodes that holds their labels, or None for no labels.
            type: The column of the edges that holds their types, or None for no types.
            **reading: Options of `read_table`, for the edges.

        Returns:
            The graph.
        """
        parts = edge_parts(edges, label, type, nodes, source, target, id, **reading)
        return cls(**directed_parts(parts, directed))

    @classmethod
    def from_tables(
        cls, nodes: Mapping[str, Any], edges: Mapping[str, Any], directed: bool | None = None
    ) -> Self:
        """Make a graph from a table for each kind of node and of edge. Each kind of node has its own ids.

        Args:
            nodes: For each label, or labels as in "Message:Post", a table or a list of tables.
            edges: For each type, a table or a list of tables. The kinds that a table joins are found from
                the names of its end columns, such as `person_id` or `:START_ID(Person)`, or from its ids.
                Where those leave a doubt, give `(table, "Person", "Post")`.
            directed: By default true, unless the tables say otherwise.

        Returns:
            The graph. If two kinds share an id, all ids start with their kind, as in `Person:1`. The
            attribute `id` holds them as given.
        """
        from starlace.graphs.kinds import kind_parts  # loads Polars

        return cls(**directed_parts(kind_parts(nodes, edges), directed))

    @classmethod
    def from_networkx(cls, graph: Any, label: str | None = "label", type: str | None = "type") -> Self:
        """Convert a networkx graph, with its attributes.

        Args:
            graph: Any of networkx's four classes.
            label: The node attribute that holds the labels.
            type: The edge attribute that holds the types.
        """
        return cls(**with_labels(networkx_parts(graph), label, type))

    @classmethod
    def from_scipy(cls, matrix: Any, directed: bool | None = None, *, labels: Any = None) -> Self:
        """Convert a matrix. Each entry that is not zero becomes an edge with that `weight`.

        Args:
            matrix: A square sparse matrix or array.
            directed: Whether edges have a direction. By default, a symmetric matrix is undirected.
            labels: Each node's label.
        """
        return cls(**matrix_parts(matrix, directed), labels=labels)

    def adjacency(self) -> "csr_array":
        """How many edges run from each node to each. Symmetric if undirected, with a loop counted once."""
        from scipy import sparse

        ends = (self.sources, self.targets)
        counts = sparse.csr_array((np.ones(self.edge_count, np.int32), ends), (self.node_count,) * 2)
        return (
            counts if self.directed else counts + counts.T - sparse.diags_array(counts.diagonal(), dtype=None)
        )

    @property
    def node_count(self) -> int:
        """How many nodes there are."""
        return len(self.ids)

    @property
    def edge_count(self) -> int:
        """How many edges there are. An undirected one counts once."""
        return len(self.sources)

    def __repr__(self) -> str:
        direction = "directed" if self.directed else "undirected"
        return f"<Graph: {self.node_count:,} nodes, {self.edge_count:,} edges, {direction}>"


def _checked_ids(ids: Any) -> np.ndarray:
    count = int(ids) if isinstance(ids, int | np.integer) else len(ids)
    if not 0 <= count <= MAX_NODES:
        raise InputError(f"A graph has from 0 to {MAX_NODES:,} nodes; got {count:,}.")
    if isinstance(ids, int | np.integer):
        return np.arange(count)
    ids = id_array(ids)
    rising = ids.dtype.kind in "iu" and (ids[1:] > ids[:-1]).all()
    if not rising and len(set(ids.tolist())) < count:
        positions_by_name(ids)  # names the repeated id
    return ids


def _positions(ends: Any, name: str, node_count: int) -> np.ndarray:
    ends = np.asarray(ends)
    if ends.ndim != 1 or (ends.size and ends.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a list of node positions. To give ids, use Graph.from_edges.")
    if len(ends) > MAX_EDGES:
        raise InputError(f"A graph has at most {MAX_EDGES:,} edges; got {len(ends):,}.")
    if ends.size and (ends.min() < 0 or ends.max() >= node_count):
        edge = int(np.argmax((ends < 0) | (ends >= node_count)))
        raise InputError(f"{name}[{edge}] is {ends[edge]}, but the graph has {node_count:,} nodes.")
    return np.require(ends, np.int32, ["C", "W", "E"])


def _columns(columns: Mapping[str, Any] | None, count: int, things: str) -> dict[str, Column]:
    return {str(name): _column(values, repr(name), count, things) for name, values in (columns or {}).items()}


def _column(values: Any, name: str, count: int, things: str) -> Column:
    column = Column.of(values)
    if len(column) != count:
        raise InputError(f"There are {count:,} {things}, but {len(column):,} values of {name}.")
    return column
