"""Random graphs and patterns, small enough for the oracle."""

from starlace import Graph


def random_graph(random):
    """With loops, parallel edges, labels, types, and attributes that have gaps."""
    size = random.randint(1, 6)
    ends = [(random.randrange(size), random.randrange(size)) for _ in range(random.randint(0, 4 * size))]
    if random.random() < 0.4:
        ends = list({frozenset(pair): pair for pair in ends if pair[0] != pair[1]}.values())

    def column(count, *values):
        return [random.choice(values) for _ in range(count)]

    return Graph(
        [f"id{i}" for i in range(size)],
        [source for source, _ in ends],
        [target for _, target in ends],
        directed=random.random() < 0.6,
        labels=column(size, "A", "A", "A", "B", "C", None),
        types=column(len(ends), "S", "S", "T", "OPTIONAL", None),
        node_attributes={"n": column(size, 0, 1, 1, 2, 3, None), "s": column(size, "x", "y", "z")},
        edge_attributes={"n": column(len(ends), 0.5, 1, 2, 3, 4, None), "s": column(len(ends), "w", "y")},
    )


def random_pattern(random):
    """Cypher text. Many have no labels, types or conditions, so that many have matches and symmetries."""
    fussy = random.choice([0, 0, 0.2, 0.5])
    nodes = [f"v{i}" for i in range(random.randint(1, 5))]
    edges = [f"e{i}" for i in range(random.randint(0, len(nodes) + 1))]

    def sometimes(*options):
        return random.choice(options) if random.random() < fussy else ""

    paths = [f"({node}{sometimes(':A', ':A', ':B', ':A|C', ':Z')})" for node in nodes]
    arrows = random.choice([[">"], [""], [">", ""]])
    for edge in edges:
        ends = random.sample(nodes, 2) if len(nodes) > 1 and random.random() < 0.93 else [nodes[0]] * 2
        types = sometimes(":S", ":S", ":T", ":S|OPTIONAL")
        paths.append(f"({ends[0]})-[{edge}{types}]-{random.choice(arrows)}({ends[1]})")

    def condition():
        a, b, c = (random.choice(nodes + edges * 2) for _ in range(3))
        return random.choice(
            [
                f"{a}.n < {b}.n",
                f"{a}.n >= {b}.n",
                f"{a}.s <> {b}.s",
                f"{a}.n + {b}.n + {c}.n > 3",
                f"{a}.n > 0 AND 0 < {b}.n",
                f"({a}.n = 1 OR {b}.n = 1)",
                f"NOT {a}.n IN [1, {b}.n]",
                " AND ".join(f"{edge}.n < 4" for edge in edges or nodes),
                " AND ".join(f"{x}.n <= {y}.n" for x, y in zip(edges, edges[1:], strict=False))
                or "true = true",
            ]
        )

    conditions = [condition() for _ in range(random.choice([0, 0, 1, 1, 2]))]
    return f"MATCH {', '.join(paths)}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
