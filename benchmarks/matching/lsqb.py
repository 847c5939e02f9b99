"""The nine queries of LDBC's Labelled Subgraph Query Benchmark, on a social network that we generate.

It has LSQB's schema and skewed degrees, but it is not the output of LDBC's generator.
"""

from argparse import Namespace

import numpy as np
import polars as pl

from benchmarks.matching.databases import (
    compare,
    duckdb_with,
    ladybug_with,
    read_queries,
    show_heading,
    show_means,
)
from starlace import Graph
from starlace.graphs import Column

NODES = {
    "Country": 100,
    "City": 1_000,
    "Person": 5_000,
    "Forum": 20_000,
    "Post": 100_000,
    "Comment": 150_000,
    "Tag": 10_000,
    "TagClass": 70,
}
# A type, its two ends, and how many edges to draw; or else the end whose nodes each have exactly one.
EDGES: list[tuple[str, str, str, int | str]] = [
    ("IS_PART_OF", "City", "Country", "s"),
    ("IS_LOCATED_IN", "Person", "City", "s"),
    ("HAS_MEMBER", "Forum", "Person", 200_000),
    ("CONTAINER_OF", "Forum", "Post", "t"),
    ("REPLY_OF", "Comment", "Post", "s"),
    ("HAS_TAG", "Post", "Tag", 80_000),
    ("HAS_TAG", "Comment", "Tag", 200_000),
    ("HAS_TYPE", "Tag", "TagClass", "s"),
    ("KNOWS", "Person", "Person", 70_000),
    ("HAS_CREATOR", "Post", "Person", "s"),
    ("HAS_CREATOR", "Comment", "Person", "s"),
    ("LIKES", "Person", "Post", 70_000),
    ("LIKES", "Person", "Comment", 90_000),
    ("HAS_INTEREST", "Person", "Tag", 100_000),
]

# Tables are by type, and `knows` has both directions. The second wordings count by sums, as our planner does.
_TAGS = "FROM has_tag a, reply_of r, has_tag b WHERE a.s = r.t AND b.s = r.s AND a.t <> b.t"
_INTERESTS = (
    "WITH i AS (SELECT s, count(*) n FROM has_interest GROUP BY s) SELECT sum(n) FROM knows p, knows q, i "
)
_FRIENDS = "WHERE p.t = q.s AND q.t = i.s AND p.s <> q.t"
_DEGREES = (
    "WITH l AS (SELECT t, count(*) n FROM likes GROUP BY t), r AS (SELECT t, count(*) n FROM reply_of GROUP "
    "BY t) "
    "SELECT sum(coalesce(l.n, 1) * coalesce(r.n, 1)) FROM has_tag h JOIN has_creator c USING (s) "
    "{0} JOIN l ON l.t = h.s {0} JOIN r ON r.t = h.s"
)
_LIKED = (
    "SELECT count(*) FROM has_tag h JOIN has_creator c USING (s) {0} JOIN likes l ON l.t = h.s {0} "
    "JOIN reply_of r ON r.t = h.s"
)
SQL = {
    "q1": [
        "SELECT count(*) FROM is_part_of p, is_located_in l, has_member m, container_of c, reply_of r, "
        "has_tag h, "
        "has_type y WHERE p.s = l.t AND l.s = m.t AND m.s = c.s AND c.t = r.t AND r.s = h.s AND h.t = y.s",
        "SELECT sum(members * tags) FROM (SELECT m.s, count(*) members FROM is_part_of p, is_located_in l, "
        "has_member m "
        "WHERE p.s = l.t AND l.s = m.t GROUP BY m.s) JOIN (SELECT c.s, count(*) tags FROM container_of c, "
        "reply_of r, "
        "has_tag h, has_type y WHERE c.t = r.t AND r.s = h.s AND h.t = y.s GROUP BY c.s) USING (s)",
    ],
    "q2": [
        "SELECT count(*) FROM knows k, has_creator a, reply_of r, has_creator b "
        "WHERE a.t = k.s AND a.s = r.s AND r.t = b.s AND b.t = k.t"
    ],
    "q3": [
        "WITH c AS (SELECT l.s, p.t FROM is_located_in l, is_part_of p WHERE l.t = p.s), k AS MATERIALIZED "
        "(SELECT k.s, k.t FROM knows k, c a, c b WHERE k.s = a.s AND k.t = b.s AND a.t = b.t) "
        "SELECT count(*) FROM k p, k q, k r WHERE p.t = q.s AND q.t = r.s AND r.t = p.s"
    ],
    "q4": [_LIKED.format(""), _DEGREES.format("")],
    "q5": [f"SELECT count(*) {_TAGS}"],
    "q6": [
        _INTERESTS + _FRIENDS,
        "SELECT sum((d.n - 1) * i.n) FROM knows k, (SELECT s, count(*) n FROM knows GROUP BY s) d, "
        "(SELECT s, count(*) n FROM has_interest GROUP BY s) i WHERE k.s = d.s AND k.t = i.s",
    ],
    "q7": [_LIKED.format("LEFT"), _DEGREES.format("LEFT")],
    "q8": [f"SELECT count(*) {_TAGS} AND NOT EXISTS (FROM has_tag c WHERE c.s = r.s AND c.t = a.t)"],
    "q9": [f"{_INTERESTS}{_FRIENDS} AND NOT EXISTS (FROM knows r WHERE r.s = p.s AND r.t = q.t)"],
}


