"""A row's links and entities, as lists and as a graph that is opened a node at a time."""

from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from starlace.web.api.common import Brief, Download, Format, Here, Tab, briefs
from starlace.web.api.listings import Offset
from starlace.web.neighborhood import Member, Neighborhood, Opening, Tie, entities_of
from starlace.web.nodes import Node
from starlace.web.values import Cell, lines
from starlace.workspace import Workspace

router = APIRouter(tags=["links"])

_LINKS = 100  # that come with a row, in each direction
_LINK_COLUMNS = 8

Direction = Literal["out", "in", "either"]


class Link(Brief):
    values: list[Cell]


class Links(BaseModel):
    direction: Direction
    total: int
    first: list[Link]


class Named(Node):
    column: str


class Walk(BaseModel):
    openings: list[Opening] = Field(min_length=1, max_length=100, description="The first is the start.")


class Described(Member):
    row: Brief | None = Field(description="An entity is no row.")


class Graph(BaseModel):
    nodes: list[Described] = Field(description="Each after its parent.")
    ties: list[Tie] = Field(description="All that join an opened node with any of the nodes.")


@router.get("/links")
def more_links(
    here: Here,
    id: str,
    direction: Direction,
    offset: Offset,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
) -> list[Link]:
    workspace = here.workspace
    (own,) = workspace.frame([workspace.names.id], [id]).to_series()
    found = _by_direction(workspace, own).get(direction)
    return [] if found is None else _listed(workspace, found.slice(offset, limit))


@router.post("/graph")
def graph(here: Here, walk: Walk) -> Graph:
    found = Neighborhood(here.workspace, walk.openings)
    rows = iter(briefs(here.workspace, found.row_ids))
    nodes = [Described(**dict(one), row=None if one.kind else Brief(**next(rows))) for one in found.members]
    return Graph(nodes=nodes, ties=found.ties)


@router.post("/graph/select", status_code=204)
def select_graph(here: Here, tab: Tab, walk: Walk) -> None:
    ids = Neighborhood(here.workspace, walk.openings).row_ids
    here.selections.set(tab, pl.Series(ids, dtype=pl.String), f"in the graph around {walk.openings[0].id}")


@router.post("/graph/export", response_class=Download)
def export_graph(here: Here, walk: Walk, format: Format = "csv") -> Download:
    ids = Neighborhood(here.workspace, walk.openings).row_ids
    return Download.of(here.workspace.frame(ids=ids, view="typed"), format)


def links_of(workspace: Workspace, id: object) -> tuple[list[str], list[Links]]:
    """The edges' own columns, and the first links in each direction. `id` has the workspace's own type."""
    groups = [
        Links(direction=direction, total=links.height, first=_listed(workspace, links.head(_LINKS)))
        for direction, links in _by_direction(workspace, id).items()
    ]
    return list(workspace.link_columns)[:_LINK_COLUMNS], groups


def named_by(workspace: Workspace, id: str) -> list[Named]:
    """An event's entities."""
    return [Named(**dict(node), column=column) for column, node in entities_of(workspace, id).items()]


def _by_direction(workspace: Workspace, id: object) -> dict[Direction, pl.DataFrame]:
    """Each frame has the other end first, and then the edges' own columns."""
    if not workspace.link_count:
        return {}
    links = workspace.links(id)[:, : 2 + _LINK_COLUMNS]
    leaving = links["source"] == id
    outward, inward = links.filter(leaving).drop("source"), links.filter(~leaving).drop("target")
    if workspace.directed:
        return {"out": outward, "in": inward}
    return {"either": outward.vstack(inward.rename({"source": "target"}))}


def _listed(workspace: Workspace, links: pl.DataFrame) -> list[Link]:
    described = zip(briefs(workspace, links.to_series()), lines(links), strict=True)
    return [Link(**brief, values=values[1:]) for brief, values in described]
