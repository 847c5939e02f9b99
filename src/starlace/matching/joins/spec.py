"""What a planner asks for, and what it gets. Nodes and edges go by their positions in the graph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from starlace.graphs import Column

Mask = np.ndarray | None  # which nodes or edges may be taken; None for all

EARLIER, LATER = 0, 1  # the places of two edges of a trail
MIRRORED = {"<": ">", "<=": ">=", "=": "=", "<>": "<>", ">=": "<=", ">": "<"}  # each operator, sides swapped


class Value(NamedTuple):
    """`scale * column + shift`, at a node or a hop of the join. Dates are in microseconds."""

    of_node: bool
    place: int
    column: Column
    scale: float = 1
    shift: float = 0

    @property
    def is_real(self) -> bool:
        return self.column.values.dtype.kind == "f" or float in (type(self.scale), type(self.shift))


class Comparison(NamedTuple):
    """Fails where a value is missing. Both columns are of one kind."""

    left: Value
    operator: str
    right: Value


@dataclass(frozen=True, eq=False)
class Hop:
    """One edge from node `source` of the join to node `target` or, with `lengths`, a trail of edges."""

    source: int
    target: int
    directed: bool = True
    allowed: Mask = None
    lengths: tuple[int, int | None] | None = None
    clause: int = 0  # hops of one clause never share an edge
    shortest: Literal["one", "all"] | None = None  # then `lengths` starts at 0 or 1
    chain: tuple[Comparison, ...] = ()  # these hold for every two edges in a row; none is a `<>`
    spanning: tuple[Comparison, ...] = ()  # known to hold for any two of its edges; they only prune
    absent: bool = False  # only a test that no such edge joins the two nodes
    present: bool = False  # only a test that one does

    @property
    def is_test(self) -> bool:
        return self.absent or self.present


@dataclass(frozen=True, eq=False)
class Join:
    nodes: Sequence[Mask]
    hops: Sequence[Hop] = ()
    comparisons: Sequence[Comparison] = ()
    apart: Sequence[tuple[int, int]] = ()  # nodes that must differ


class Keep(NamedTuple):
    """The nodes and hops that the reader needs. With `distinct`, it does not care how often a row comes.

    A reader that may stop after a few rows is not `eager`, and gets them without waiting for a full count.
    """

    nodes: Collection[int] = ()
    hops: Collection[int] = ()
    distinct: bool = False
    eager: bool = True


class Trails(NamedTuple):
    """Row `i` has `edges[offsets[i] : offsets[i + 1]]`, from source to target, and one more of `nodes`."""

    offsets: np.ndarray
    edges: np.ndarray
    nodes: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch of matches."""

    size: int
    start: np.ndarray | None  # which of the start rows each one extends, if there were some
    nodes: Mapping[int, np.ndarray]
    edges: Mapping[int, np.ndarray | Trails]
    weights: np.ndarray | None  # how many matches each row stands for; None for one each

    def __len__(self) -> int:
        return self.size
