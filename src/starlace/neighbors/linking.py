"""Building the edges of the satellite system graph.

Every round reads one state of the graph and then writes the next, so threads cannot change the result.
"""

import math
import threading
from pathlib import Path

import numpy as np

from starlace import progress
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd_pool import LANES
from starlace.neighbors.options import MAX_CANDIDATES, MAX_DEGREE, MAX_NAVIGATING
from starlace.neighbors.prune import Rule, choose_edges, offer_back
from starlace.neighbors.reach import attach, flood
from starlace.neighbors.structures import Links, Scratch, Space, new_scratch
from starlace.neighbors.vectors import Picked, Vectors, allocate, blocks
from starlace.neighbors.walk import MOST_ABREAST, Effort
from starlace.storage.arrays import aligned_empty

_GROWTH = 0.25  # nodes that join together do not see each other, so they come in batches of this share
_LONG = 512  # nodes that are worth a progress bar and a second thread
_SHARE = 8192  # nodes whose reverse edges one call handles
_CHUNK_WORK = 1 << 14  # nodes times pool in one kernel call
_ABREAST = 5  # a hop expands a node for so many in the pool, which is quicker and looks more widely
_EXPANDED = 0.7  # of a node's candidates, when its edges are refined
_DRAFT_POOL = 28
_DRAFT_DEGREE = 32
_SIGNPOST_POOL = 8
_SIGNPOST_ROUNDS = 2  # the edges of one round can divert the searches of the next
_PROMOTION_SAMPLE = 4096
_MOST_PROMOTED = 16  # at one time
_GROUP = 3  # fewer lost nodes than this get signposts instead
_MOST_OFFERS = 512  # that one node weighs at a time


