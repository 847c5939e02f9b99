"""Pattern searches, which run in the background and are asked after."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from starlace.matching.pattern import PatternError
from starlace.web.api.common import Download, Format, Here, Served
from starlace.web.drawing import Drawing
from starlace.web.examples import Example, examples
from starlace.web.searches import MAX_SECONDS, Search, State
from starlace.web.values import Cell, lines

router = APIRouter(tags=["patterns"])

_PATIENCE = 0.3  # seconds that a request waits for a search to end


class Ask(BaseModel):
    pattern: str
    induced: bool = False
    seconds: float = Field(10, gt=0, le=MAX_SECONDS)


class Mistake(BaseModel):
    message: str
    position: int | None = Field(description="In the pattern, in code points.")


class Status(BaseModel):
    id: int
    state: State
    count: str = Field(description="In decimal digits. A lower bound unless the state is complete.")
    noun: str = Field(description="What is counted: an occurrence of a shape, or a row of a query.")
    kept: int = Field(description="How many matches can be read and exported.")
    compiling: bool
    notices: list[str]
    error: Mistake | None
    drawing: Drawing | None


class Matches(BaseModel):
    columns: list[str] = Field(description="Rows may have more cells than this, for the drawing.")
    rows: list[list[Cell]]


@router.get("/examples")
def example_patterns(here: Here) -> list[Example]:
    return examples(here.workspace)


@router.post("/searches")
def start(here: Here, ask: Ask) -> Status:
    """Start a search. This cancels any other."""
    return _status(here.searches.start(ask.pattern, ask.induced, ask.seconds))


@router.get("/searches/{id}")
def status(here: Here, id: int) -> Status:
    return _status(_search(here, id))


@router.post("/searches/{id}/cancel")
def cancel(here: Here, id: int) -> Status:
    search = _search(here, id)
    search.cancel.set()
    return _status(search)


@router.get("/searches/{id}/matches")
def matches(
    here: Here,
    id: int,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Matches:
    search = _search(here, id)
    rows = search.matches.slice(offset, limit)
    return Matches(
        columns=search.shown.columns, rows=lines(rows, search.drawing.id_places if search.drawing else ())
    )


@router.post("/searches/{id}/export", response_class=Download)
def export_matches(here: Here, id: int, format: Format = "csv") -> Download:
    return Download.of(_search(here, id).shown, format)


def _search(here: Served, id: int) -> Search:
    if search := here.searches.get(id):
        return search
    raise HTTPException(404, "That search is no longer kept. Run it again.")


def _status(search: Search) -> Status:
    search.finished.wait(_PATIENCE)
    state, error, mistake = search.state, search.error, None
    if isinstance(error, PatternError):
        mistake = Mistake(message=error.problem, position=error.position)
    elif error:
        mistake = Mistake(message=str(error), position=None)
    return Status(
        id=search.id,
        state=state,
        count=str(search.count),
        noun=search.noun,
        kept=search.matches.height,
        compiling=search.compiling,
        notices=search.notices,
        error=mistake,
        drawing=search.drawing,
    )
