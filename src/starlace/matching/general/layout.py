"""The arrays that the general search reads and writes.

`u` and `w` are pattern nodes, `x` and `y` are data nodes, and a set of pattern nodes is a mask.
"""

from typing import NamedTuple

import numpy as np

from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.machine import Program


def record(*names: str) -> np.dtype:
    return np.dtype([(name, "i8") for name in names])


NODE = record(
    "neighbors",
    "above",  # nodes that must take higher images, to break symmetry
    "below",
    "twins",  # nodes with the same kind and the same other neighbours, itself included
    "rivals",  # nodes that could want the same image, itself included
    "successor",  # the next node of a fixed order, or -1 to choose as the search goes
)


class Shape(NamedTuple):
    nodes: np.ndarray
    relation: np.ndarray  # by pair of nodes
    offsets: np.ndarray  # of `Rows`
    neighbors: np.ndarray
    allowed: np.ndarray  # by data node, a mask
    positions: np.ndarray  # by data node, where it is in the user's graph
    twins: np.ndarray  # by data node, its lowest twin; or empty, if the pattern can tell twins apart
    checked: int  # nodes whose images must be looked at one by one
    ordered: int  # nodes that take part in breaking symmetry
    wanted: int  # nodes whose images tell matches apart
    induced: bool
    detour: float  # how much worse a node looks for not being a neighbour of the latest one
    patience: int  # failures in a row before the first restart


# A condition on several variables: its instructions, and the nodes that it waits for.
CHECK = record("start", "stop", "nodes")

# A pattern edge whose choice among parallel data edges bears on another's. Such links form groups.
LINK = record(
    "variable",
    "source",
    "target",
    "directed",
    "fits",  # a row of `Conditions.fits`
    "parallel",  # the previous link with the same ends, or -1
    "first_check",  # it is the last link that these checks read
    "stop_check",
    "group_start",
    "group_nodes",
    "cuts",  # whether later links depend on no earlier link but this one
)


class Conditions(NamedTuple):
    program: Program
    checks: np.ndarray  # those on nodes alone come first
    node_checks: int
    links: np.ndarray
    fits: np.ndarray  # by kind of link and data edge
    index: EdgeIndex


# One level of the search. `conflict` holds the assigned nodes that are to blame for its failures so far, and
# `successes` what the head's were when it took its image, or -1 before its first.
FRAME = record("node", "cursor", "stop", "image", "conflict", "assigned", "arena_top", "in_tail", "successes", "serial", "stamp")

# What is left to a node: those of a sorted run of data nodes that `allowed` admits. The run is a piece of an
# adjacency row, or else lies in the arena. Until a neighbour is assigned, most nodes have only their bounds.
DOMAIN = record("place", "start", "stop", "low", "high", "serial")
NOWHERE, ROW, ARENA = range(3)

# The piece of a row that is marked for a node, and the work that marking a new piece would have saved.
MARKED = record("start", "stop", "rent")

# What bears the latest stamp, in `Stack.listed` and in `Stack.near`: the members of a domain, or their neighbours.
STAMPED = record("stamp", "owner", "start", "stop", "rent", "node", "source")
LISTED, NEAR = range(2)
WISH = record("owner", "rent", "price")  # the domain whose neighbours a node would like stamped

# `patience` is how many more failures it takes to bring a restart, and `restarts` how many this root has had.
_HEAD = record("depth", "work", "budget", "rows", "residue", "modulus", "successes", "serial", "patience", "restarts")
HEAD = np.dtype([*_HEAD.descr, ("estimate", "f8")])


class Stack(NamedTuple):
    head: np.ndarray  # one record
    frames: np.ndarray
    domains: np.ndarray  # by depth and node
    arena: np.ndarray
    images: np.ndarray
    owners: np.ndarray  # by data node: 1 + the node whose image it is, or 0
    marks: np.ndarray  # by data node, a mask
    marked: np.ndarray
    listed: np.ndarray  # by data node, a stamp
    near: np.ndarray
    stamped: np.ndarray
    wishes: np.ndarray
    failures: np.ndarray  # by node, how often its domain has failed under this root
    weights: np.ndarray  # the same, at the last restart
    barren: np.ndarray  # by depth and data node: the serial of a frame in which it or a twin led nowhere
    inside: np.ndarray  # by data node: the groups of a Venn diagram that hold it
    region_sizes: np.ndarray  # by mask of groups


# A link's range in the edge index, and its place in that. `link` is separate: it lists the links in play.
CHOICE = record("start", "stop", "cursor", "link")
PLACE = record("paused_at", "serial")


class Witness(NamedTuple):
    place: np.ndarray  # one record
    registers: np.ndarray
    bound: np.ndarray  # by variable, its position in the user's graph or its entry of the edge index
    choices: np.ndarray
    dead_ends: np.ndarray  # by entry of the edge index: the serial of the search in which it led nowhere
