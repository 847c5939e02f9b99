"""Labelling. Every answer is on disk before its response is sent, and is recorded as its tab's."""

from collections import Counter
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from starlace.web.api.common import Download, Format, Here, Tab
from starlace.workspace import Workspace

router = APIRouter(prefix="/labels", tags=["labels"])


class Question(BaseModel):
    id: str | None = Field(description="The row to label next, or null if none is left.")
    suggested_label: str | None = Field(description="In a review, what the model makes of the row.")


class Subject(BaseModel):
    id: str
    generation: int | None = Field(None, description="The one in which the row was shown.")


class Answer(BaseModel):
    id: str | None = Field(description="Null answers for the tab's whole selection.")
    generation: int | None = Field(None, description="The one in which the rows were shown.")
    label: str = ""
    key: str | None = Field(None, description="Names the class instead, whatever it is called by now.")
    checked: bool = Field(False, description="Save nothing if the label may be a slip for a class.")
    audit: bool = Field(False, description="Whether the row was drawn at random, to test the predictions.")


class Saved(BaseModel):
    label: str
    near: list[str] = Field(default=[], description="The classes that the label may be a slip for.")
    count: int = Field(default=0, description="Of the rows that were given the label.")
    replaced: dict[str, int] = Field(default={}, description="How many of them had each other label.")
    audited: int = Field(
        default=0, description="Selected rows that were left alone, since they test the model."
    )


class Rename(BaseModel):
    old: str
    new: str
    merge: bool = False


class Changed(BaseModel):
    count: int = Field(description="Of rows.")
    id: str | None = Field(default=None, description="The row, if it is one.")


@router.get("/next")
def next_question(
    here: Here, tab: Tab, mode: Literal["teach", "find", "review", "audit"] = "teach", find: str = ""
) -> Question:
    """The row is kept from other tabs until this one asks again or releases it."""
    workspace, sought = here.workspace, find if mode == "find" else None
    ids = workspace.suggest(1, audit=mode == "audit", review=mode == "review", find=sought, who=tab)
    suggested = None
    if ids and mode == "review":
        suspects = workspace.suspect_labels(None, exact=False).filter(id=ids[0])
        suggested = next(iter(suspects["suggested_label"]), None)
    return Question(id=str(ids[0]) if ids else None, suggested_label=suggested)


@router.post("/release", status_code=204)
def release(here: Here, tab: Tab) -> None:
    here.workspace.release(tab)


@router.post("/teach")
def teach(here: Here, tab: Tab, answer: Answer) -> Saved:
    workspace = _unchanged(here.workspace, answer.generation)
    label = answer.label.strip() if answer.key is None else _class_of(workspace, answer.key)
    if answer.checked and (near := workspace.near_classes(label)):
        return Saved(label=label, near=near)
    ids, audited = [answer.id], 0
    if answer.id is None:
        selected, given = here.selected(tab), workspace.labels()
        in_audit = selected.is_in(given.filter(origin="audit")["id"].cast(selected.dtype).implode())
        ids, audited = selected.filter(~in_audit).to_list(), int(in_audit.sum())
    earlier = workspace.teach(ids, label, audit=answer.audit and answer.id is not None, who=tab)
    replaced = Counter(old for old in earlier.values() if old != label)
    return Saved(label=label, count=len(ids), replaced=replaced, audited=audited)


@router.post("/skip", status_code=204)
def skip(here: Here, tab: Tab, row: Subject) -> None:
    _unchanged(here.workspace, row.generation).skip([row.id], who=tab)


@router.post("/forget", status_code=204)
def forget(here: Here, tab: Tab, row: Subject) -> None:
    _unchanged(here.workspace, row.generation).forget([row.id], who=tab)


@router.post("/rename")
def rename(here: Here, tab: Tab, names: Rename) -> Changed:
    return Changed(count=here.workspace.rename_class(names.old, names.new, merge=names.merge, who=tab))


@router.post("/undo")
def undo(here: Here, tab: Tab) -> Changed:
    """Take back this tab's last step. No rows change if it has made none."""
    ids = [id for id in here.workspace.undo(who=tab) if id is not None]
    return Changed(count=len(ids), id=str(ids[0]) if len(ids) == 1 else None)


@router.post("/export", response_class=Download)
def export_labels(here: Here, format: Format = "csv") -> Download:
    """Each row's id, given and predicted label and confidence, the audit, and each class's probability."""
    names = here.workspace.names
    columns = [names.id, names.label, names.predicted_label, names.confidence]
    return Download.of(here.workspace.results(columns), format)


def _unchanged(workspace: Workspace, generation: int | None) -> Workspace:
    """Where ids are row numbers, a rebuild may have given the one on show to another row."""
    if generation not in (None, workspace.version[0]):
        raise HTTPException(409, "The workspace was built again or added to, so this answer was not saved.")
    return workspace


def _class_of(workspace: Workspace, key: str) -> str:
    for name, own in workspace.class_keys().items():
        if own == key:
            return name
    raise HTTPException(409, f"The class with the key {key} has just gone, so this answer was not saved.")
