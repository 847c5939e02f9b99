"""Fifteen questions about payments and flights. A peer's time is that of its fastest wording."""

from argparse import Namespace
from itertools import pairwise
from pathlib import Path

import polars as pl

from benchmarks.matching.databases import (
    Runner,
    compare,
    duckdb_with,
    ladybug_with,
    read_queries,
    show_heading,
    show_means,
)
from starlace import Graph

SCANS = {"payments", "top_receivers", "no_flights_out", "busiest_country_pairs"}  # these search no pattern


def _sql_ring(size: int) -> str:
    edges = [f"e{i}" for i in range(size)]
    tests = [f"{one}.t = {other}.s AND {one}.time < {other}.time" for one, other in pairwise(edges)]
    return (
        f"FROM {', '.join(f'edges {edge}' for edge in edges)} WHERE {' AND '.join(tests)} AND "
        f"{edges[-1]}.t = e0.s"
    )


def _cypher_ring(size: int) -> str:
    """Rising times already keep an edge from coming twice."""
    edges = [f"e{i}" for i in range(size)]
    tests = " AND ".join(f"{one}.time < {other}.time" for one, other in pairwise(edges))
    return f"MATCH (a)-[{']->()-['.join(edges)}]->(a) WHERE {tests}"


def _total(size: int) -> str:
    return f"round({' + '.join(f'e{i}.value' for i in range(size))}, 2)"


# Rising paths of 2 and 3 edges, from which rings are put together by halves.
_HALVES = """WITH p1 AS (SELECT s, t, time a, time b FROM edges),
p2 AS MATERIALIZED (SELECT p.s, e.t, p.a, e.time b FROM p1 p JOIN edges e ON p.t = e.s AND p.b < e.time),
p3 AS MATERIALIZED (SELECT p.s, e.t, p.a, e.time b FROM p2 p JOIN edges e ON p.t = e.s AND p.b < e.time)"""


def _by_halves(size: int) -> str:
    return f"FROM p{size - size // 2} p JOIN p{size // 2} q ON p.t = q.s AND q.t = p.s AND p.b < q.a"


def _levels(first: str, step: str, count: int) -> str:
    steps = (f"l{i} AS MATERIALIZED ({step.format(f'l{i - 1}')})" for i in range(2, count + 1))
    return f"WITH l1 AS MATERIALIZED ({first}), {', '.join(steps)}"


def _all_levels(count: int) -> str:
    return " UNION ALL ".join(f"FROM l{i}" for i in range(1, count + 1))


def _airport(code: str) -> str:
    return f"(SELECT n FROM nodes WHERE code = '{code}')"


