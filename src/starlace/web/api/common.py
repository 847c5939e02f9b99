"""What the routes share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from starlace.tables import Kind, table_bytes
from starlace.web.positions import MAX_POINTS, Layout, Layouts
from starlace.web.searches import Searches
from starlace.web.values import Cell, cell
from starlace.workspace import Workspace

Format = Literal["csv", "xlsx", "parquet", "jsonl"]


@dataclass(frozen=True)
class Served:
    workspace: Workspace
    name: str
    layouts: Layouts
    searches: Searches


async def _served(request: Request) -> Served:
    return request.app.state.served


Here = Annotated[Served, Depends(_served)]


class Download(Response):
    media_type = "application/octet-stream"

    @classmethod
    def of(cls, frame: pl.DataFrame, format: Format) -> "Download":
        return cls(table_bytes(frame, format), headers={"Content-Disposition": "attachment"})


class Selection(BaseModel):
    """Points of the map of one generation."""

    generation: int
    points: list[Annotated[int, Field(ge=0, lt=MAX_POINTS)]]

    def checked(self, layout: Layout) -> list[int]:
        if self.generation != layout.generation or max(self.points, default=0) >= len(layout.rows):
            raise HTTPException(409, "This selection is of another map. Select the points again.")
        return sorted(set(self.points))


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
    """The first column of text, which is often a name or a title."""
    texts = (name for name, kind in workspace.columns.items() if kind in (Kind.TEXT, Kind.ID))
    return next((name for name in texts if name != workspace.names.id), None)
