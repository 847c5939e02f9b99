"""Counting and listing with the general search."""

from collections.abc import Generator, Iterable, Iterator

import numpy as np

from starlace.matching.general.plan import Plan
from starlace.matching.general.search import Search
from starlace.matching.masks import signed
from starlace.matching.schedule import Allowance, Part, count_all, list_all
from starlace.matching.tally import Count, enough_for, exact_count

Region = list[np.ndarray]  # for each pattern node, the positions of its candidates
Regions = Iterable[Region | None]  # None is a pause, in which to look at the clock


def count(plan: Plan, regions: Regions | None, limit: int | None, part: Part, allowance: Allowance) -> Count:
    """`regions` may be gone through more than once."""
    graph = plan.filters.adjacency.graph
    enough = enough_for(None if limit is None else limit * plan.divisor)
    value, complete = exact_count(
        lambda modulus: count_all(_searches(plan, regions, part, modulus, False), enough, allowance),
        bound=graph.node_count**plan.query.size * graph.edge_count ** len(plan.query.named_edges),
    )
    return Count(value // plan.divisor, complete)


def find(
    plan: Plan, regions: Regions | None, limit: int | None, part: Part, allowance: Allowance
) -> Generator[np.ndarray, None, bool]:
    return list_all(_searches(plan, regions, part, 0, True), enough_for(limit), allowance)


def _searches(
    plan: Plan, regions: Regions | None, part: Part, modulus: int, listing: bool
) -> Iterator[Search | None]:
    """One search, started afresh for each region."""
    allowed = plan.shape.allowed if regions is None else np.zeros_like(plan.shape.allowed)
    search = Search(plan, allowed, modulus, listing)
    for lists in [_candidates(plan)] if regions is None else _candidates_within(plan, regions, allowed):
        if lists is not None:
            # Numbers run from busy nodes to quiet ones, so dealing them out in turn evens the parts' work.
            roots = lists[0] if part[1] == 1 else lists[0][lists[0] % part[1] == part[0]]
            search.start([roots, *lists[1:]])
        yield None if lists is None else search


def _candidates(plan: Plan) -> list[np.ndarray]:
    allowed, ranges = plan.shape.allowed, plan.filters.ranges
    return [
        (allowed[slice(*ranges[u])] & signed(1 << u) != 0).nonzero()[0] + ranges[u][0] for u in plan.starts
    ]


def _candidates_within(
    plan: Plan, regions: Regions, allowed: np.ndarray
) -> Iterator[list[np.ndarray] | None]:
    """Set `allowed` to each region in turn, and give the candidates of the plan's starts."""
    numbers, bits = plan.filters.adjacency.numbers, 1 << np.arange(plan.query.size)
    for region in regions:
        if region is None:
            yield None
            continue
        nodes = numbers[np.concatenate(region)]
        np.bitwise_or.at(allowed, nodes, bits.repeat([*map(len, region)]) & plan.shape.allowed[nodes])
        starts = ((u, np.sort(numbers[region[u]])) for u in plan.starts)
        yield [listed[allowed[listed] & bits[u] != 0] for u, listed in starts]
        allowed[nodes] = 0
