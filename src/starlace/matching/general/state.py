"""The arrays that the general search reads and writes.

`u` and `w` are pattern nodes, `x` and `y` are data nodes, and a set of pattern nodes is a mask.
"""

from typing import NamedTuple

import numpy as np

from starlace.matching.adjacency import EdgeIndex
from starlace.matching.conditions.machine import Program
from starlace.matching.records import record

# Masks for one pattern node: its `neighbors`; those that must take images `above` or `below` its own, to
# break symmetry; its `twins`, of the same kind and with the same other neighbours; and its `rivals`, which
# could want the same image. The last two include itself. `successor` is the next node of a fixed order, or
# -1.
NODE = record("neighbors above below twins rivals successor")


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
    induced: bool
    deep: bool  # whether the pattern is large enough to look for crowds
    detour: float  # how much worse a node looks for not being a neighbour of the latest one
    patience: int  # failures in a row before the first restart


# A condition on several variables: its instructions, and the nodes that it waits for.
CHECK = record("start stop nodes")

# A pattern edge whose choice among parallel data edges matters. Such links form groups. `fits` is
# a row of `Conditions.fits`, and `parallel` the previous link that competes with it, or -1. It is the last
# link that its checks read. It `cuts` its group if later links depend on no earlier link but this one.
# Each choice for a `named` link makes a match; such links come first in their group, or are `alone` in it. To
# break symmetry, a link may have to take a later entry than the link that it `exceeds`, if that is not -1.
LINK = record(
    "variable source target directed fits parallel first_check stop_check group_start group_nodes cuts "
    "named exceeds alone"
)


class Conditions(NamedTuple):
    program: Program
    checks: np.ndarray  # those on nodes alone come first
    node_checks: int
    links: np.ndarray
    fits: np.ndarray  # by kind of link and data edge
    edge_index: EdgeIndex


# One level of the search. `conflict` holds the assigned nodes that are to blame for its failures so far, and
# `successes` what the head's were when it took its image, or -1 before its first. Its candidates must bear
# its `stamp` in `Stack.near`, if that is the latest.
FRAME = record("node cursor stop image conflict assigned arena_top in_tail successes serial stamp")

# What is left to a node: those of a sorted run of data nodes that `allowed` admits. The run is a piece of an
# adjacency row, or else lies in the arena. Until a neighbour is assigned, most nodes have only their bounds.
# Each narrowing gets a new `serial`.
DOMAIN = record("place start stop low high serial")
NOWHERE, ROW, ARENA = range(3)

# The piece of a row that is marked for a node, and the work that marking a new piece would have saved.
MARKED = record("start stop rent")

# What bears the latest stamp, in `Stack.listed` and in `Stack.near`: the members of a domain, or their
# neighbours. `owner` is the domain's serial. The neighbours are candidates for `node`, and the domain is that
# of `source`.
STAMPED = record("stamp owner start stop rent node source")
LISTED, NEAR = range(2)
WISH = record("owner rent price")  # the domain whose neighbours a node would like stamped

SEAT = record("held asked_by")  # a waiting node's candidate for the moment, and the node that wants it

DIAL = record("node start stop cursor")  # a node of a tail that is being listed, and its run of `Stack.free`

# `patience` is how many more failures it takes to bring a restart, and `restarts` how many this root has had.
HEAD = record("depth work budget rows residue modulus successes serial patience restarts", "estimate")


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
    seats: np.ndarray
    free: np.ndarray
    dials: np.ndarray
    row: np.ndarray  # the match that the dials show


# A link's range in the edge index, and its place in that. `link` is separate: it lists the links in play.
CHOICE = record("start stop cursor link")
# The links at which the search for one choice, and that for all choices, go on; or -1. In a count, the tail
# and the links that are alone give each choice for the other links the same number of ways, a tally.
PLACE = record("paused_at serial choosing residue", "estimate")


class Witness(NamedTuple):
    place: np.ndarray  # one record
    registers: np.ndarray
    bound: np.ndarray  # by variable, its position in the user's graph or its entry of the edge index
    choices: np.ndarray
    dead_ends: np.ndarray  # by entry of the edge index: the serial of the search in which it led nowhere
