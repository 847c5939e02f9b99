"""The groups of rows that describe one thing, and a group's records side by side."""

from typing import Literal, NamedTuple

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.web.api.common import Brief, Download, Format, Here, Tab, briefs
from starlace.web.api.listings import Listing, Offset, Top, numbered, own_columns
from starlace.web.values import Cell, cell
from starlace.workspace import Workspace
from starlace.workspace.store.recipe import free_name

router = APIRouter(prefix="/duplicates", tags=["duplicates"])

_OTHERS = 4  # records beside the first
_WIDTH = 2000

Verdict = Literal["differ", "similar", "agree"]


class Group(BaseModel):
    group: int
    size: int
    score: float = Field(description="Of its least certain pair, from 0.5 to 1.")
    ids: list[str] = Field(description="The first few.")
    cells: list[Cell] = Field(description="The first few of its first record.")


class Compared(BaseModel):
    name: str
    verdict: Verdict | None = Field(description="The worst among the group's pairs, if any compared it.")
    values: list[Cell]


class Records(BaseModel):
    group: int
    size: int
    score: float
    records: list[Brief] = Field(description=f"The group's first, and then up to {_OTHERS} others.")
    columns: list[Compared]


class _Found(NamedTuple):
    groups: pl.DataFrame  # `group`, `size`, `ids` and `score`
    pairs: pl.DataFrame


@router.get("")
def groups(here: Here, top: Top = 50, doubtful: bool = False) -> Listing[Group]:
    """Largest first or, if `doubtful`, least certain first."""
    workspace, found = here.workspace, here.kept(_find).groups
    first = (found.sort("score", maintain_order=True) if doubtful else found).head(top)
    records = workspace.frame([workspace.names.id, *own_columns(workspace)[:8]], first["ids"].list.first())
    few = first.with_columns(pl.col("ids").list.head(3).cast(pl.List(pl.String)))
    items = [
        Group(**group, cells=[cell(value, 120) for value in record[1:] if value is not None][:4])
        for group, record in zip(few.iter_rows(named=True), records.iter_rows(), strict=True)
    ]
    return Listing(total=found.height, marked=int(found["size"].sum()), items=items)


@router.get("/{number}")
def records(here: Here, number: int, offset: Offset = 0) -> Records:
    workspace, found = here.workspace, here.kept(_find)
    _, size, ids, score = numbered(found.groups, number).row(0)
    shown, pairs = [ids[0], *ids[1:][offset : offset + _OTHERS]], found.pairs.filter(group=number)
    worst_last: list[Verdict] = ["agree", "similar", "differ"]
    verdicts = {name: verdict for verdict in worst_last for name in pairs[verdict].explode().unique()}
    return Records(
        group=number,
        size=size,
        score=score,
        records=[Brief(**brief) for brief in briefs(workspace, shown)],
        columns=[
            Compared(
                name=one.name, verdict=verdicts.get(one.name), values=[cell(v, _WIDTH) for v in one.to_list()]
            )
            for one in workspace.frame(own_columns(workspace), shown, view="typed")
        ],
    )


@router.post("/{number}/select", status_code=204)
def select_group(here: Here, tab: Tab, number: int) -> None:
    ids = numbered(here.kept(_find).groups, number)["ids"][0]
    here.selections.set(tab, ids, f"in group {number:,} of the duplicates")


@router.post("/export", response_class=Download)
def export_duplicates(here: Here, format: Format = "csv") -> Download:
    workspace, rows = here.workspace, here.kept(_find).groups.explode("ids")
    records = workspace.frame([workspace.names.id, *own_columns(workspace)], rows["ids"], view="typed")
    added = [one.alias(free_name(one.name, records.columns)) for one in rows["group", "size", "score"]]
    return Download.of(pl.DataFrame([*added, *records]), format)


def _find(workspace: Workspace) -> _Found:
    pairs = workspace.duplicate_pairs()
    found = workspace.duplicates().group_by("group", "size", maintain_order=True).agg(ids="id")
    scores = pairs.group_by("group").agg(pl.min("score"))
    return _Found(found.join(scores, "group", maintain_order="left"), pairs)
