"""What the workspace holds, and whether it has changed."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.tables import Kind
from starlace.web.api.common import Here, caption_column
from starlace.web.colors import commonest

router = APIRouter(tags=["workspace"])


class Version(BaseModel):
    generation: int = Field(description="Grows with each build or append.")
    revision: int = Field(description="Grows with each answer or undo.")


class Column(BaseModel):
    name: str
    kind: Kind


class Class(BaseModel):
    name: str
    count: int


class Summary(Version):
    name: str
    rows: int
    links: int
    directed: bool
    flagged: int
    columns: list[Column]
    names: dict[str, str] = Field(description="What the id and the result columns are called.")
    caption: str | None = Field(description="The column that is shown beside ids.")
    classes: list[Class] = Field(description="In order of first use.")


@router.get("/version")
def version(here: Here) -> Version:
    generation, revision = here.workspace.version
    return Version(generation=generation, revision=revision)


@router.get("/workspace")
def summary(here: Here) -> Summary:
    workspace, names = here.workspace, here.workspace.names
    generation, revision = workspace.version
    flags, labels = workspace.frame([names.anomaly_flag, names.label])
    counts = dict(commonest(labels).rows())
    return Summary(
        generation=generation,
        revision=revision,
        name=here.name,
        rows=len(flags),
        links=workspace.link_count,
        directed=workspace.directed,
        flagged=int(flags.sum()),
        columns=[Column(name=name, kind=kind) for name, kind in workspace.columns.items()],
        names=names._asdict(),
        caption=caption_column(workspace),
        classes=[Class(name=name, count=counts.get(name, 0)) for name in workspace.classes],
    )
