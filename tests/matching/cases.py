"""Random graphs and patterns, small enough for the oracle."""

from itertools import combinations, pairwise, permutations, product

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
    unnamed = random.sample(edges, random.choice([0, len(edges) // 2, len(edges)]))
    for edge in edges:
        ends = random.sample(nodes, 2) if len(nodes) > 1 and random.random() < 0.93 else [nodes[0]] * 2
        types = sometimes(":S", ":S", ":T", ":S|OPTIONAL")
        paths.append(
            f"({ends[0]})-[{edge * (edge not in unnamed)}{types}]-{random.choice(arrows)}({ends[1]})"
        )
    edges = [edge for edge in edges if edge not in unnamed]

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
                " AND ".join(f"{x}.n <= {y}.n" for x, y in pairwise(edges)) or "true = true",
            ]
        )

    conditions = [condition() for _ in range(random.choice([0, 0, 1, 1, 2]))]
    return f"MATCH {', '.join(paths)}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")


def simple_graph(size, edges, labels=None, directed=False):
    edges = list(edges)
    sources, targets = [source for source, _ in edges], [target for _, target in edges]
    return Graph(size, sources, targets, directed=directed, labels=labels or ["A"] * size)


def clique(size):
    return simple_graph(size, combinations(range(size), 2))


def star(leaves):
    return simple_graph(leaves + 1, [(0, leaf + 1) for leaf in range(leaves)])


def path(size):
    return simple_graph(size, pairwise(range(size)))


def graph_with_twins(random, size, density, names, directed=False):
    """A random graph whose nodes come in classes. The twins of a class are all joined or all apart."""
    classes = [random.randrange(size) for _ in range(size)]
    labels = [random.choice(names) for _ in range(size)]
    joined = {pair for pair in product(range(size), repeat=2) if random.random() < density}
    pairs = permutations(range(size), 2) if directed else combinations(range(size), 2)
    classes.sort()
    edges = [(x, y) for x, y in pairs if (classes[x], classes[y]) in joined]
    return simple_graph(size, edges, [labels[c] for c in classes], directed)


def tree_with_chords(random, size, names, directed=False):
    """Now and then it lacks one of the tree's edges, and so is disconnected."""
    edges = {(random.randrange(u), u) for u in range(1, size) if random.random() < 0.95}
    edges |= {tuple(sorted(random.sample(range(size), 2))) for _ in range(random.choice([0, 1, 1, 2, 4]))}
    edges = [edge[:: random.choice([1, -1])] for edge in sorted(edges)]
    return simple_graph(size, edges, [random.choice(names) for _ in range(size)], directed)
