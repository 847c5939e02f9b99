"""The table, and one row with its similar rows and links."""

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.errors import InputError
from starlace.tables import Kind
from starlace.web.api.common import Brief, Download, Format, Here, Served, Tab, briefs
from starlace.web.api.links import Links, Named, links_of, named_by
from starlace.web.finding import find, ordered
from starlace.web.values import Cell, cell, lines

router = APIRouter(tags=["rows"])

_SIMILAR = 8
_NEAREST = 100  # rows that a search by meaning gives


class Query(BaseModel):
    search: str = Field("", max_length=200, description="Words that a row must hold, in any columns.")
    by_meaning: bool = Field(False, description=f"Give the {_NEAREST} rows whose text is nearest instead.")
    sort: str | None = None
    descending: bool = False
    selected: bool = Field(False, description="Keep to the tab's selection.")


class PageQuery(Query):
    columns: list[str] | None = None
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=500)


class Page(BaseModel):
    total: int
    ids: list[str]
    columns: list[str]
    rows: list[list[Cell]]
    distances: list[float] | None = Field(description="From the phrase, in a search by meaning.")


class Similar(Brief):
    distance: float


class Row(BaseModel):
    id: str
    values: list[Cell] = Field(description="In the order of the workspace's columns.")
    similar: list[Similar]
    link_columns: list[str]
    links: list[Links]
    entities: list[Named]


@router.post("/rows")
def rows(here: Here, tab: Tab, query: PageQuery) -> Page:
    found = _found(here, tab, query)
    shown = found.slice(query.offset, query.limit)
    ids = shown["id"].cast(pl.String).to_list()
    part = here.workspace.frame(query.columns, ids)
    distances = shown["distance"].to_list() if "distance" in shown else None
    return Page(total=found.height, ids=ids, columns=part.columns, rows=lines(part), distances=distances)


@router.post("/rows/select", status_code=204)
def select_rows(here: Here, tab: Tab, query: Query) -> None:
    """Make the rows found the tab's selection."""
    here.selections.set(tab, _found(here, tab, query)["id"], f"found by “{query.search.strip()}”")


@router.post("/rows/export", response_class=Download)
def export_rows(here: Here, tab: Tab, query: Query, format: Format = "csv") -> Download:
    return Download.of(here.workspace.frame(ids=_found(here, tab, query)["id"], view="typed"), format)


@router.get("/row")
def row(here: Here, id: str) -> Row:
    workspace = here.workspace
    values = workspace.row(id)
    own = values[workspace.names.id]
    near = workspace.similar(id, _SIMILAR)
    link_columns, links = links_of(workspace, own)
    return Row(
        id=str(own),
        values=[cell(value) for value in values.values()],
        similar=[
            Similar(**brief, distance=distance)
            for brief, distance in zip(briefs(workspace, near["id"]), near["distance"], strict=True)
        ],
        link_columns=link_columns,
        links=links,
        entities=named_by(workspace, id),
    )


def _found(here: Served, tab: str, query: Query) -> pl.DataFrame:
    """The `id` of each row to show, in order, with its `distance` in a search by meaning."""
    workspace, id = here.workspace, here.workspace.names.id
    only = here.selected(tab) if query.selected else None
    if query.by_meaning and query.search.strip():
        where = None if only is None else pl.col(id).is_in(only.implode())
        found = workspace.search_text(query.search, _NEAREST, where).select("id", "distance")
    else:
        searched = [name for name, kind in workspace.columns.items() if kind != Kind.VECTOR and query.search]
        searched = [name for name in searched if name != workspace.names.anomaly_flag]  # or "no" finds all
        frame = workspace.frame([id, *searched], only)
        found = frame[id][find(frame, id, query.search)].to_frame("id")
    if not query.sort:
        return found
    keys = workspace.frame([query.sort], found["id"] if query.search else only)
    if keys.dtypes[0].is_nested():
        raise InputError(f"Column {query.sort!r} holds vectors, which have no order.")
    return found[ordered(keys.to_series(), query.descending)]
