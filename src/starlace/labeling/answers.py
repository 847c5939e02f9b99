"""What has been said about each row. Everything else is computed from this."""

import math
from typing import Any, NamedTuple

import numpy as np

from starlace.errors import InputError

OPEN, TAUGHT, AUDITED, SKIPPED = range(4)
MAX_CLASSES = 1000

Label = str | int | float


class Taught(NamedTuple):
    """The labels that a method learns from. Every code below `classes` occurs."""

    rows: np.ndarray
    codes: np.ndarray
    classes: int


class Answers:
    """Each row's state and, if it is taught or audited, the position of its label in `names`.

    `names` is always the sorted labels in use, so nothing here depends on the order of the answers.
    """

    def __init__(self, total: int) -> None:
        self.states = np.full(total, OPEN, np.int8)
        self.codes = np.full(total, -1, np.int16)
        self.names: list[Label] = []

    def set(
        self, rows: np.ndarray, state: int | np.ndarray, labels: list[Label], positions: np.ndarray
    ) -> None:
        """Give `rows[i]` the label `labels[positions[i]]`, or none for -1. An error changes nothing."""
        names = list(dict.fromkeys([*self.names, *labels]))
        number = {name: code for code, name in enumerate(names)}
        codes = self.codes.astype(np.int32)
        codes[rows] = np.array([*(number[label] for label in labels), -1])[positions]
        used = _in_order([names[code] for code in _present(codes, len(names))])
        renumbered = np.full(len(names) + 1, -1, np.int16)
        renumbered[[number[name] for name in used]] = np.arange(len(used))
        self.codes, self.names = renumbered[codes], used
        self.states[rows] = state

    def clear(self, rows: np.ndarray, state: int) -> None:
        self.set(rows, state, [], np.full(len(rows), -1))

    def classes(self) -> np.ndarray:
        return as_classes(self.names)

    def taught(self, order: np.ndarray) -> tuple[Taught, np.ndarray]:
        """The taught rows in the given order of all rows, and where in `names` each of their codes is."""
        rows = order[(self.states == TAUGHT)[order]]
        present = _present(self.codes[rows], len(self.names))
        renumbered = np.zeros(len(self.names), np.int16)
        renumbered[present] = np.arange(len(present))
        return Taught(rows, renumbered[self.codes[rows]], len(present)), present


def as_classes(names: list[Label]) -> np.ndarray:
    return np.array(names, object if not names or isinstance(names[0], str) else None)


def read_labels(labels: Any, count: int) -> tuple[list[Label], np.ndarray]:
    """The distinct labels among `count` values, and each value's position among them, or -1 if blank."""
    values = labels.to_list() if hasattr(labels, "to_list") else np.asarray(labels, object).tolist()
    if not isinstance(values, list):
        values = [values] * count
    if len(values) != count:
        raise InputError(f"There are {count:,} rows but {len(values):,} labels. Give one label a row.")
    seen: dict[Any, int] = {}
    try:
        positions = np.array([seen.setdefault(value, len(seen)) for value in values], np.int64)
    except TypeError:
        raise InputError("labels must be a flat list, with one text or number a row.") from None
    distinct = [_plain(value) for value in seen]
    given = np.array([label is not None for label in distinct], bool)
    return [label for label in distinct if label is not None], np.where(given, given.cumsum() - 1, -1)[
        positions
    ]


def _plain(value: Any) -> Label | None:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value).__name__ == "NAType":
        return None
    if isinstance(value, str):
        return value if value.strip() else None
    if isinstance(value, float):
        # A column of whole numbers with gaps arrives as floats.
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, int):
        return value
    raise InputError(f"A label must be text or a number; got {value!r}.")


def _present(codes: np.ndarray, count: int) -> np.ndarray:
    return np.flatnonzero(np.bincount(codes[codes >= 0], minlength=count))


def _in_order(names: list[Label]) -> list[Label]:
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"These labels make {len(names):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that they are classes and not ids or measurements."
        )
    kinds = {isinstance(name, str): name for name in names}
    if len(kinds) > 1:
        raise InputError(f"Labels must be all text or all numbers; got {kinds[True]!r} and {kinds[False]!r}.")
    return sorted(names)
