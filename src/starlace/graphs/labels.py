"""Nodes with several labels. The label column holds them as one name, `A;B`, as Neo4j's files do."""

from collections.abc import Collection
from typing import Any

from starlace.graphs.column import Column, name_of

SEPARATOR = ";"


def label_names(labels: Any) -> Any:
    """Labels as `Column.of` takes them, where a node's own may have come as a list."""
    if getattr(getattr(labels, "dtype", None), "is_nested", bool)():
        labels = labels.to_list()
    if isinstance(labels, Column) or getattr(labels, "dtype", object) != object:  # noqa: E721
        return labels
    several = list | tuple | set | frozenset
    return [joined(own) if isinstance(own, several) else own for own in labels]


def labels_in(name: str) -> list[str]:
    """The labels that one name stands for.

    >>> labels_in("Message;Post")
    ['Message', 'Post']
    """
    if SEPARATOR not in name:
        return [name]
    return [label for label in dict.fromkeys(map(str.strip, name.split(SEPARATOR))) if label]


def has_several(column: Column | None) -> bool:
    return column is not None and any(SEPARATOR in name for name in column.names)


def carriers(column: Column | None, wanted: Collection[str]) -> tuple[str, ...]:
    """The names in a label column that hold any wanted label. Wanting `A;B` is wanting both."""
    sets = [set(labels_in(name)) or {name} for name in wanted]
    return tuple(
        name
        for name in (column.names if column else ())
        if name in wanted or (SEPARATOR in name and any(map(set(labels_in(name)).issuperset, sets)))
    )


def joined(labels: Any) -> str | None:
    return SEPARATOR.join(sorted({name_of(label) for label in labels if label is not None})) or None
