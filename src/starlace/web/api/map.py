"""The map: its points, their positions and their colours."""

from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from starlace.errors import InputError
from starlace.web.api.common import Download, Format, Here, Tab
from starlace.web.colors import Colors, colors_of
from starlace.web.scales import as_its_kind
from starlace.web.values import Cell, lines
from starlace.workspace.store.recipe import free_name

router = APIRouter(prefix="/map", tags=["map"])

_GRID = 2**20  # positions are whole numbers below this, which are short in JSON and fine enough to zoom into
_PATIENCE = 0.2  # seconds; a stored layout is read well within this


class Points(BaseModel):
    generation: int
    rows: int = Field(description="In the workspace. With fewer ids than this, the map shows a sample.")
    ids: list[str]


class Positions(BaseModel):
    generation: int
    progress: float = Field(description="1 once the positions are final. Until then, ask again.")
    error: str | None
    xy: list[int] | None = Field(
        description="x and y of each point in turn; left out unless newer than `since`."
    )


class PointColors(Colors):
    generation: int
    labelled: list[int] = Field(description="For predictions, the points whose labels were given.")


class MapExport(BaseModel):
    selected: bool = Field(False, description="Keep to the tab's selection.")


@router.get("/points")
def points(here: Here) -> Points:
    layout = here.layouts.current()
    return Points(generation=layout.generation, rows=len(here.workspace), ids=layout.ids)


@router.get("/cells")
def cells(here: Here, id: str, column: Annotated[list[str], Query()]) -> dict[str, Cell]:
    """A few of a row's values, for the tip over its point."""
    frame = here.workspace.frame(column, [id])
    return dict(zip(frame.columns, lines(frame)[0], strict=True))


@router.get("/positions")
def positions(here: Here, since: float = -1) -> Positions:
    layout = here.layouts.current()
    layout.finished.wait(_PATIENCE)
    found, share, error = layout.progress
    xy = None
    if found is not None and share > since:
        scaled = (found - found.min(axis=0)) * (_GRID / (np.ptp(found, axis=0).max() or 1))
        xy = scaled.astype(int).ravel().tolist()
    return Positions(generation=layout.generation, progress=share, error=error, xy=xy)


@router.get("/colors")
def colors(here: Here, column: str) -> PointColors:
    layout, workspace, names = here.layouts.current(), here.workspace, here.workspace.names
    frame = layout.frame([column, names.label])
    if frame[column].dtype.is_nested():
        raise InputError(f"Column {column!r} holds vectors, which have no one colour.")
    order = workspace.classes if column in (names.label, names.predicted_label) else None
    labelled = (
        frame[names.label].is_not_null().arg_true().to_list() if column == names.predicted_label else []
    )
    values = as_its_kind(frame[column], workspace.columns[column])
    return PointColors(**dict(colors_of(values, order)), generation=layout.generation, labelled=labelled)


@router.post("/export", response_class=Download)
def export_map(here: Here, tab: Tab, shown: MapExport, format: Format = "csv") -> Download:
    """The rows on the map, or those selected, with their positions."""
    layout = here.layouts.current()
    if (found := layout.progress.positions) is None:
        raise HTTPException(409, "The map has no positions yet.")
    points = layout.points_of(here.selected(tab)) if shown.selected else list(range(len(found)))
    frame = layout.frame(view="typed")[points]
    for name, values in zip(("map_x", "map_y"), found[points].T, strict=True):
        frame = frame.hstack([pl.Series(free_name(name, frame.columns), values)])
    return Download.of(frame, format)
