"""The arrays that the bitset search reads and writes.

`u` and `w` are pattern nodes, and a set of them is a mask. The pattern nodes of one label are a family. The
data nodes that survive the filter are renumbered, family by family, into slots, and a domain is a bitset over
its family's slots. Twins take consecutive slots, and are used from the lowest up.
"""

from typing import NamedTuple

import numpy as np

from starlace.kernels.blocks import BITS, WORDS, empty_blocks
from starlace.matching.placings import MAX_GROUPS, Overlaps, new_overlaps
from starlace.matching.records import record

MAX_WIDTH = 8  # blocks in one domain; beyond this, sorted lists are quicker
MAX_SLOTS = 1 << 15
MAX_BLOCKS = 1 << 20
MAX_CACHE = 1 << 20
KEYS = 2 * 64 * MAX_WIDTH  # the first blocks are random: two for each block of each node's domain
NEVER = 1 << 62

# What `advance` reports.
PAUSED, DONE, DISCONNECTED, UNSUITABLE = range(4)

# Data nodes of one label and with the same neighbours, each other aside. A bit of `once`, `twice` or `thrice`
# says that they have so many neighbours of some one label with that code, modulo 64.
CLASS = record("degree once twice thrice first size")


class Classes(NamedTuple):
    """The data graph. Classes are in order of label."""

    classes: np.ndarray
    members: np.ndarray
    label_starts: np.ndarray  # by label code, its first class and its first data node
    offsets: np.ndarray
    neighbors: np.ndarray


# A node has one domain for each number of assigned neighbours, from block `domains` on, so none is ever
# undone. They include used slots. `width`, `used` and `lasts` repeat its family's.
NODE = record(
    "neighbors rivals family width domains used lasts degree once twice thrice image size", "weight"
)

# `used` and `lasts` are bitsets: the slots that are taken, and those that end a class. `low` and `high` bound
# its data nodes, and `start` and `stop` its survivors. `column` is its place in a slot's row of neighbours.
FAMILY = record("nodes label low high start stop first_slot size width used lasts column")

SURVIVOR = record("twins nodes")  # a class, and the pattern nodes that it may stand for

# `rows` says for which families the row is built. `first`, `taken` and `twins` are kept in a class's last
# slot.
SLOT = np.dtype([("rows", "i8"), *((name, "i4") for name in ("node", "first", "taken", "twins"))])

# One level of the search: the sum, over the candidates of `node`, of the product of the counts of the
# components into which the rest of `component` falls. It may stop at `enough`. While the sum is 0, `conflict`
# holds the assigned nodes to blame and `failing` the nodes whose domains were involved.
FRAME = record(
    "component node assigned word bits last pending conflict failing key check total_residue product_residue "
    "serial members joined_key joined_check apart_key apart_check",
    "total product enough",
)

ENTRY = record("key check residue", "estimate")
PRECEDENTS = 512  # entries for each depth

# `salt` tells this search's entries in the cache from older ones. `base` does the same for `slot_of`.
# The root takes only the classes before `root_stop`, from `root_start` on, whose number is `part` modulo
# `parts`.
HEAD = record(
    "size family_count row_width rows base depth work cache_mask stores salt modulus "
    "restart_at attempts restarts root root_start root_stop part parts serial"
)


class Task(NamedTuple):
    fresh: int
    shared: int  # whether it was split from another, which has settled the root
    connected: int  # whether to turn down a disconnected pattern
    salt: int
    modulus: int
    root: int  # or -1 for any
    root_start: int
    root_stop: int
    part: int
    parts: int
    enough: float


class Space(NamedTuple):
    """What the steps of the search share."""

    head: np.ndarray  # one record
    nodes: np.ndarray
    families: np.ndarray
    slots: np.ndarray
    slot_of: np.ndarray  # by data node
    words: np.ndarray


class Scratch(NamedTuple):
    """Memory for one search at a time. It is reused, and nothing in it needs clearing."""

    space: Space
    frames: np.ndarray
    pending: np.ndarray  # by depth: components still to count
    cache: np.ndarray
    precedents: np.ndarray  # by depth: the counts under earlier candidates of the frame
    survivors: np.ndarray
    masks: np.ndarray  # by data node; all 0 except during refinement
    region_sizes: np.ndarray  # by mask of groups; all 0 between uses
    overlaps: Overlaps


def new_scratch(node_count: int) -> Scratch:
    words = empty_blocks(MAX_BLOCKS)
    words[: KEYS * WORDS] = np.random.default_rng(0).integers(-(2**63), 2**63, KEYS * WORDS)
    slots = min(node_count, MAX_SLOTS)
    space = Space(
        np.zeros(1, HEAD),
        np.empty(64, NODE),
        np.empty(64, FAMILY),
        np.empty(slots, SLOT),
        np.full(node_count, -BITS),
        words,
    )
    return Scratch(
        space,
        np.empty(64, FRAME),
        np.empty((64, 64), np.int64),
        np.zeros(MAX_CACHE, ENTRY),
        np.zeros((64, PRECEDENTS), ENTRY),
        np.empty(slots + 1, SURVIVOR),
        np.zeros(node_count, np.int64),
        np.zeros(1 << MAX_GROUPS, np.int64),
        new_overlaps(),
    )
