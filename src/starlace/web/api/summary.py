"""What the workspace holds, and whether it has changed."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from starlace.tables import Kind
from starlace.tables.text import commonest
from starlace.web.api.common import Here, caption_column

router = APIRouter(tags=["workspace"])


class Version(BaseModel):
    generation: int = Field(description="Grows with each build or append.")
    revision: int = Field(description="Grows with each answer or undo.")


class Column(BaseModel):
    name: str
    kind: Kind
    description: str | None = Field(description="What a derived column holds, in words.")


class Class(BaseModel):
    name: str
    count: int
    key: str | None = Field(description="What to press for it. The workspace keeps it for good.")


class Summary(Version):
    name: str
    rows: int
    links: int
    directed: bool
    flagged: int
    columns: list[Column]
    names: dict[str, str] = Field(description="What the id and the result columns are called.")
    caption: str | None = Field(description="The column that is shown beside ids.")
    texts: list[str] = Field(description="The columns that can be searched by meaning.")
    entities: list[str] = Field(description="The kinds of entity that a log has.")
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
    counts, keys, said = dict(commonest(labels).rows()), workspace.class_keys(), workspace.descriptions
    return Summary(
        generation=generation,
        revision=revision,
        name=here.name,
        rows=len(flags),
        links=workspace.link_count,
        directed=workspace.directed,
        flagged=int(flags.sum()),
        columns=[
            Column(name=name, kind=kind, description=said.get(name))
            for name, kind in workspace.columns.items()
        ],
        names=names._asdict(),
        caption=caption_column(workspace),
        texts=list(workspace.text_models),
        entities=list(dict.fromkeys(workspace.entity_columns.values())),
        classes=[
            Class(name=name, count=counts.get(name, 0), key=keys.get(name)) for name in workspace.classes
        ],
    )
