"""A log's entities: their ranking, and one entity's events on a time line."""

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.web.api.common import Download, Format, Here, Tab
from starlace.web.api.listings import Listing, Offset, Top, own_columns
from starlace.web.neighborhood import time_and_amount
from starlace.web.scales import Scale, Tick, is_continuous, numbers
from starlace.web.values import Cell, cell, lines

router = APIRouter(tags=["entities"])

_MOST_MARKS = 1000  # of the flagged events, and of the others
_EVENTS = 50


class Ranked(BaseModel):
    id: str
    events: int
    flagged: int
    score: float = Field(description="Of its worst event.")


class Axis(BaseModel):
    title: str
    ticks: list[Tick]
    logarithmic: bool


class Mark(BaseModel):
    """An event. `x` and `y` run from 0 to 1 along the axes."""

    id: str
    x: float
    y: float
    time: Cell
    value: Cell
    flagged: bool


class Entity(Ranked):
    first: Cell
    last: Cell
    total: Cell = Field(description="Of the amounts, if the log has any.")
    labels: list[tuple[str, int]]
    across: Axis
    up: Axis
    marks: list[Mark] = Field(description="Fewer than the events where those are many, or have no time.")


class Events(BaseModel):
    ids: list[str]
    flagged: list[bool]
    columns: list[str]
    rows: list[list[Cell]]


@router.get("/entities")
def ranked(here: Here, kind: str, top: Top = 50) -> Listing[Ranked]:
    found = here.workspace.entities(kind)
    first = found.head(top).select(pl.col("id").cast(pl.String), "events", "flagged", score="anomaly_score")
    items = [Ranked(**entity) for entity in first.iter_rows(named=True)]
    return Listing(total=found.height, marked=int((found["flagged"] > 0).sum()), items=items)


@router.post("/entities/export", response_class=Download)
def export_entities(here: Here, kind: str, format: Format = "csv") -> Download:
    return Download.of(here.workspace.entities(kind), format)


@router.get("/entity")
def entity(here: Here, kind: str, id: str) -> Entity:
    workspace, names = here.workspace, here.workspace.names
    time, amount = time_and_amount(workspace)
    wanted = [names.id, names.label, names.anomaly_score, names.anomaly_flag, *filter(None, [time, amount])]
    found = workspace.frame(wanted, workspace.events(kind, id)[names.id], view="parsed")
    ids, flags, values = found[names.id], found[names.anomaly_flag], found[amount or names.anomaly_score]
    is_timed = time is not None and is_continuous(found[time])
    times = found[time or ""] if is_timed else pl.Series("order", range(1, found.height + 1))
    (across, xs), (up, ys) = _axis(times), _axis(values)
    placed, flagged = ~np.isnan(xs + ys), flags.to_numpy()
    marked = [*_thinned(placed & ~flagged), *_thinned(placed & flagged)]
    return Entity(
        id=id,
        events=found.height,
        flagged=int(flags.sum()),
        score=found[names.anomaly_score].to_numpy().max(),
        first=cell(times.min()) if is_timed else None,
        last=cell(times.max()) if is_timed else None,
        total=cell(values.sum()) if amount else None,
        labels=found[names.label].drop_nulls().alias("label").value_counts(sort=True).rows(),
        across=across,
        up=up,
        marks=[
            Mark(
                id=str(ids[at]),
                x=xs[at],
                y=ys[at],
                time=cell(times[at]),
                value=cell(values[at]),
                flagged=flags[at],
            )
            for at in marked
        ],
    )


@router.get("/entity/events")
def events(here: Here, kind: str, id: str, offset: Offset = 0) -> Events:
    """In time order, without their derived columns, nor one that could only name the entity."""
    workspace, names = here.workspace, here.workspace.names
    found = workspace.events(kind, id).slice(offset, _EVENTS)
    kinds = workspace.entity_columns
    implied = [name for name in kinds if kinds[name] == kind and list(kinds.values()).count(kind) == 1]
    wanted = [*time_and_amount(workspace), *own_columns(workspace), names.anomaly_score, names.label]
    shown = found[[name for name in dict.fromkeys(wanted) if name and name not in implied]]
    return Events(
        ids=found[names.id].cast(pl.String).to_list(),
        flagged=found[names.anomaly_flag].to_list(),
        columns=shown.columns,
        rows=lines(shown),
    )


@router.post("/entity/select", status_code=204)
def select_events(here: Here, tab: Tab, kind: str, id: str) -> None:
    ids = here.workspace.events(kind, id)[here.workspace.names.id]
    here.selections.set(tab, ids, f"of {kind} {id}")


def _axis(column: pl.Series) -> tuple[Axis, np.ndarray]:
    scale = Scale.of(column)
    ticks = [tick for tick in scale.ticks() if not column.dtype.is_integer() or not _is_fraction(tick)]
    return Axis(title=column.name, ticks=ticks, logarithmic=bool(scale.unit)), scale.place(numbers(column))


def _is_fraction(tick: Tick) -> bool:
    return "." in tick.text and tick.text[-1].isdigit()


def _thinned(wanted: np.ndarray) -> list[int]:
    places = np.flatnonzero(wanted)
    return places[:: len(places) // (_MOST_MARKS + 1) + 1].tolist()
