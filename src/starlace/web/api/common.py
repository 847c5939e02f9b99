"""What the routes share."""

import codecs
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import polars as pl
from fastapi import Depends, Header, HTTPException, Request, Response
from pydantic import BaseModel

from starlace.tables import Kind, table_bytes
from starlace.web.positions import Layouts
from starlace.web.searches import Searches
from starlace.web.selections import Selections
from starlace.web.values import Cell, cell
from starlace.workspace import Workspace

Format = Literal["csv", "xlsx", "parquet", "jsonl"]
Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Served:
    workspace: Workspace
    name: str
    layouts: Layouts
    searches: Searches
    selections: Selections
    _kept: dict[object, tuple[int, Any]] = field(default_factory=dict)
    _locks: dict[object, threading.Lock] = field(default_factory=dict)

    def kept(self, make: Callable[[Workspace], Kept]) -> Kept:
        """`make(workspace)`, made once for each build or append."""
        with self._locks.setdefault(make, threading.Lock()):
            generation = self.workspace.version[0]
            if make not in self._kept or self._kept[make][0] != generation:
                self._kept[make] = generation, make(self.workspace)
            return self._kept[make][1]

    def selected(self, tab: str) -> pl.Series:
        """The ids of the rows that a tab has selected."""
        if (selected := self.selections.get(tab)) is None:
            raise HTTPException(409, "The selection is no longer kept. Select the rows again.")
        return selected.ids


async def _served(request: Request) -> Served:
    return request.app.state.served


async def _tab(
    x_tab: Annotated[str, Header(pattern=r"^[\w-]{1,64}$", description="Tells one tab from another.")] = "0",
) -> str:
    return f"page {x_tab}"


Here = Annotated[Served, Depends(_served)]
Tab = Annotated[str, Depends(_tab)]  # the `who` of the workspace's methods


class Download(Response):
    media_type = "application/octet-stream"

    @classmethod
    def of(cls, frame: pl.DataFrame, format: Format) -> "Download":
        mark = codecs.BOM_UTF8 if format == "csv" else b""  # without it, Excel misreads all but ASCII
        return cls(mark + table_bytes(frame, format), headers={"Content-Disposition": "attachment"})


class Brief(BaseModel):
    """Enough of a row to name it in a list."""

    id: str
    caption: Cell
    label: str | None
    flagged: bool


def briefs(workspace: Workspace, ids: Iterable[Any]) -> list[dict[str, Any]]:
    """The fields of a `Brief` for each id."""
    names, caption = workspace.names, caption_column(workspace)
    frame = workspace.frame([names.id, names.label, names.anomaly_flag, caption or names.id], list(ids))
    return [
        {
            "id": str(row[names.id]),
            "caption": cell(row[caption], 120) if caption else None,
            "label": row[names.label],
            "flagged": row[names.anomaly_flag],
        }
        for row in frame.iter_rows(named=True)
    ]


def caption_column(workspace: Workspace) -> str | None:
    """The first column of text, which is often a name or a title. Failing that, a log's time."""
    log, others = workspace.recipe.log, {workspace.names.id}
    others.update(log.entities if log else ())
    texts = (name for name, kind in workspace.columns.items() if kind in (Kind.TEXT, Kind.ID))
    time = log.clock.column if log and log.clock else None
    return next((name for name in texts if name not in others), time)
