"""Changing a graph without building it again: linking new rows in, and cutting removed ones out."""

from dataclasses import replace

import numpy as np

from starlace.neighbors.build import FEW_NODES, PROBES, measure, trial
from starlace.neighbors.calibration import lowered, share_found
from starlace.neighbors.centroids import number_nodes
from starlace.neighbors.codes import encode
from starlace.neighbors.compression import MAX_DEPTH, rank_depth
from starlace.neighbors.linking import Linker
from starlace.neighbors.options import Options
from starlace.neighbors.probes import NO_NODES, Truth, truth_of_nodes
from starlace.neighbors.ssg import SSG
from starlace.neighbors.structures import Space
from starlace.neighbors.vectors import Vectors, allocate, blocks, take

_UNMEASURED = 1000  # new nodes that may go without a measurement, if they pass the screening
_WIDER = 4
_K, _RECALL = 10, 0.95
_SCREENINGS = ((64, 0.98), (PROBES, _RECALL))  # how many new nodes, and the recall that clears them


def extend_graph(graph: SSG, options: Options, threads: int | None) -> SSG | None:
    """A graph with all the rows linked in, or `None` if the codes do not suit the new ones."""
    vectors, codec, history, first = graph.vectors, graph.codec, graph.history, len(graph.copies)
    random = np.random.default_rng([options.seed, first])
    added = Vectors(vectors.stored[first:], vectors.scales[first:])
    new = number_nodes(added, min(len(added) // 256 + 1, 64), random, threads)
    rows, old = np.concatenate([graph.space.rows, new.rows + first]), len(graph.space.rows)

    unmeasured = np.arange(history.measured, len(rows), dtype=np.uint32)
    probes, truth = random.permutation(unmeasured)[:PROBES], None
    if len(unmeasured) > _UNMEASURED:
        truth = truth_of_nodes(vectors, rows, probes, graph.inner, threads)
    if truth and codec.bits and rank_depth(codec, vectors, truth, graph.inner) > MAX_DEPTH:
        return None
    codes = allocate((len(rows), codec.size), np.uint8, vectors.graph_folder)
    codes[:old], codes[old:] = graph.space.codes, encode(codec, vectors, new.rows + first, threads)
    space = Space(vectors.table, rows, codes, codec.bits)

    linker = Linker(vectors, space, *graph.links[1:], options.angle, graph.inner, threads)
    edges, nodes = linker.no_edges(history.degree), np.arange(old, len(rows), dtype=np.uint32)
    edges[:old] = graph.links.edges
    links = linker.add(edges, random.permutation(nodes), nodes, history.candidates, history.degree)
    copies = np.concatenate([graph.copies, np.where(new.copies > 0, new.copies + first, 0)])
    graph = replace(graph, space=space, links=links, copies=copies)
    if not truth and len(rows) >= FEW_NODES and _seem_harder(graph, probes, threads):
        truth = truth_of_nodes(vectors, rows, probes, graph.inner, threads)
    if not truth:
        return graph
    found = measure(graph, [truth], threads)
    return replace(
        graph,
        recalls=lowered(graph.recalls, found),
        row_recalls=lowered(graph.row_recalls, found),
        history=history._replace(measured=len(rows)),
    )


def _seem_harder(graph: SSG, nodes: np.ndarray, threads: int | None) -> bool:
    """Whether the usual search for these nodes misses much that a far wider one finds. It takes no scan."""
    pool = int(min(graph.pool(_K, _RECALL), len(graph.space.rows) // _WIDER))
    unknown = np.zeros((len(nodes), 0))
    search = trial(graph, Truth(graph.vectors[graph.space.rows[nodes]], nodes, unknown, unknown), threads)
    for count, enough in _SCREENINGS:
        usual, wider = (search(np.arange(len(nodes))[:count], _K, size) for size in (pool, _WIDER * pool))
        if share_found(usual, wider, _K).mean() >= enough:
            return False
    return True


def shrink_graph(
    graph: SSG, alive: np.ndarray, vectors: Vectors, options: Options, threads: int | None
) -> SSG:
    """The graph over `vectors`, which are its rows that are `alive`."""
    onward, renumbered = _first_live_copies(graph.copies, alive), np.cumsum(alive) - 1
    firsts = onward[graph.space.rows]
    following = np.where(graph.copies > 0, onward[graph.copies], -1)[alive[: len(onward)]]
    copies = np.where(following >= 0, renumbered[following], 0).astype(np.uint32)
    kept, history = firsts >= 0, graph.history
    codes = take(graph.space.codes, np.flatnonzero(kept), vectors.graph_folder)
    space = Space(vectors.table, renumbered[firsts[kept]].astype(np.uint32), codes, graph.codec.bits)

    # A node that goes gets the number of the last one before it that stays, which lies near it.
    numbers = np.maximum(np.cumsum(kept) - 1, 0).astype(np.uint32)
    navigating, cells = np.unique(numbers[graph.links.navigating], return_index=True)
    entries = numbers[graph.links.entries[cells]]
    edges, bereft = _kept_edges(graph.links.edges, kept, numbers, vectors)
    orphans = np.unique(graph.links.edges[~kept])
    linker = Linker(vectors, space, navigating, entries, options.angle, graph.inner, threads)
    linker.mend(edges, bereft, history.candidates, history.degree)
    links = linker.add(edges, NO_NODES, numbers[orphans[kept[orphans]]], history.candidates, history.degree)
    history = history._replace(
        measured=max(int(kept[: history.measured].sum()), 1),
        dropped=history.dropped + len(alive) - len(vectors),
    )
    return replace(graph, vectors=vectors, space=space, links=links, copies=copies, history=history)


def _first_live_copies(copies: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """For each linked row, the first live one of it and its later copies, or -1."""
    linked = len(copies)
    onward = np.where(alive[:linked], np.arange(linked), np.where(copies > 0, copies.astype(np.int64), -1))
    while (passing := (onward >= 0) & ~alive[onward]).any():
        onward[passing] = onward[onward[passing]]
    return onward


def _kept_edges(
    old: np.ndarray, kept: np.ndarray, numbers: np.ndarray, vectors: Vectors
) -> tuple[np.ndarray, np.ndarray]:
    """The edges among the kept nodes, by their new numbers, and the nodes that lost one."""
    edges = take(old, np.flatnonzero(kept), vectors.graph_folder)
    nodes, bereft = np.arange(len(edges), dtype=np.uint32), np.zeros(len(edges), bool)
    for block in blocks(edges):
        own, cut = nodes[block, None], ~kept[edges[block]]
        targets, bereft[block] = np.where(cut, own, numbers[edges[block]]), cut.any(axis=1)
        edges[block] = np.take_along_axis(targets, np.argsort(targets == own, kind="stable"), axis=1)
    return edges, nodes[bereft]
