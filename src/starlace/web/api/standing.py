"""How the labelling stands: the audit, the search for a class, and answers that others have changed."""

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.web.api.common import Brief, Here, Tab, briefs
from starlace.workspace import Workspace

router = APIRouter(prefix="/labels", tags=["labels"])

_MISSES = 500


class Accuracy(BaseModel):
    """Of the predictions for the audited rows, with a 95% interval."""

    accuracy: float
    low: float
    high: float
    correct: int
    asked: int


class HitRate(BaseModel):
    rate: float
    hits: int
    asked: int


class Overruled(BaseModel):
    id: str
    own: str
    now: str | None


class Standing(BaseModel):
    accuracy: Accuracy | None
    hit_rate: HitRate | None
    near: list[str] = Field(description="The classes that the one sought may be a slip for.")
    overruled: list[Overruled] = Field(description="The tab's answers that were changed since its last step.")


class Miss(Brief):
    prediction: str | None


@router.get("/standing")
def standing(here: Here, tab: Tab, find: str = "") -> Standing:
    workspace = here.workspace
    accuracy, hit_rate = workspace.accuracy(), workspace.hit_rate(find) if find else None
    return Standing(
        accuracy=accuracy and Accuracy(**accuracy._asdict()),
        hit_rate=hit_rate and HitRate(**hit_rate._asdict()),
        near=workspace.near_classes(find) if find else [],
        overruled=_overruled(workspace, tab),
    )


@router.get("/misses")
def misses(here: Here) -> list[Miss]:
    """The first audited rows that the accuracy counts as wrong."""
    found = here.workspace.audit_misses().head(_MISSES)
    described = zip(briefs(here.workspace, found["id"]), found["audit_prediction"], strict=True)
    return [Miss(**brief, prediction=prediction) for brief, prediction in described]


def _overruled(workspace: Workspace, tab: str) -> list[Overruled]:
    steps, is_own = workspace.history().filter(~pl.col("undone")), pl.col("who").eq_missing(tab)
    answers = steps.filter(pl.col("action") != "skip").drop_nulls("id")
    own = answers.filter(is_own).unique("id", keep="last").drop_nulls("label")
    later = answers.filter(pl.col("step") > (steps.filter(is_own)["step"].max() or 0))
    changed = own.join(later.unique("id", keep="last"), "id").filter(
        pl.col("label").ne_missing(pl.col("label_right"))
    )
    rows = changed.sort("step_right", "id").select("id", "label", "label_right").rows()
    return [Overruled(id=str(id), own=label, now=now) for id, label, now in rows]
