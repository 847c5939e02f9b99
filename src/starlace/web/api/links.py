"""A row's links."""

from typing import Literal

import polars as pl
from pydantic import BaseModel

from starlace.web.api.common import Brief, briefs
from starlace.web.values import Cell, lines
from starlace.workspace import Workspace

_LINKS = 100  # in each direction
_LINK_COLUMNS = 8


class Link(Brief):
    values: list[Cell]


class Links(BaseModel):
    direction: Literal["out", "in", "either"]
    total: int
    first: list[Link]


def links_of(workspace: Workspace, id: object) -> tuple[list[str], list[Links]]:
    """The edges' own columns, and the links in each direction. `id` has the workspace's own type."""
    links = workspace.links(id)[:, : 2 + _LINK_COLUMNS]
    leaving = links["source"] == id
    outward, inward = links.filter(leaving).drop("source"), links.filter(~leaving).drop("target")
    if not workspace.link_count:
        groups = []
    elif workspace.directed:
        groups = [_links(workspace, "out", outward), _links(workspace, "in", inward)]
    else:
        groups = [_links(workspace, "either", outward.vstack(inward.rename({"source": "target"})))]
    return links.columns[2:], groups


def _links(workspace: Workspace, direction: Literal["out", "in", "either"], links: pl.DataFrame) -> Links:
    """`links` has the other end first, and then the edges' own columns."""
    first = links.head(_LINKS)
    described = zip(briefs(workspace, first.to_series()), lines(first), strict=True)
    return Links(
        direction=direction,
        total=links.height,
        first=[Link(**brief, values=values[1:]) for brief, values in described],
    )
