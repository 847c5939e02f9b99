"""What a drawing shows in a box: a row, or one of a log's entities."""

from collections.abc import Container

from pydantic import BaseModel, ConfigDict, Field


class Node(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    kind: str | None = Field(default=None, description="Of an entity. A row has none.")


def node_named(name: object, kinds: Container[str]) -> Node:
    """From a pattern's name for it, which for an entity is `kind:id`."""
    text = str(name)
    for at, letter in enumerate(text):
        if letter == ":" and text[:at] in kinds:
            return Node(id=text[at + 1 :], kind=text[:at])
    return Node(id=text)