SQL = {
    "payments": ["SELECT count(*), round(sum(value)) FROM edges"],
    "top_receivers": [
        "SELECT id, payers, round(total) total FROM (SELECT t, count(DISTINCT s) payers, sum(value) total "
        "FROM edges GROUP BY t HAVING payers >= 5) JOIN nodes ON n = t ORDER BY total DESC LIMIT 3"
    ],
    "ring3_in_time": [f"SELECT count(*) {_sql_ring(3)}", f"{_HALVES} SELECT count(*) {_by_halves(3)}"],
    "ring5_in_time": [f"SELECT count(*) {_sql_ring(5)}", f"{_HALVES} SELECT count(*) {_by_halves(5)}"],
    "rings_2_to_6": [
        start
        + " UNION ALL ".join(f"SELECT {size}, count(*) {ring(size)}" for size in range(2, 7))
        + " ORDER BY 1"
        for start, ring in (("", _sql_ring), (f"{_HALVES} ", _by_halves))
    ],
    "largest_rings": [
        "SELECT id, total FROM ("
        + " UNION ALL ".join(f"SELECT e0.s, {_total(size)} total {_sql_ring(size)}" for size in (3, 4))
        + ") JOIN nodes ON n = s ORDER BY total DESC LIMIT 1"
    ],
    "follow_the_money": [  # only the earliest arrival at each account matters
        _levels(
            "SELECT t, min(time) arrival FROM edges JOIN nodes ON n = s WHERE id = '216' GROUP BY t",
            "SELECT e.t, min(e.time) arrival FROM {} l JOIN edges e ON l.t = e.s AND l.arrival < e.time "
            "GROUP BY e.t",
            6,
        )
        + f" SELECT count(DISTINCT t) FROM ({_all_levels(6)})"
    ],
    "pass_through": [
        "SELECT count(*), count(DISTINCT x.t) FROM edges x JOIN edges y ON x.t = y.s WHERE y.time > x.time "
        "AND y.time <= x.time + 3 AND y.value BETWEEN 0.9 * x.value AND x.value"
    ],
    "fan_in_window": [
        "SELECT count(DISTINCT t) FROM (SELECT x.t FROM (SELECT DISTINCT t, time FROM edges) x JOIN edges y "
        "ON x.t = y.t AND y.s <> y.t AND y.time BETWEEN x.time AND x.time + 2 "
        "GROUP BY x.t, x.time HAVING count(DISTINCT y.s) >= 5)"
    ],
    "paths_of_3": [  # products of degrees, less the walks that repeat an edge
        "SELECT count(*) FROM edges x, edges y, edges z WHERE x.t = y.s AND y.t = z.s "
        "AND x.e <> y.e AND y.e <> z.e AND x.e <> z.e",
        "WITH i AS (SELECT t, count(*) n FROM edges GROUP BY t), o AS (SELECT s, count(*) n FROM edges "
        "GROUP BY s) "
        "SELECT (SELECT sum((i.n - (y.s = y.t)::INT) * (o.n - (y.s = y.t)::INT)) FROM edges y, i, o "
        "WHERE i.t = y.s AND o.s = y.t) "
        "- (SELECT count(*) FROM edges x, edges y WHERE x.t = y.s AND y.t = x.s AND x.e <> y.e)",
    ],
    "never_paid_back": [
        "SELECT count(*) FROM edges x ANTI JOIN edges y ON y.s = x.t AND y.t = x.s WHERE x.value > 500"
    ],
    "no_flights_out": ["SELECT count(*) FROM nodes ANTI JOIN edges ON s = n"],
    "busiest_country_pairs": [
        "SELECT a.country, b.country, count(*) routes, max(miles) FROM edges, nodes a, nodes b "
        "WHERE a.n = s AND b.n = t AND a.country < b.country GROUP BY ALL ORDER BY routes DESC LIMIT 2"
    ],
    "fewest_flights": [
        f"WITH RECURSIVE r(n, hops, ways) AS (SELECT {_airport('AUS')}, 0, 1::BIGINT UNION ALL "
        "SELECT t, hops + 1, sum(ways)::BIGINT FROM r JOIN edges ON s = r.n "
        f"WHERE NOT EXISTS (FROM r WHERE r.n = {_airport('WLG')}) GROUP BY ALL) "
        f"SELECT hops, ways FROM r WHERE n = {_airport('WLG')}"
    ],
    "within_four_flights": [
        _levels(
            f"SELECT DISTINCT t FROM edges WHERE s = {_airport('SIN')}",
            "SELECT DISTINCT t FROM edges WHERE s IN (FROM {})",
            4,
        )
        + f" SELECT count(DISTINCT t) FROM ({_all_levels(4)}) WHERE t <> {_airport('SIN')}"
    ],
}

