"""The paper's third step: candidate regions, grown together as one diagram.

R(Z, X, Y) holds where the region around the root candidate Z has an edge from X to Y. The paper's text keeps
a set of visited nodes. This does not: a data node may serve in several layers, and matches would be lost.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from starlace.kernels.bits import lowest, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.records import record
from starlace.matching.ssmgnn.diagrams import Diagram, Space
from starlace.matching.ssmgnn.operations import (
    FALSE,
    TRUE,
    both,
    build,
    cofactor,
    either,
    exists,
    is_full,
    list_keys,
    raise_block,
)
from starlace.matching.ssmgnn.skeleton import arcs_of

# The nodes that may be made in growing one diagram of several regions. The first is kept small, since a
# search with a limit may need no other, and each next one may have twice as many.
FIRST_NODES, MOST_NODES = 25_000, 500_000
_PARTS = 4
_word: Any = np.int64  # Numba would compile a kernel again for each constant

# One layer of the pattern. `entering` has the pairs (X, Y) that could stand for a pattern edge from the layer
# before, and `inner` those for one within the layer. The rest is filled in as the regions grow: their edges
# so far; the roots that are `alive`; and each one's `frontier` over X, with all nodes that are on any.
LAYER = record("entering inner grown entered within alive frontier anywhere")


class Prepared(NamedTuple):
    """What the first two steps know of a pattern."""

    neighbors: np.ndarray  # for each pattern node, a mask
    codes: np.ndarray  # of `Candidates`
    ends: np.ndarray
    order: np.ndarray
    layers: np.ndarray  # of the root's component, as masks


class SymbolicGraph:
    """E(X, Y). The rows of `links` are in the order of the nodes' codes."""

    def __init__(self, links: sparse.csr_array) -> None:
        space = Space((links.shape[0] - 1).bit_length())
        sources, targets = arcs_of(links.sorted_indices())
        self.edges = space.run(build, sources << space.bits | targets, 2 * space.bits - 1, 0)
        self.bits, self.kept = space.bits, space.kept()
        self.idle: list[Space] = []

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"idle": []}

    def regions(self, plan: Prepared) -> Iterator[tuple[Space, Diagram] | None]:
        """R(Z, X, Y): one diagram, or several if one would be too large. None comes between slow steps.

        A diagram lasts until the next is asked for.
        """
        try:
            space = self.idle.pop()
        except IndexError:
            space = Space(self.bits, self.kept)
        try:
            neighbors, codes, ends, order, masks = plan
            layers, candidates = np.zeros(len(masks), LAYER), np.empty(len(order), np.int64)
            space.run(_join_layers, self.bits, neighbors, codes, ends, masks, candidates, layers)
            waiting, size, room = [codes[ends[order[0]] : ends[order[0] + 1]]], space.size, FIRST_NODES
            while waiting:
                roots = waiting.pop()
                layers["grown"] = False
                while True:
                    diagram = _grow(space.store, self.bits, self.edges, roots, masks, candidates, layers)
                    if not space.full:
                        room *= 2
                        yield space, diagram
                        break
                    yield None
                    if len(roots) > 1 and len(masks) > 1 and space.size - size >= min(room, MOST_NODES):
                        waiting += np.array_split(roots, min(len(roots), _PARTS))
                        break
                    space.enlarge()
                if waiting:
                    space.cut_to(size)
        finally:
            space.clear()
            self.idle.append(space)


@kernel
def _join_layers(
    store: np.ndarray,
    bits: int,
    neighbors: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
    masks: np.ndarray,
    candidates: np.ndarray,
    layers: np.ndarray,
) -> int:
    """Join the pattern's edges with C(X, Y), which says that Y is a candidate for X. Gives C."""
    keys = np.empty(len(codes), np.int64)
    for u in range(len(neighbors)):
        for i in range(ends[u], ends[u + 1]):
            keys[i] = u << bits | codes[i]
    relation = build(store, keys, 2 * bits - 1, _word(0))
    for u in range(len(neighbors)):
        candidates[u] = cofactor(store, relation, bits, u)
    for k in range(1, len(layers)):
        layers[k].entering = _pairs(store, bits, neighbors, candidates, masks[k - 1], masks[k])
        layers[k].inner = _pairs(store, bits, neighbors, candidates, masks[k], masks[k])
    return relation


