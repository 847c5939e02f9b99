"""The graph around a row or an entity, as far as it has been opened."""

from collections.abc import Iterable

import polars as pl
from pydantic import BaseModel, Field

from starlace.errors import InputError
from starlace.events.entities import entity_ids
from starlace.web.nodes import Node
from starlace.web.values import Cell, cell
from starlace.workspace import Workspace

MOST_NODES = 2000
_VALUES = 4  # of a link's own columns

Values = list[tuple[str, Cell]]


class Opening(Node):
    count: int = Field(ge=0, description="How many of its neighbours to add.")


class Member(Node):
    parent: int | None = Field(description="The node whose opening added it.")
    hidden: int | None = Field(
        description="How many of its neighbours are not in the graph, if it is opened."
    )


class Tie(BaseModel):
    """All links between two nodes, or an event's tie to an entity."""

    first: int
    second: int
    forward: int = Field(description="How many run from the first to the second.")
    backward: int
    values: Values = Field(description="Those that all of them share.")


class Neighborhood:
    """An opening adds the neighbours that are not yet there: entities, then rows with the worst first."""

    def __init__(self, workspace: Workspace, openings: list[Opening]) -> None:
        self._workspace = workspace
        parents: dict[Node, int | None] = {_bare(openings[0]): None}
        around: dict[Node, pl.DataFrame] = {}
        for opening in openings:
            if (node := _bare(opening)) in parents and node not in around:
                around[node] = self._neighbors(node)
                new = _others(around[node], parents).head(opening.count)
                place = list(parents).index(node)
                parents |= {Node(id=id, kind=kind or None): place for kind, id in new.iter_rows()}
                if len(parents) > MOST_NODES:
                    raise InputError(f"A graph holds up to {MOST_NODES:,} nodes. Close some, or start anew.")
        self.members = [
            Member(
                **dict(node),
                parent=parent,
                hidden=_others(around[node], parents).height if node in around else None,
            )
            for node, parent in parents.items()
        ]
        self.row_ids = [node.id for node in parents if node.kind is None]
        self.ties = _ties(list(parents), around)

    def _neighbors(self, node: Node) -> pl.DataFrame:
        """A line a link: the other end's `kind` and `id`, whether it leads `out`, and its own `values`."""
        workspace, names = self._workspace, self._workspace.names
        if node.kind is not None:
            events = workspace.events(node.kind, node.id)
            shown = [name for name in reversed(time_and_amount(workspace)) if name]
            return self._worst_first(
                events[names.id], pl.repeat(False, events.height, eager=True), events[shown]
            )
        named = entities_of(workspace, node.id)
        entities = pl.DataFrame(
            [(other.kind, other.id, True, column) for column, other in named.items()],
            {"kind": pl.String, "id": pl.String, "out": pl.Boolean, "column": pl.String},
            orient="row",
        )
        links = workspace.links(node.id)
        leaving = links["source"].cast(pl.String) == node.id
        others = links["target"].zip_with(leaving, links["source"])
        return pl.concat(
            [entities, self._worst_first(others, leaving, links[:, 2 : 2 + _VALUES])], how="diagonal"
        )

    def _worst_first(self, ids: pl.Series, out: pl.Series, values: pl.DataFrame) -> pl.DataFrame:
        known, scores = self._workspace.frame([self._workspace.names.id, self._workspace.names.anomaly_score])
        found = pl.DataFrame({"id": ids, "out": out}).with_columns(
            [values.to_struct("values")] if values.width else []
        )
        found = found.join(pl.DataFrame({"id": known, "score": scores}), "id", maintain_order="left")
        found = found.sort("score", descending=True, maintain_order=True).drop("score")
        return found.with_columns(pl.col("id").cast(pl.String), kind=pl.lit(""))


def entities_of(workspace: Workspace, id: str) -> dict[str, Node]:
    """The entity that an event names in each column."""
    kinds = workspace.entity_columns
    cells = workspace.frame(kinds, [id], view="parsed")
    found = {column.name: entity_ids(column)[0] for column in cells}
    return {column: Node(id=own, kind=kinds[column]) for column, own in found.items() if own is not None}


def time_and_amount(workspace: Workspace) -> tuple[str | None, str | None]:
    """A log's columns for these, where it has them."""
    log = workspace.recipe.log
    return workspace.time_column, log.amount if log else None


def _bare(node: Node) -> Node:
    return Node(id=node.id, kind=node.kind)


def _keys(nodes: Iterable[Node]) -> pl.DataFrame:
    rows = [(node.kind or "", node.id) for node in nodes]
    return pl.DataFrame(rows, {"kind": pl.String, "id": pl.String}, orient="row")


def _others(neighbors: pl.DataFrame, nodes: Iterable[Node]) -> pl.DataFrame:
    """The `kind` and `id` of each neighbour that is not among the nodes."""
    distinct = neighbors["kind", "id"].unique(maintain_order=True)
    return distinct.join(_keys(nodes), ["kind", "id"], "anti", maintain_order="left")


def _ties(nodes: list[Node], around: dict[Node, pl.DataFrame]) -> list[Tie]:
    places, ties = _keys(nodes).with_row_index("place"), {}
    for node, neighbors in around.items():
        first = nodes.index(node)
        joined = neighbors.join(places, ["kind", "id"], maintain_order="left")
        for links in joined.partition_by("place"):
            second = links["place"][0]
            if (second, first) not in ties:
                forward = int(links["out"].sum())
                ties[first, second] = Tie(
                    first=first,
                    second=second,
                    forward=forward,
                    backward=links.height - forward,
                    values=_shared(links),
                )
    return list(ties.values())


def _shared(links: pl.DataFrame) -> Values:
    if kind := links["kind"][0]:  # its column tells payer from payee, where those are of one kind
        return [("role", ", ".join(links["column"]))] if (links["column"] != kind).any() else []
    columns = links["values"].struct.unnest() if "values" in links else pl.DataFrame()
    return [(one.name, cell(one[0], 200)) for one in columns if one.n_unique() == 1 and one[0] is not None]