class Linker:
    """Links the nodes of one space. `candidates` is the paper's l, and `degree` its r."""

    def __init__(
        self,
        vectors: Vectors,
        space: Space,
        navigating: np.ndarray,
        entries: np.ndarray,
        angle: float,
        inner: bool,
        threads: int | None,
    ) -> None:
        self._vectors, self._folder = vectors, vectors.graph_folder
        self._space, self._navigating, self._entries, self._threads = space, navigating, entries, threads
        self._cosine = math.cos(math.radians(angle))
        self._weights = _inversion_weights(vectors, space.rows) if inner else np.zeros(0, np.float32)
        self._nodes = np.arange(len(space.rows), dtype=np.uint32)
        self._local = threading.local()

    def draft(self, absent: np.ndarray, random: np.random.Generator) -> Links:
        """A rough graph of near neighbours. Nodes join in random order, so early ones leave long edges."""
        edges, rule = self.no_edges(_DRAFT_DEGREE), self._rule(_DRAFT_DEGREE)
        first = np.union1d(self._navigating, self._entries)
        others = random.permutation(np.delete(self._nodes, np.concatenate([first, absent])))
        entries = random.permutation(np.setdiff1d(first, self._navigating))
        self._join(edges, np.sort(self._navigating), rule, _DRAFT_POOL)
        self._insert(edges, np.concatenate([entries, others]), len(self._navigating), rule, _DRAFT_POOL)
        return self._links(edges)

    def refine(self, draft: np.ndarray, absent: np.ndarray, candidates: int, degree: int) -> Links:
        """Choose each node's edges from its neighbours in the draft and theirs, and offer them back."""
        nodes, rule, edges = np.delete(self._nodes, absent), self._rule(degree), self.no_edges(degree)
        expanded = math.ceil(_EXPANDED * candidates)
        self._choose(
            self._links(draft), nodes, rule, candidates, "Choosing edges", into=edges, expanded=expanded
        )
        self._offer_back(edges, nodes, rule, "Adding reverse edges")
        return self._links(edges)

    def add(
        self, edges: np.ndarray, nodes: np.ndarray, doubtful: np.ndarray, candidates: int, degree: int
    ) -> Links:
        """Link in `nodes`, in their order. Then see that `doubtful` nodes are found, and all are reached."""
        rule = self._rule(degree)
        self._insert(edges, nodes, 0, rule, candidates)
        self._promote(edges, doubtful, rule)
        for _ in range(_SIGNPOST_ROUNDS):
            self._signpost(edges, doubtful, rule)
        self._connect(edges, rule, candidates)
        return self._links(edges)

    def mend(self, edges: np.ndarray, nodes: np.ndarray, candidates: int, degree: int) -> None:
        """Offer new edges to and from `nodes`, which have lost some."""
        rule = self._rule(degree)
        with progress.task("Closing gaps" if len(nodes) > _LONG else None, len(nodes)) as advance:
            for start in range(0, len(nodes), _SHARE):
                batch = nodes[start : start + _SHARE]
                chosen, sources = self._choose(self._links(edges), batch, rule, candidates), batch[:, None]
                self._accept(
                    edges, [_dealt(sources, chosen, len(edges)), _dealt(chosen, sources, len(edges))], rule
                )
                advance(len(batch))

    def no_edges(self, degree: int) -> np.ndarray:
        edges = allocate((len(self._nodes), _width(degree)), np.uint32, self._folder)
        edges[:] = self._nodes[:, None]
        return edges

    def _insert(self, edges: np.ndarray, nodes: np.ndarray, present: int, rule: Rule, pool: int) -> None:
        with progress.task("Finding neighbours" if len(nodes) > _LONG else None, len(nodes)) as advance:
            start = 0
            while start < len(nodes):
                batch = np.sort(nodes[start : start + int(_GROWTH * (present + start)) + 1])
                self._join(edges, batch, rule, pool)
                start += len(batch)
                advance(len(batch))

    def _join(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule, pool: int) -> None:
        edges[nodes] = self._choose(self._links(edges), nodes, rule, pool)
        self._offer_back(edges, nodes, rule)

    def _choose(
        self,
        links: Links,
        nodes: np.ndarray,
        rule: Rule,
        pool: int,
        label: str | None = None,
        afresh: bool = False,
        into: np.ndarray | None = None,
        expanded: int | None = None,
    ) -> np.ndarray:
        """New edges for `nodes`: a list for each, or the edges `into` with those lists put in.

        Each search expands its whole pool, or the first `expanded` of it.
        """
        nodes, width = np.ascontiguousarray(nodes), _width(rule.degree)
        effort = Effort(expanded or pool, pool, 1, 1.0, pool, 1 if afresh else pool // _ABREAST + 1)
        chosen = aligned_empty((len(nodes), width), np.uint32) if into is None else into

        def work(start: int, stop: int) -> None:
            part = np.empty((stop - start, width), np.uint32)
            choose_edges(self._space, links, rule, effort, afresh, nodes[start:stop], self._scratch(), part)
            chosen[slice(start, stop) if into is None else nodes[start:stop]] = part

        run_chunks(work, len(nodes), max(_CHUNK_WORK // pool, 1), self._threads, label)
        return chosen

    def _offer_back(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule, label: str | None = None) -> None:
        """Offer each edge of `nodes` back to its target."""
        folder = self._folder if len(nodes) > len(edges) // 2 else None

        def deal(start: int, stop: int) -> list[np.ndarray]:
            return _dealt(edges[nodes[start:stop]], nodes[start:stop, None], len(edges), folder)

        hands = run_chunks(deal, len(nodes), max(_SHARE, len(nodes) // 64), self._threads)
        self._accept(edges, hands, rule, label, len(nodes) > _LONG)

    def _accept(
        self,
        edges: np.ndarray,
        hands: list[list[np.ndarray]],
        rule: Rule,
        label: str | None = None,
        many: bool = True,
    ) -> None:
        """Weigh the offers that `_dealt` gave. Threads take separate ranges of nodes."""

        def accept(share: int, _: int) -> None:
            offers = np.concatenate([hand[share] for hand in hands])
            if len(offers):
                offers.sort()
                offer_back(self._space, edges, rule, offers, _MOST_OFFERS, self._scratch())

        run_chunks(accept, -(-len(edges) // _SHARE), 1, self._threads if many else 1, label)

    def _search_ends(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule) -> np.ndarray:
        """Where a short search for each node ends, if it never steps on the node itself."""
        nearest = rule._replace(degree=1)
        return self._choose(self._links(edges), nodes, nearest, _SIGNPOST_POOL, afresh=True)[:, 0]

    def _promote(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule) -> None:
        """Give a navigating point to each group of nodes whose searches end far outside it."""
        for _ in range(min(_MOST_PROMOTED, MAX_NAVIGATING - len(self._navigating))):
            nodes = np.setdiff1d(nodes, self._navigating)[:: len(nodes) // _PROMOTION_SAMPLE + 1]
            near = self._gaps(nodes, edges[nodes, 1]) + self._gaps(nodes, edges[nodes, 2])
            nodes = nodes[self._gaps(nodes, self._search_ends(edges, nodes, rule)) > near]
            if len(nodes) < _GROUP:
                return
            self._navigating = np.append(self._navigating, nodes[0])
            self._entries = np.pad(self._entries, ((0, 1), (0, 0)), constant_values=nodes[0])

    def _gaps(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        ours, theirs = (Picked(self._vectors, self._space.rows[ends]) for ends in (nodes, others))
        gaps = np.empty(len(nodes), np.float32)
        for block in blocks(ours):
            gaps[block] = np.linalg.norm(ours[block] - theirs[block], axis=1)
        return np.where(nodes == others, np.inf, gaps)

    def _signpost(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule) -> None:
        """Where a search for a node ends with no edge to it, add one. Pruning tends to drop long edges."""
        ends = self._search_ends(edges, nodes, rule)
        missing = ~(edges[ends] == nodes[:, None]).any(axis=1) & (ends != nodes)
        for end, node in zip(ends[missing], nodes[missing], strict=True):
            edges[end, : rule.degree] = [node, *edges[end, : rule.degree - 1]]

    def _connect(self, edges: np.ndarray, rule: Rule, candidates: int) -> None:
        """Add edges from near nodes until every node can be reached from the navigating points."""
        reached, queue = np.zeros(len(edges), bool), np.empty(len(edges), np.uint32)
        reached[self._navigating], queue[: len(self._navigating)] = True, self._navigating
        head, tail = 0, len(self._navigating)
        while head < tail:
            head, tail = flood(edges, reached, queue, head, tail)
        lost = self._nodes[~reached]
        links = Links(edges, self._navigating, self._entries[:, :0].copy())  # entries may be lost themselves
        hosts = self._choose(links, lost, rule, candidates, afresh=True)
        place = 0
        while place < len(lost) or head < tail:
            place, head, tail = attach(edges, rule.degree, lost, hosts, reached, queue, place, head, tail)

    def _links(self, edges: np.ndarray) -> Links:
        return Links(edges, self._navigating, self._entries)

    def _rule(self, degree: int) -> Rule:
        return Rule(self._cosine, degree, self._weights)

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            longest = _MOST_OFFERS + MAX_CANDIDATES + MOST_ABREAST * MAX_DEGREE + MAX_NAVIGATING
            self._local.scratch = new_scratch(
                self._vectors.shape[1], self._space.codes.shape[1], len(self._nodes), longest
            )
        return self._local.scratch


def _width(degree: int) -> int:
    return -(-degree // LANES) * LANES


def _dealt(
    sources: np.ndarray, targets: np.ndarray, nodes: int, folder: Path | None = None
) -> list[np.ndarray]:
    """Offered edges as sorted keys, in an array for each range of sources."""
    keys = (sources.astype(np.int64) << 32 | targets)[sources != targets]
    keys.sort()
    offers = allocate(keys.shape, np.int64, folder)
    offers[:] = keys
    return np.split(offers, np.searchsorted(keys, np.arange(_SHARE, nodes, _SHARE) << 32))


def _inversion_weights(vectors: Vectors, rows: np.ndarray) -> np.ndarray:
    """One over each node's squared length, in units of a typical one."""
    squares = np.concatenate([np.square(vectors[block]).sum(axis=1) for block in blocks(vectors)])[rows]
    typical = max(np.quantile(squares, 0.9), 1e-20)
    return (typical / np.maximum(squares, 1e-8 * typical)).astype(np.float32)
