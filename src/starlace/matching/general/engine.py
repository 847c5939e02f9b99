"""Counting and listing with the general search."""

import math
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from starlace.matching.general.plan import Plan
from starlace.matching.general.search import Search
from starlace.matching.masks import signed
from starlace.matching.schedule import WHOLE, Allowance, Part, count_all, list_all
from starlace.matching.tally import Count, enough_for, exact_count

Region = np.ndarray  # by position in the graph, the mask of the pattern nodes that a data node may take
Regions = Iterable[Region | None]  # None is a pause, in which to look at the clock


def count(plan: Plan, regions: Regions | None, limit: int | None, part: Part, allowance: Allowance) -> Count:
    """`regions` may be gone through more than once."""
    graph = plan.adjacency.graph
    enough = enough_for(None if limit is None else limit * plan.divisor)
    value, complete = exact_count(
        lambda modulus: count_all(_searches(plan, regions, part, modulus, False), enough, allowance),
        bound=graph.node_count**plan.size * graph.edge_count ** len(plan.conditions.links),
    )
    return Count(value // plan.divisor, complete)


def find(
    plan: Plan, regions: Regions | None, limit: int | None, part: Part, allowance: Allowance
) -> Generator[np.ndarray, None, bool]:
    return list_all(_searches(plan, regions, part, 0, True), enough_for(limit), allowance)


def find_within(plan: Plan, work: int) -> np.ndarray | None:
    """All the rows, if they fit one batch and take no more than so much work."""
    (search,) = filter(None, _searches(plan, None, WHOLE, 0, True))
    search.advance(work, math.inf)
    return search.take_rows() if search.done else None


def _searches(
    plan: Plan, regions: Regions | None, part: Part, modulus: int, listing: bool
) -> Iterator[Search | None]:
    """One search, started afresh for each region."""
    allowed, positions = plan.shape.allowed, plan.adjacency.positions
    search = Search(plan, allowed if regions is None else np.empty_like(allowed), modulus, listing)
    for region in [allowed] if regions is None else regions:
        if region is None:
            yield None
            continue
        if regions is not None:
            np.bitwise_and(allowed, region[positions], out=search.shape.allowed)
        lists = _candidates(plan, search.shape.allowed)
        # Numbers run from busy nodes to quiet ones, so dealing them out in turn evens the parts' work.
        roots = lists[0] if part[1] == 1 else lists[0][lists[0] % part[1] == part[0]]
        search.start([roots, *lists[1:]])
        yield search


def _candidates(plan: Plan, allowed: np.ndarray) -> list[np.ndarray]:
    ranges = plan.ranges
    return [
        (allowed[slice(*ranges[u])] & signed(1 << u) != 0).nonzero()[0] + ranges[u][0] for u in plan.starts
    ]