# Where a question is missing here, LadybugDB takes our text.
LADYBUG = {
    "top_receivers": [
        "MATCH (s)-[x]->(h) WITH h, sum(x.value) AS total, count(DISTINCT s) AS payers WHERE payers >= 5 "
        "RETURN h.id, payers, round(total, 0) AS total ORDER BY total DESC LIMIT 3"
    ],
    "payments": ["MATCH ()-[x]->() RETURN count(*), round(sum(x.value), 0)"],
    "rings_2_to_6": [
        " UNION ALL ".join(
            f"{_cypher_ring(size)} RETURN {size} AS hops, count(*) AS n" for size in range(2, 7)
        )
    ],
    "largest_rings": [
        f"{_cypher_ring(3)} WITH a.id AS three, {_total(3)} AS most ORDER BY most DESC LIMIT 1 "
        f"{_cypher_ring(4)} WITH three, most, a.id AS four, {_total(4)} AS total ORDER BY total DESC LIMIT 1 "
        "RETURN CASE WHEN most > total THEN three ELSE four END, CASE WHEN most > total THEN most ELSE "
        "total END"
    ],
    "follow_the_money": [
        "MATCH (a {id: '216'})-[e*1..6]->(b) WITH b, properties(rels(e), 'time') AS times "
        "WHERE times = list_sort(times) AND list_unique(times) = size(times) RETURN count(DISTINCT b)"
    ],
    "pass_through": [
        "MATCH (s)-[x]->(m)-[y]->(t) WHERE x.time < y.time AND y.time <= x.time + 3 "
        "AND 0.9 * x.value <= y.value AND y.value <= x.value RETURN count(*), count(DISTINCT m)"
    ],
    "fan_in_window": [
        "MATCH ()-[x]->(h) WITH DISTINCT h, x.time AS since MATCH (s)-[y]->(h) WHERE s <> h AND since <= "
        "y.time "
        "AND y.time <= since + 2 WITH h, since, count(DISTINCT s) AS payers WHERE payers >= 5 RETURN "
        "count(DISTINCT h)"
    ],
    "paths_of_3": [
        "MATCH ()-[x]->()-[y]->()-[z]->() WHERE id(x) <> id(y) AND id(y) <> id(z) AND id(x) <> id(z) RETURN "
        "count(*)"
    ],
    "fewest_flights": [
        "MATCH p = (a {code: 'AUS'})-[* ALL SHORTEST 1..30]->(b {code: 'WLG'}) RETURN length(p), count(*)"
    ],
    "within_four_flights": ["MATCH (a {code: 'SIN'})-[* SHORTEST 1..4]->(b) WHERE b <> a RETURN count(*)"],
}


def _loaded(folder: Path, name: str) -> tuple[Graph, Runner, Runner]:
    """The peers get whole numbers for nodes, and edges sorted by source, before their clocks start."""
    if name == "amlsim":
        graph = Graph.from_edges(folder / "transactions.csv", source="sourceNodeId", target="targetNodeId")
        nodes = {"id": [str(id) for id in graph.ids]}
    else:
        graph = Graph.from_edges(folder / "routes.csv", folder / "airports.csv", id="code")
        nodes = {"code": list(graph.ids), "country": graph.node_attributes["country"].to_list()}
    values = {key: column.values for key, column in graph.edge_attributes.items()}
    edges = pl.DataFrame({"s": graph.sources, "t": graph.targets, **values}).sort("s")
    frame = pl.DataFrame(nodes)
    duckdb = duckdb_with(
        {"nodes": frame.with_row_index("n").cast({"n": pl.Int32}), "edges": edges.with_row_index("e")}
    )
    key = frame.to_series()
    columns = ", ".join(f"{name} {'DOUBLE' if edges[name].dtype.is_float() else 'INT64'}" for name in values)
    schema = [
        f"CREATE NODE TABLE N({' STRING, '.join(nodes)} STRING, PRIMARY KEY({key.name}))",
        f"CREATE REL TABLE E(FROM N TO N, {columns})",
    ]
    named = edges.with_columns(s=key.gather(edges["s"]), t=key.gather(edges["t"]))
    return graph, duckdb, ladybug_with(schema, [("N", "", frame), ("E", "", named)])


def investigations(options: Namespace) -> None:
    ready, times = {}, {}
    show_heading()
    for query in read_queries(options.data / "cypher" / "investigations.jsonl")[:: options.every]:
        name, data = query["name"], query["data"]
        if data not in ready:
            ready[data] = _loaded(options.data / "linked" / data, data)
        graph, duckdb, ladybug = ready[data]
        times[name] = compare(
            graph, query, (duckdb, SQL[name]), (ladybug, LADYBUG.get(name, [query["query"]]))
        )
    show_means("that search a pattern", [own for name, own in times.items() if name not in SCANS])
    show_means("in all", list(times.values()))
