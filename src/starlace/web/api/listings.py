"""What the routes of ranked lists share."""

from typing import Annotated, Generic, TypeVar

import polars as pl
from fastapi import HTTPException, Query
from pydantic import BaseModel, Field

from starlace.workspace import Workspace

Item = TypeVar("Item")
Top = Annotated[int, Query(ge=1, le=2000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


class Listing(BaseModel, Generic[Item]):
    total: int
    marked: int | None = Field(description="How many are flagged or, of groups, how many rows they hold.")
    items: list[Item] = Field(description="The first.")


def numbered(groups: pl.DataFrame, number: int) -> pl.DataFrame:
    """The rows of one `group`."""
    if not 0 < number <= groups.height or (found := groups.filter(group=number)).is_empty():
        raise HTTPException(404, f"There is no group {number}.")
    return found


def own_columns(workspace: Workspace) -> list[str]:
    """The table's own columns, but for the id."""
    left_out = {*workspace.names, *workspace.descriptions}
    return [name for name in workspace.columns if name not in left_out]
