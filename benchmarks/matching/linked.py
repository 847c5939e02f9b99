"""Analysts' patterns on payments, nerve cells and crowd workers, against self-joins in DuckDB."""

import csv
import importlib
from argparse import Namespace
from collections.abc import Callable
from itertools import combinations, pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.matching.measure import show, timed
from starlace import Graph, Matcher
from starlace.cypher.parsing import parse


def read_graph(folder: Path, name: str) -> Graph:
    folder = folder / name
    if name == "amlsim":
        return Graph.from_edges(folder / "transactions.csv", source="sourceNodeId", target="targetNodeId")
    if name == "tolokers":
        return Graph.from_edges(folder / "edges.csv.gz", folder / "nodes.tsv", directed=False)
    return Graph.from_edges(folder / "herm_full_edgelist.csv")


def read_patterns(folder: Path) -> list[dict[str, str]]:
    with (folder / "patterns.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _cycle(size: int, timely: bool) -> str:
    edges = [f"e{i}" for i in range(size)]
    tests = [f"{one}.t = {other}.s" for one, other in pairwise([*edges, "e0"])]
    tests += [f"{one}.s <> {other}.s" for one, other in combinations(edges, 2)]
    if timely:
        tests += [f"{one}.time < {other}.time" for one, other in pairwise(edges)]
    else:
        tests += [f"e0.s < {edge}.s" for edge in edges[1:]]
    tables = ", ".join(f"{'edges' if timely else 'pairs'} {edge}" for edge in edges)
    return f"SELECT count(*) FROM {tables} WHERE {' AND '.join(tests)}"


_TRIANGLE = "SELECT count(*) FROM {0} p, {0} q, {0} r WHERE p.t = q.s AND r.s = p.s AND r.t = q.t"
_BANNED = "WITH b AS MATERIALIZED (FROM pairs WHERE s IN (FROM banned) AND t IN (FROM banned))"
SQL = {
    **{f"cycle{size}": _cycle(size, False) for size in (3, 4, 5)},
    **{f"cycle{size}_time": _cycle(size, True) for size in (3, 4, 5)},
    "fanin3_under50": "WITH e AS MATERIALIZED (SELECT s, t FROM edges WHERE value < 50) "
    "SELECT count(*) FROM e p, e q, e r WHERE p.t = q.t AND q.t = r.t AND p.s < q.s AND q.s < r.s",
    "ffl_chemical": "WITH e AS MATERIALIZED (SELECT s, t FROM edges WHERE Type = 'chemical') "
    + _TRIANGLE.format("e"),
    "ffl_any": _TRIANGLE.format("pairs"),
    "banned_triangle": f"{_BANNED} {_TRIANGLE.format('b')}",
    "banned_clique4": f"{_BANNED}, three AS MATERIALIZED (SELECT p.s x, p.t y, q.t z FROM b p, b q, b r "
    "WHERE p.t = q.s AND r.s = p.s AND r.t = q.t) "
    "SELECT count(*) FROM three p, three q, b WHERE p.x = q.x AND p.y = q.y AND b.s = p.z AND b.t = q.z",
    "all_triangles": _TRIANGLE.format("pairs"),
}


def _database(graph: Graph) -> Any:
    """Whole numbers for nodes, no loops, and a table of distinct pairs: none of that is on DuckDB's clock."""
    import polars as pl

    database = importlib.import_module("duckdb").connect(config={"threads": 1})
    columns = {name: column.to_list() for name, column in graph.edge_attributes.items()}
    database.register("raw", pl.DataFrame({"s": graph.sources, "t": graph.targets, **columns}))
    database.execute("CREATE TABLE edges AS FROM raw WHERE s <> t")
    ends = "s, t" if graph.directed else "least(s, t) s, greatest(s, t) t"
    database.execute(f"CREATE TABLE pairs AS SELECT DISTINCT {ends} FROM edges")
    if "banned" in graph.node_attributes:
        banned = graph.node_attributes["banned"].values.nonzero()[0].tolist()
        database.execute("CREATE TABLE banned AS SELECT unnest(?::INTEGER[])", [banned])
    return database


def _best(work: Callable[..., int], expected: int, *arguments: Any) -> float:
    """The best of five runs, or of fewer if they take over a second."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        count, seconds = timed(work, *arguments)
        if count != expected:
            raise SystemExit(f"{arguments[-1]} gave {count}, not {expected}")
        times.append(seconds)
    return min(times)


def _ours(matcher: Matcher, text: str) -> int:
    parse.cache_clear()
    return matcher.count(text, unique=True, threads=1).value


def _theirs(database: Any, sql: str) -> int:
    return database.execute(sql).fetchone()[0]


def patterns(options: Namespace) -> None:
    folder, ready, ratios = options.data / "linked", {}, []
    show("Pattern", "Graph", "Occurrences", "ms", "DuckDB's", "Speed ratio")
    for row in read_patterns(folder)[:: options.every]:
        if row["data"] not in ready:
            graph = read_graph(folder, row["data"])
            matcher, seconds = timed(Matcher, graph)
            ready[row["data"]] = matcher, _database(graph), seconds
        matcher, database, _ = ready[row["data"]]
        expected = int(row["occurrences_by_named_edges"])
        matcher.count(row["pattern"], limit=1)  # compiles
        ours, theirs = (
            _best(_ours, expected, matcher, row["pattern"]),
            _best(_theirs, expected, database, SQL[row["name"]]),
        )
        ratios.append(theirs / ours)
        show(row["name"], row["data"], f"{expected:,}", 1000 * ours, 1000 * theirs, ratios[-1])
    print(f"Geometric mean: {geometric_mean(ratios):.1f} times DuckDB")
    print(
        "Prepared in:", ", ".join(f"{name} {1000 * seconds:.1f} ms" for name, (*_, seconds) in ready.items())
    )
