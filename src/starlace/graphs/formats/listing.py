"""Where NetworkX's readers put what they read."""

from typing import Any

import networkx as nx

from starlace.graphs.column import record_columns
from starlace.graphs.ends import ends_of_pairs, id_array, joining

Record = dict[str, Any]


class Listing(nx.DiGraph):
    """Lists nodes and edges as they come. A real graph would reorder them, and merge edges with one key."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: list[Any] = []
        self.pairs: list[tuple[Any, Any]] = []
        self.node_records: list[Record] = []
        self.edge_records: list[Record] = []

    def add_node(self, id: Any, /, **record: Any) -> None:
        self.ids.append(id)
        self.node_records.append(record)

    def add_edge(self, source: Any, target: Any, /, **record: Any) -> None:
        self.pairs.append((source, target))
        self.edge_records.append(record)

    def add_edges_from(self, edges: Any) -> None:
        for source, target, *_, record in edges:
            self.add_edge(source, target, **record)

    def name_by_label(self) -> None:
        """In GML and Pajek, ids only count the nodes. Labels are their names, if they tell them apart."""
        labels = [record.get("label") for record in self.node_records]
        if None not in labels and len(set(map(str, labels))) == len(labels):
            names = {
                id: str(record.pop("label")) for id, record in zip(self.ids, self.node_records, strict=True)
            }
            self.ids = list(names.values())
            self.pairs = [(names[source], names[target]) for source, target in self.pairs]

    def parts(self, directions: set[bool]) -> dict[str, Any]:
        """If no node was listed, the nodes are those that the edges name."""
        nodes, edges = (record_columns([*map(_data, own)]) for own in (self.node_records, self.edge_records))
        joined = joining(ends_of_pairs(self.pairs), id_array(self.ids) if self.ids else None, edges)
        return {**joined, "node_attributes": nodes, "directions": directions}


def _data(record: Record) -> Record:
    """Without empty values, and without nested ones, which say how to draw."""
    return {
        name: value
        for name, value in record.items()
        if not isinstance(value, dict) and value not in ("", None)
    }