def _network() -> tuple[dict[str, np.ndarray], list[pl.DataFrame]]:
    random = np.random.default_rng(0)
    numbers = dict(
        zip(
            NODES,
            np.split(np.arange(sum(NODES.values()), dtype=np.int32), np.cumsum([*NODES.values()])),
            strict=False,
        )
    )
    fame = {label: random.lognormal(0, 1.2, size) for label, size in NODES.items()}
    tables = []
    for _, source, target, how in EDGES:
        labels = {"s": source, "t": target}
        size = NODES[labels[how]] if isinstance(how, str) else how
        ends = {
            end: numbers[label]
            if end == how
            else random.choice(numbers[label], size, p=fame[label] / fame[label].sum())
            for end, label in labels.items()
        }
        table = pl.DataFrame(ends)
        if source == target:
            table = table.filter(pl.col("s") != pl.col("t")).select(
                s=pl.min_horizontal("s", "t"), t=pl.max_horizontal("s", "t")
            )
        tables.append(table.unique().sort("s", "t"))
    return numbers, tables


def _graph(tables: list[pl.DataFrame]) -> Graph:
    edges, types = pl.concat(tables), [type for type, *_ in EDGES]
    labels = [f"{label};Message" if label in ("Post", "Comment") else label for label in NODES]
    return Graph(
        sum(NODES.values()),
        edges["s"].to_numpy(),
        edges["t"].to_numpy(),
        labels=Column.from_codes(np.repeat(range(len(NODES)), [*NODES.values()]), labels),
        types=Column.from_codes(np.repeat(range(len(tables)), [*map(len, tables)]), types),
    )


def lsqb(options: Namespace) -> None:
    numbers, tables = _network()
    graph, types = _graph(tables), [type for type, *_ in EDGES]
    by_type = {
        type: pl.concat(table for own, table in zip(types, tables, strict=True) if own == type)
        for type in types
    }
    by_type["KNOWS"] = pl.concat([by_type["KNOWS"], by_type["KNOWS"].select(s="t", t="s")])
    schema = [f"CREATE NODE TABLE {label}(id INT32, PRIMARY KEY(id))" for label in NODES]
    for type in by_type:
        ends = ", ".join(f"FROM {source} TO {target}" for own, source, target, _ in EDGES if own == type)
        schema.append(f"CREATE REL TABLE {type}({ends})")
    copies = [(label, "", pl.DataFrame({"id": ids})) for label, ids in numbers.items()]
    copies += [
        (type, f"(from='{s}', to='{t}')", table) for (type, s, t, _), table in zip(EDGES, tables, strict=True)
    ]
    duckdb, ladybug = duckdb_with(by_type), ladybug_with(schema, copies)

    print(f"{graph.node_count:,} nodes, {graph.edge_count:,} edges")
    show_heading()
    times = []
    for query in read_queries(options.data / "cypher" / "lsqb.jsonl")[:: options.every]:
        del query["rows"]  # those of another graph
        theirs = query["query"].replace(":Message", ":Post:Comment")
        times.append(compare(graph, query, (duckdb, SQL[query["name"]]), (ladybug, [theirs])))
    show_means("in all", times)
