"""A tab's selection, which the map marks, the table lists and the Label view can answer for."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from starlace.web.api.common import Here, Tab
from starlace.web.positions import MAX_POINTS

router = APIRouter(prefix="/selection", tags=["selection"])


class Choice(BaseModel):
    """Rows by id, or points of one generation's map. With neither, nothing is selected."""

    title: str = Field("", max_length=300, description="Where the rows come from.")
    ids: list[str] = []
    points: list[Annotated[int, Field(ge=0, lt=MAX_POINTS)]] = []
    generation: int | None = None


class Selection(BaseModel):
    title: str
    count: int
    labelled: int = Field(description="How many of the rows have a label.")
    lost: int = Field(description="How many more were selected before the last rebuild.")
    points: list[int] = Field(description="Fewer than `count` where the map shows a sample.")


@router.get("")
def selection(here: Here, tab: Tab) -> Selection | None:
    if (selected := here.selections.get(tab)) is None:
        return None
    return Selection(
        title=selected.title,
        count=len(selected.ids),
        labelled=here.workspace.frame([here.workspace.names.label], selected.ids).to_series().count(),
        lost=selected.lost,
        points=here.layouts.current().points_of(selected.ids),
    )


@router.post("", status_code=204)
def select(here: Here, tab: Tab, choice: Choice) -> None:
    ids = choice.ids
    if choice.points:
        layout = here.layouts.current()
        if choice.generation != layout.generation or max(choice.points) >= len(layout.ids):
            raise HTTPException(409, "These points are of another map. Select them again.")
        ids = [layout.ids[point] for point in choice.points]
    here.selections.set(tab, pl.Series(ids, dtype=pl.String), choice.title)
