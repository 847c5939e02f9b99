"""Labelling. Every answer is on disk before its response is sent."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from starlace.web.api.common import Download, Format, Here
from starlace.workspace import Workspace

router = APIRouter(prefix="/labels", tags=["labels"])


class Accuracy(BaseModel):
    """Of the predictions for the audited rows, with a 95% interval."""

    accuracy: float
    low: float
    high: float
    correct: int
    asked: int


class Question(BaseModel):
    id: str | None = Field(description="The row to label next, or null if none is left.")
    accuracy: Accuracy | None


class Subject(BaseModel):
    id: str
    generation: int | None = Field(default=None, description="The one in which the row was shown.")

    def checked(self, workspace: Workspace) -> list[str]:
        """Where ids are row numbers, a rebuild may have given this one to another row."""
        if self.generation not in (None, workspace.version[0]):
            raise HTTPException(409, "The workspace was rebuilt, so this answer was not saved.")
        return [self.id]


class Answer(Subject):
    label: str
    audit: bool = Field(False, description="Whether the row was drawn at random, to test the predictions.")


class Undone(BaseModel):
    ids: list[str] = Field(description="Empty if there was nothing to undo.")


@router.get("/next")
def next_question(here: Here, audit: bool = False) -> Question:
    ids, accuracy = here.workspace.suggest(1, audit=audit), here.workspace.accuracy()
    return Question(id=str(ids[0]) if ids else None, accuracy=accuracy and Accuracy(**accuracy._asdict()))


@router.post("/teach", status_code=204)
def teach(here: Here, answer: Answer) -> None:
    here.workspace.teach(answer.checked(here.workspace), [answer.label], audit=answer.audit)


@router.post("/skip", status_code=204)
def skip(here: Here, row: Subject) -> None:
    here.workspace.skip(row.checked(here.workspace))


@router.post("/forget", status_code=204)
def forget(here: Here, row: Subject) -> None:
    here.workspace.forget(row.checked(here.workspace))


@router.post("/undo")
def undo(here: Here) -> Undone:
    """Take back one answer. A batch is refused, since a stray key must not lose that much."""
    return Undone(ids=[str(id) for id in here.workspace.undo(batches=False) if id is not None])


@router.post("/export", response_class=Download)
def export_labels(here: Here, format: Format = "csv") -> Download:
    """Each row's id, given label, predicted label and confidence."""
    names = here.workspace.names
    frame = here.workspace.frame([names.id, names.label, names.predicted_label, names.confidence])
    return Download.of(frame, format)
