"""Pattern searches, which run in the background and are asked after. A tab has one at a time."""

import time
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel, Field

from starlace.matching.pattern import PatternError
from starlace.web.api.common import Download, Format, Here, Tab
from starlace.web.examples import Example, examples
from starlace.web.results import Column, Line, Result
from starlace.web.searches import MAX_SECONDS, Search, State

router = APIRouter(tags=["patterns"])

_PATIENCE = 0.3  # seconds that a request waits for a search to end


class Pattern(BaseModel):
    pattern: str
    induced: bool = False


class Ask(Pattern):
    seconds: float = Field(10, gt=0, le=MAX_SECONDS)


class Name(BaseModel):
    name: str


class Saved(Name, Pattern):
    pass


class Saving(Saved):
    replace: bool = False


class Mistake(BaseModel):
    message: str
    position: int | None = Field(description="In the pattern, in code points.")


class Status(Pattern):
    id: int
    state: State
    seconds: float = Field(description="Since it began.")
    stale: bool = Field(description="It read labels or predictions, and those have changed since.")
    count: str = Field(description="In decimal digits. A lower bound unless the state is complete.")
    noun: str = Field(description="What is counted: an occurrence of a shape, or a row of a query.")
    kept: int = Field(description="How many matches can be read and exported.")
    columns: list[Column]
    drawn: bool = Field(description="Whether each match has a picture.")
    selectable: bool = Field(description="Whether the matches name any rows.")
    compiling: bool
    notices: list[str]
    error: Mistake | None


def _search(here: Here, tab: Tab, id: int) -> Search:
    if (search := here.searches.get(tab)) and search.id == id:
        return search
    raise HTTPException(404, "That search is no longer kept. Run it again.")


Asked = Annotated[Search, Depends(_search)]


def _result(search: Asked) -> Result:
    if search.result is None:
        raise HTTPException(409, "That search has no result.")
    return search.result


Kept = Annotated[Result, Depends(_result)]


@router.get("/examples")
def example_patterns(here: Here) -> list[Example]:
    return examples(here.workspace)


@router.get("/queries")
def saved_queries(here: Here) -> list[Saved]:
    saved = here.workspace.saved_queries().items()
    return [Saved(name=name, pattern=text, induced=induced) for name, (text, induced) in saved]


@router.post("/queries", status_code=204)
def save_query(here: Here, query: Saving) -> None:
    here.workspace.save_query(query.name, query.pattern, induced=query.induced, replace=query.replace)


@router.post("/queries/delete", status_code=204)
def delete_query(here: Here, query: Name) -> None:
    here.workspace.delete_query(query.name)


@router.post("/searches")
def start(here: Here, tab: Tab, ask: Ask) -> Status:
    """Start a search. This cancels the tab's last one."""
    return status(here.searches.start(tab, ask.pattern, ask.induced, ask.seconds))


@router.get("/searches/last")
def last(here: Here, tab: Tab) -> Status | None:
    """The tab's search, for a page that has been reloaded."""
    return status(search) if (search := here.searches.get(tab)) else None


@router.get("/searches/{id}")
def status(search: Asked) -> Status:
    search.finished.wait(_PATIENCE)
    state, error, result, mistake = search.state, search.error, search.result, None
    if isinstance(error, PatternError):
        mistake = Mistake(message=error.problem, position=error.position)
    elif error:
        mistake = Mistake(message=str(error), position=None)
    return Status(
        id=search.id,
        pattern=search.text,
        induced=search.induced,
        state=state,
        seconds=time.monotonic() - search.begun,
        stale=search.is_stale,
        count=str(search.count),
        noun=search.noun,
        kept=result.size if result else 0,
        columns=result.columns if result else [],
        drawn=bool(result and result.is_drawn),
        selectable=bool(result and result.has_rows),
        compiling=search.compiling,
        notices=search.notices,
        error=mistake,
    )


@router.post("/searches/{id}/cancel")
def cancel(search: Asked) -> Status:
    search.cancel.set()
    return status(search)


@router.get("/searches/{id}/matches")
def matches(
    result: Kept,
    sort: str | None = None,
    descending: bool = False,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[Line]:
    return result.lines(sort, descending, offset, limit)


@router.post("/searches/{id}/select", status_code=204)
def select_matches(here: Here, tab: Tab, search: Asked, result: Kept) -> None:
    """Make the rows in the kept matches the tab's selection."""
    is_all = search.state == State.COMPLETE and search.count == result.size
    part = "" if is_all else "a part of "
    here.selections.set(tab, result.row_ids(), f"in {part}a pattern's {'stale ' * search.is_stale}result")


@router.post("/searches/{id}/export", response_class=Download)
def export_matches(
    result: Kept, sort: str | None = None, descending: bool = False, format: Format = "csv"
) -> Download:
    return Download.of(result.table(sort, descending), format)
