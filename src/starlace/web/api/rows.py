"""The table, and one row with its similar rows and links."""

from typing import Literal

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.errors import InputError
from starlace.tables import Kind
from starlace.web.api.common import Brief, Download, Format, Here, Selection, Served, briefs
from starlace.web.finding import find
from starlace.web.values import Cell, cell, lines

router = APIRouter(tags=["rows"])

_SIMILAR = 8
_LINKS = 100  # in each direction
_LINK_COLUMNS = 8


class Query(BaseModel):
    search: str = Field("", max_length=200, description="Words that a row must hold, in any columns.")
    sort: str | None = None
    descending: bool = False
    selection: Selection | None = None


class PageQuery(Query):
    columns: list[str] | None = None
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=500)


class Page(BaseModel):
    total: int
    ids: list[str]
    columns: list[str]
    rows: list[list[Cell]]


class Similar(Brief):
    distance: float


class Link(Brief):
    values: list[Cell]


class Links(BaseModel):
    direction: Literal["out", "in", "either"]
    total: int
    first: list[Link]


class Row(BaseModel):
    id: str
    values: list[Cell] = Field(description="In the order of the workspace's columns.")
    similar: list[Similar]
    link_columns: list[str]
    links: list[Links]


@router.post("/rows")
def rows(here: Here, query: PageQuery) -> Page:
    found = _found(here, query)
    ids = found.slice(query.offset, query.limit).cast(pl.String).to_list()
    part = here.workspace.frame(query.columns, ids)
    return Page(total=len(found), ids=ids, columns=part.columns, rows=lines(part))


@router.post("/rows/export", response_class=Download)
def export_rows(here: Here, query: Query, format: Format = "csv") -> Download:
    return Download.of(here.workspace.frame(ids=_found(here, query).to_list(), view="typed"), format)


@router.get("/row")
def row(here: Here, id: str) -> Row:
    workspace = here.workspace
    values = workspace.row(id)
    own = values[workspace.names.id]
    near = workspace.similar(id, _SIMILAR)
    links = workspace.links(id)[:, : 2 + _LINK_COLUMNS]
    leaving = links["source"] == own
    outward, inward = links.filter(leaving).drop("source"), links.filter(~leaving).drop("target")
    if not workspace.link_count:
        groups = []
    elif workspace.directed:
        groups = [_links(here, "out", outward), _links(here, "in", inward)]
    else:
        groups = [_links(here, "either", outward.vstack(inward.rename({"source": "target"})))]
    return Row(
        id=str(own),
        values=[cell(value) for value in values.values()],
        similar=[
            Similar(**brief, distance=distance)
            for brief, distance in zip(briefs(workspace, near["id"]), near["distance"], strict=True)
        ],
        link_columns=links.columns[2:],
        links=groups,
    )


def _links(here: Served, direction: Literal["out", "in", "either"], links: pl.DataFrame) -> Links:
    """`links` has the other end first, and then the edges' own columns."""
    first = links.head(_LINKS)
    described = zip(briefs(here.workspace, first.to_series()), lines(first), strict=True)
    return Links(
        direction=direction,
        total=links.height,
        first=[Link(**brief, values=values[1:]) for brief, values in described],
    )


def _found(here: Served, query: Query) -> pl.Series:
    """The ids of the rows to show, in order."""
    workspace, id = here.workspace, here.workspace.names.id
    searched = [name for name, kind in workspace.columns.items() if kind != Kind.VECTOR and query.search]
    frame = workspace.frame([id, query.sort or id, *searched])
    if query.selection:
        layout = here.layouts.current()
        frame = frame[layout.rows[query.selection.checked(layout)]]
    if query.sort and frame[query.sort].dtype.is_nested():
        raise InputError(f"Column {query.sort!r} holds vectors, which have no order.")
    return frame[id][find(frame, id, query.search, query.sort, query.descending)]
