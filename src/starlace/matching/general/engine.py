"""Counting and listing with the general search."""

from collections.abc import Generator, Iterable, Iterator

import numpy as np

from starlace.matching.general.plan import Plan
from starlace.matching.general.search import Search, candidates
from starlace.matching.masks import signed
from starlace.matching.schedule import Allowance, Part, count_all, list_all
from starlace.matching.tally import Count, enough_for, exact_count

Region = list[np.ndarray]  # for each pattern node, the positions of its candidates
Regions = Iterable[Region | None]  # None is a pause, in which to look at the clock


def count(plan: Plan, regions: Regions | None, part: Part, limit: int | None, allowance: Allowance) -> Count:
    """`regions` may be gone through more than once."""
    enough = enough_for(None if limit is None else limit * plan.divisor)
    value, complete = exact_count(
        lambda modulus: count_all(_searches(plan, regions, part, modulus, False), enough, allowance),
        bound=len(plan.shape.allowed) ** plan.query.size,
    )
    return Count(value // plan.divisor, complete)


def find(
    plan: Plan, regions: Regions | None, part: Part, limit: int | None, allowance: Allowance
) -> Generator[np.ndarray, None, bool]:
    return list_all(_searches(plan, regions, part, 0, True), enough_for(limit), allowance)


def _searches(
    plan: Plan, regions: Regions | None, part: Part, modulus: int, listing: bool
) -> Iterator[Search | None]:
    def search(allowed: np.ndarray) -> Search:
        roots = candidates(plan, allowed, plan.starts[0])
        # Numbers run from busy nodes to quiet ones, so dealing them out in turn evens the parts' work.
        return Search(plan, allowed, roots[roots % part[1] == part[0]], modulus, listing)

    if regions is None:
        yield search(plan.shape.allowed)
    else:
        yield from (None if region is None else search(_within(plan, region)) for region in regions)


def _within(plan: Plan, region: Region) -> np.ndarray:
    allowed = np.zeros_like(plan.shape.allowed)
    for u, positions in enumerate(region):
        allowed[plan.filters.adjacency.numbers[positions]] |= signed(1 << u)
    return allowed & plan.shape.allowed
