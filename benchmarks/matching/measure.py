"""Timing, and tables of times."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.matching.peers import run_daf, write_for_daf
from starlace import Graph, Matcher

LIMIT = 100_000


class Case(NamedTuple):
    cell: str
    query: Graph
    total: int | None = None  # if it is known
    at_least: int = 0


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


def show(*cells: object) -> None:
    texts = (
        f"{cell:,.{max(3 - len(str(int(cell))), 0) + (cell < 1)}f}" if isinstance(cell, float) else str(cell)
        for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)


def check(case: Case, count: int, limit: float) -> None:
    right = count >= min(case.at_least, limit) if case.total is None else count == min(case.total, limit)
    if not right:
        raise SystemExit(f"Wrong count for a query of {case.cell}: {count}")


def prepared(name: str, graph: Graph, query: Graph) -> Matcher:
    """A matcher whose first queries, which compile and prepare, are behind it."""

    def prepare() -> Matcher:
        matcher = Matcher(graph)
        matcher.count(query, limit=1)
        list(matcher.find(query, limit=1))
        return matcher

    prepare()
    matcher, seconds = timed(prepare)
    print(f"{name}: {graph.node_count:,} nodes, {graph.edge_count:,} edges, ready in {1000 * seconds:.0f} ms")
    return matcher


class Pair(NamedTuple):
    """Our seconds and a peer's, which are None after a time-out."""

    cell: str
    ours: float | None
    theirs: float | None


def against_daf(matcher: Matcher, cases: list[Case], daf: Path, timeout: float) -> list[Pair]:
    """Each query runs once. DAF's time-out starts when it should have loaded the graph."""
    runs = [timed(matcher.count, case.query, LIMIT, timeout, threads=1) for case in cases]
    pairs = []
    with TemporaryDirectory() as folder:
        graph, query = write_for_daf(matcher.graph, Path(folder, "graph")), Path(folder, "query")
        _, loading = timed(run_daf, daf, graph, write_for_daf(cases[0].query, query), 1, 60)
        for case, (count, seconds) in zip(cases, runs, strict=True):
            result = run_daf(daf, graph, write_for_daf(case.query, query), LIMIT, timeout + loading)
            finished = count.complete or count.value == LIMIT
            if finished:
                check(case, count.value, LIMIT)
            if finished and result:
                check(case._replace(total=result[0]), count.value, LIMIT)
            pairs.append(Pair(case.cell, seconds if finished else None, result and result[1]))
    return pairs


def show_pairs(pairs: Iterable[Pair], peer: str, timeout: float) -> None:
    """A query that timed out is charged the time-out."""
    cells = defaultdict(list)
    for pair in (pairs := list(pairs)):
        cells[pair.cell].append(pair)
    show("Queries", "Finished", f"by {peer}", "Median ms", f"{peer}'s", "Speed ratio, geometric mean")
    for name, cell in {**cells, "all": pairs}.items():
        ours, theirs = [pair.ours or timeout for pair in cell], [pair.theirs or timeout for pair in cell]
        finished = f"{sum(pair.ours is not None for pair in cell)} of {len(cell)}"
        by_peer = sum(pair.theirs is not None for pair in cell)
        ratio = geometric_mean(theirs) / geometric_mean(ours)
        show(name, finished, by_peer, 1000 * median(ours), 1000 * median(theirs), ratio)
    if both := [pair.theirs / pair.ours for pair in pairs if pair.ours and pair.theirs]:
        print(f"Over the {len(both)} queries that both finished: {geometric_mean(both):.1f} times {peer}")
