"""Plans a sweep, and runs it a slice at a time."""

from collections.abc import Generator, Iterator
from itertools import accumulate, pairwise

import numpy as np

from starlace.matching.bitset.memory import Classes
from starlace.matching.masks import mask_of, members, merged, signed
from starlace.matching.sweep.candidates import Candidates, Merger
from starlace.matching.sweep.extend import Space, Stage, extend, fill_reach
from starlace.matching.sweep.order import Guide, best_order, guide_for
from starlace.matching.sweep.table import ENTRY, new_table

_MOST_CLASSES = 4096
_MOST_LEAVING = 10  # the boundary at once, since each subset of them makes an entry
_MOST_CELLS = 1 << 23  # of `Space.reach`; with more, a branch is taken to reach all its candidates
# In steps, each about ten nanoseconds.
_SLICE = 1_000_000
_WORTH_A_WIDE_BEAM = 5e7
_HOPELESS = 2e10


def sweep(graph: Classes, nodes: np.ndarray, survivors: np.ndarray) -> Generator[float, None, int | None]:
    """The total for the `nodes` and `survivors` of a bitset search, or None if the sweep does not suit them.

    Between slices it yields the steps that it has taken, or those that it expects to if they are more.
    """
    neighbors = [mask % 2**64 for mask in nodes["neighbors"].tolist()]
    survivors = survivors[survivors["nodes"] != 0]
    pieces = merged(mask | 1 << u for u, mask in enumerate(neighbors))
    if len(pieces) > 1 or not 0 < len(survivors) <= _MOST_CLASSES:
        return None
    candidates = Candidates(graph, survivors, nodes["neighbors"].copy())
    guide = guide_for(candidates, nodes["rivals"].copy())
    order, cost = best_order(guide, beam=48)
    if _WORTH_A_WIDE_BEAM < cost < _HOPELESS:
        yield cost / 10
        order, cost = min((order, cost), best_order(guide, beam=400), key=lambda found: found[1])
    if cost >= _HOPELESS:
        return None
    yield cost
    plan = _Plan(candidates, guide, neighbors, order)
    leaving = max(len(before) - len(after) for before, after in pairwise(plan.boundaries))
    if leaving > _MOST_LEAVING or plan.most_mappings() >= 2.0**127:
        return None
    for _ in plan.prepare():
        yield cost

    source, steps = np.array([(0, 0, 1, 0)], ENTRY), 0
    tables = [new_table(len(candidates.masks) + 1) for _ in range(2)]
    for position in range(len(order)):
        stage, table = plan.stage(position), tables[position % 2]
        table.head[0] = 0
        while table.head[0]["read"] < len(source):
            steps += extend(plan.space, stage, source, table, _SLICE)
            if table.head[0]["full"]:
                return None
            yield max(steps, cost)
        source = table.entries[: table.head[0]["size"]]
    return sum(count % 2**64 + (carried % 2**64 << 64) for *_, count, carried in source.tolist())


class _Plan:
    """`pasts`, `boundaries` and `mergers` are for the time before each node of the order, and for the end."""

    def __init__(self, candidates: Candidates, guide: Guide, neighbors: list[int], order: list[int]) -> None:
        self.candidates, self.rivals, self.neighbors, self.order = candidates, guide.rivals, neighbors, order
        self.pasts = [*accumulate((1 << u for u in order), initial=0)]
        self.boundaries = [
            [u for u in reversed(order[:position]) if neighbors[u] & ~past]
            for position, past in enumerate(self.pasts)
        ]
        self.parents = {
            u: min(members(neighbors[u] & past), key=guide.spread[:, u].item)
            for u, past in zip(order[1:], self.pasts[1:], strict=False)
        }
        self.children, self.below = [0] * len(order), [0] * len(order)
        for u, parent in reversed(self.parents.items()):
            self.children[parent] |= 1 << u
            self.below[parent] |= self.below[u] | 1 << u
        self.mergers: list[Merger] = []

    def most_mappings(self) -> float:
        """Those of the spanning tree, with nodes free to repeat."""
        (heads, tails), ways = self.candidates.arcs(), self.candidates.domains * self.candidates.sizes * 1.0
        for u, parent in reversed(self.parents.items()):
            ways[parent] *= np.bincount(heads, ways[u][tails], ways.shape[1]).clip(max=2.0**127)
            ways[parent].clip(max=2.0**127, out=ways[parent])
        return ways[self.order[0]].sum()

    def prepare(self) -> Iterator[None]:
        candidates, domains, count = self.candidates, self.candidates.domains, len(self.candidates.masks)
        for past, boundary in zip(self.pasts, self.boundaries, strict=True):
            self.mergers.append(candidates.merge(signed(mask_of(boundary)), signed(self.pasts[-1] ^ past)))
            yield
        self.heads, self.tails = candidates.arcs()
        has_row = domains[[self.parents.get(u, u) for u in range(len(domains))]]
        if coarse := has_row.sum() * count > _MOST_CELLS:
            has_row = np.tile(np.arange(count) == 0, (len(domains), 1))
        self.space = Space(
            bits=(count - 1).bit_length(),
            masks=candidates.masks,
            rivals=np.bitwise_or.reduce(domains * self.rivals[:, None]),
            joined=candidates.joined,
            rows=has_row.cumsum().reshape(has_row.shape),
            reach=np.zeros((has_row.sum() + 1, count), np.int64),
            taken=np.zeros(count, np.int64),
            items=np.zeros(len(domains) + 1, np.int64),
            choices=np.zeros((count, 2), np.int64),
            clashes=np.zeros(len(domains), np.int64),
            takers=np.zeros(len(domains), np.int64),
        )
        for u, parent in reversed(self.parents.items()):
            if coarse:
                self.space.reach[u + 1] = candidates.masks & signed(self.below[u] | 1 << u)
            else:
                useful = domains[parent][self.heads] & domains[u][self.tails]
                fill_reach(self.space, u, signed(self.children[u]), self.heads[useful], self.tails[useful])
            yield

    def stage(self, position: int) -> Stage:
        u, sizes = self.order[position], self.mergers[position].sizes
        places = {w: place for place, w in enumerate(self.boundaries[position])}
        after, future = self.boundaries[position + 1], self.pasts[-1] ^ self.pasts[position + 1]
        branches = [(places[self.parents[w]], w) for w in members(future) if self.parents[w] in places]
        useful = (self.candidates.domains[u] & (sizes > 0))[self.tails]
        return Stage(
            node=u,
            stays=u in after,
            children=signed(self.children[u]),
            below=signed(self.below[u]),
            held=len(places),
            parent=places[self.parents[u]] if position else 0,
            ties=mask_of(places[w] for w in places if self.neighbors[u] >> w & 1 and w != self.parents[u]),
            kept=mask_of(places[w] for w in places if w in after),
            freed=mask_of(places[w] for w in places if w not in after and self.rivals.item(w) & future),
            branches=np.array(branches, np.int64).reshape(-1, 2),
            offsets=self.heads[useful].searchsorted(np.arange(len(sizes) + 1)),
            candidates=self.tails[useful],
            sizes=sizes,
            merged=self.mergers[position + 1].lowest,
        )