@step
def _pairs(
    store: np.ndarray, bits: int, neighbors: np.ndarray, candidates: np.ndarray, upper: int, lower: int
) -> int:
    pairs = _word(FALSE)
    while upper:
        u, upper = lowest(upper), without_lowest(upper)
        others, rest = _word(FALSE), neighbors[u] & lower
        while rest:
            others, rest = either(store, others, candidates[lowest(rest)]), without_lowest(rest)
        if others:
            pairs = either(store, pairs, both(store, raise_block(store, candidates[u], bits), others))
    return pairs


@kernel
def _grow(
    store: np.ndarray,
    bits: int,
    edges: int,
    roots: np.ndarray,
    masks: np.ndarray,
    candidates: np.ndarray,
    layers: np.ndarray,
) -> int:
    """R for some roots. If the store fills up, a next call goes on from the last layer that was `grown`."""
    for k in range(len(layers)):
        layer, above = layers[k], layers[k - 1]
        if layer.grown:
            continue
        if k == 0:
            layer.frontier = build(store, roots << 2 * bits | roots << bits, 3 * bits - 1, bits)
            layer.anywhere, layer.alive = exists(store, layer.frontier, 2 * bits, bits), TRUE
        else:
            layer.entered = _edges_on(store, edges, above, layer.entering)
            reached, alive, rest = exists(store, layer.entered, bits, bits), above.alive, masks[k]
            while rest:  # the region check, for all at once: each pattern node needs a candidate in its layer
                served = both(store, reached, candidates[lowest(rest)])
                alive, rest = (
                    both(store, alive, exists(store, served, _word(0), bits)),
                    without_lowest(rest),
                )
            reached, layer.alive = both(store, reached, alive), alive
            if layer.inner or k + 1 < len(layers):
                layer.frontier = raise_block(store, reached, bits)
                layer.anywhere = raise_block(store, exists(store, reached, 2 * bits, bits), bits)
            layer.within = (
                both(store, _edges_on(store, edges, layer, layer.inner), reached) if layer.inner else FALSE
            )
        if is_full(store):
            return FALSE
        layer.grown = True
    regions, alive = _word(FALSE), layers[-1].alive
    for layer in layers:
        regions = either(store, regions, both(store, layer.entered, alive))
        regions = either(store, regions, both(store, layer.within, alive))
    return regions


@step
def _edges_on(store: np.ndarray, edges: int, layer: Any, pairs: int) -> int:
    """From each region's frontier. E is first cut down to the nodes that are anywhere on one."""
    return both(store, layer.frontier, both(store, both(store, layer.anywhere, pairs), edges))


@kernel
def mark_regions(
    store: np.ndarray,
    bits: int,
    regions: int,
    codes: np.ndarray,
    ends: np.ndarray,
    masks: np.ndarray,
    nodes: np.ndarray,
) -> np.ndarray:
    """By position in `nodes`, the pattern nodes that a data node may take. Regions bound those in `masks`."""
    component, inside = 0, np.zeros(len(nodes), np.int64)
    for mask in masks[1:]:
        component |= mask
    found, allowed = np.empty(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for block, mask in (_word(0), component), (2 * bits, masks[0]):
        members = exists(store, regions, _word(0) if block else bits, 2 * bits)
        for code in found[
            : 0 if is_full(store) else list_keys(store, members, block + bits - 1, block, found)
        ]:
            inside[code] |= mask
    bound = component | masks[0] if component else 0
    for u in range(len(ends) - 1):
        for code in codes[ends[u] : ends[u + 1]]:
            allowed[nodes[code]] |= (inside[code] | ~bound) & 1 << u
    return allowed
