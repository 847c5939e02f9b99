"""What a drawing shows in a box: a row, or one of a log's entities."""

from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, Field


class Node(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    kind: str | None = Field(default=None, description="Of an entity. A row has none.")


def node_named(name: object, prefixes: Mapping[str, str]) -> Node:
    """From a pattern's name for it, which for an entity starts with the prefix of its kind."""
    text = str(name)
    kind = next((kind for kind, prefix in prefixes.items() if text.startswith(prefix)), None)
    return Node(id=text.removeprefix(prefixes[kind]) if kind else text, kind=kind)
