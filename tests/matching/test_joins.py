"""Joins against a brute-force search, on small multigraphs with loops."""

import math
import operator
import random
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest

from starlace.errors import InputError
from starlace.graphs import Column, Graph
from starlace.matching.joins import EARLIER, LATER, Comparison, Hop, Join, Joins, Keep, Trails, Value
from starlace.matching.joins.request import Request
from starlace.matching.schedule import Allowance

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
    "<>": operator.ne,
}


def holds(comparison, first, second):
    values = [
        (side, side.column.to_list()[row]) for side, row in zip(comparison[::2], (first, second), strict=True)
    ]
    if any(value is None for _, value in values):
        return False
    return OPERATORS[comparison.operator](
        *(v if isinstance(v, str) else v * s.scale + s.shift for s, v in values)
    )


def trails(graph, hop, node, edges=()):
    """Each trail from a node, as its edges and its last node."""
    fewest, most = hop.lengths or (1, 1)
    if len(edges) >= fewest and (most is None or len(edges) <= most):
        yield edges, node
    for edge, (source, target) in enumerate(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)):
        if len(edges) == most or edge in edges or (hop.allowed is not None and not hop.allowed[edge]):
            continue
        pair = {EARLIER: edges[-1], LATER: edge} if edges else None
        if pair and not all(holds(link, pair[link.left.place], pair[link.right.place]) for link in hop.chain):
            continue
        if source == node or (target == node and not (hop.directed and graph.directed)):
            yield from trails(graph, hop, source + target - node, (*edges, edge))


def choices(graph, hop):
    found = {}
    for node in range(graph.node_count):
        for edges, end in trails(graph, hop, node):
            found.setdefault((node, end), []).append(edges)
    if hop.shortest:
        for (node, end), paths in found.items():
            found[node, end] = [
                path for path in paths if len(path) == (min(map(len, paths)) if node != end else 0)
            ]
    return found


def brute_force(graph, join):
    options = [choices(graph, hop) for hop in join.hops]
    allowed = [range(graph.node_count) if mask is None else mask.nonzero()[0].tolist() for mask in join.nodes]
    for nodes in product(*allowed):
        if any(nodes[u] == nodes[v] for u, v in join.apart):
            continue
        lists = [
            found.get((nodes[hop.source], nodes[hop.target]), [])
            for hop, found in zip(join.hops, options, strict=True)
        ]
        lists = [
            [()] * (bool(paths) == hop.present) if hop.is_test else paths
            for hop, paths in zip(join.hops, lists, strict=True)
        ]
        for paths in product(*lists):
            used = [(hop.clause, edge) for hop, path in zip(join.hops, paths, strict=True) for edge in path]
            if len(set(used)) == len(used) and all(
                holds(
                    test, *(nodes[side.place] if side.of_node else paths[side.place][0] for side in test[::2])
                )
                for test in join.comparisons
            ):
                yield nodes, paths


def listed(graph, join, starts, keep):
    found = Counter()
    for rows in Joins(graph).rows(join, Allowance(1, None, None), starts, keep):
        paths = []
        for h in keep.hops:
            column = rows.edges[h]
            if isinstance(column, Trails):
                paths.append([tuple(column.edges[a:b].tolist()) for a, b in pairwise(column.offsets)])
                for i, path in enumerate(paths[-1]):
                    nodes = column.nodes[column.offsets[i] + i :]
                    assert all(
                        {*nodes[k : k + 2]} == {graph.sources[e], graph.targets[e]}
                        for k, e in enumerate(path)
                    )
            else:
                paths.append([(edge,) for edge in column.tolist()])
        for i in range(len(rows)):
            nodes = tuple(int(rows.nodes[u][i]) for u in keep.nodes)
            key = int(rows.start[i]) if starts else 0, nodes, tuple(path[i] for path in paths)
            found[key] += 1 if rows.weights is None else int(rows.weights[i])
    return found


def random_graph(rng, nodes, edges):
    def values(count, pool):
        pool = pool + [None] * (rng.random() < 0.3)
        return Column.of([pool[0], *rng.choices(pool, k=count - 1)])

    graph = Graph(nodes, *(rng.choices(range(nodes), k=edges) for _ in "st"), directed=rng.random() < 0.85)
    numbers = [values(edges, [1, 2, 3, 4]), values(edges, [-1.5, -0.0, 0.0, 2.0, 3.5])]
    return graph, numbers, values(nodes, [1, 2, 3]), [values(nodes, [*"abc"]), values(nodes, [*"bd"])]


def random_mask(rng, count):
    return np.array([rng.random() < 0.7 for _ in range(count)]) if rng.random() < 0.3 else None


def random_link(rng, numbers):
    first, second = rng.sample([EARLIER, LATER], 2)
    columns = rng.choice([numbers[:1] * 2, numbers[:1] * 2, numbers])
    right = Value(False, second, columns[1], shift=rng.choice([0, 0, 0, 1]))
    return Comparison(Value(False, first, columns[0]), rng.choice([*OPERATORS][:5]), right)


def random_case(seed, variable):
    rng = random.Random(seed)
    graph, numbers, ranks, texts = random_graph(rng, rng.randint(2, 5), rng.randint(3, 6 if variable else 9))
    size = rng.randint(1, 3 if variable else 4)
    hops = []
    for h in range(rng.randint(variable, 2 if variable else 4)):
        options = {"directed": rng.random() < 0.6, "allowed": random_mask(rng, graph.edge_count)}
        if variable and (h == 0 or rng.random() < 0.3):
            options["lengths"] = rng.choice([0, 1, 1, 1, 2]), rng.choice([1, 2, 3, 4, None])
            options["chain"] = tuple(random_link(rng, numbers) for _ in range(rng.choice([0, 0, 1, 1, 2])))
        elif rng.random() < 0.2:
            options[rng.choice(["absent", "present"])] = True
        ends = (
            [h % size, rng.randrange(size)]
            if rng.random() < 0.5
            else [rng.randrange(h + 1) % size, (h + 1) % size]
        )
        hops.append(Hop(*rng.sample(ends, 2), clause=rng.random() < 0.2, **options))
    real = [h for h, hop in enumerate(hops) if not hop.is_test]
    values = [Value(False, h, c) for h in real if not hops[h].lengths for c in (numbers[0], *numbers)]
    values += [Value(True, rng.randrange(size), ranks)]
    comparisons = []
    for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
        left, right = rng.choice(values), rng.choice(values)
        if rng.random() < 0.3:
            right = right._replace(scale=rng.choice([1, 0.5]), shift=rng.choice([1, -1]))
        if rng.random() < 0.15:
            left, right = (Value(True, rng.randrange(size), rng.choice(texts)) for _ in "lr")
        comparisons.append(Comparison(left, rng.choice([*OPERATORS]), right))
    apart = [pair for pair in combinations(range(size), 2) if rng.random() < 0.15]
    join = Join([random_mask(rng, graph.node_count) for _ in range(size)], hops, comparisons, apart)
    starts = {
        u: np.array(rng.choices(range(-1, graph.node_count), k=4)) for u in range(size) if rng.random() < 0.15
    }
    share = rng.choice([0, 0.3, 1])
    kept = ([v for v in variables if rng.random() < share] for variables in (range(size), real))
    return graph, join, starts, Keep(*kept, distinct=rng.random() < 0.4)


@pytest.fixture(
    params=[2, pytest.param(1000, marks=pytest.mark.kernels)], ids=["tiny batches", "whole batches"]
)
def batch(request, monkeypatch):
    for module in "table", "homing", "trails", "reach":
        monkeypatch.setattr(f"starlace.matching.joins.{module}.BATCH", request.param)
    monkeypatch.setattr("starlace.matching.joins.search._WORTH_CHOOSING", request.param // 1000)
    if request.param == 2:  # and sums wherever they apply
        monkeypatch.setattr(Request, "_work", lambda _, terms, start: 1e6 - sum(len(t.folds) for t in terms))
    return request.param


@pytest.mark.parametrize("variable", [False, True], ids=["single edges", "trails"])
def test_random_joins_agree_with_brute_force(variable, batch):
    for seed in range(batch * 1000, batch * 1000 + 250):
        graph, join, starts, keep = random_case(seed, variable)
        expected = Counter(
            (row, tuple(nodes[u] for u in keep.nodes), tuple(paths[h] for h in keep.hops))
            for nodes, paths in brute_force(graph, join)
            for row in range(4 if starts else 1)
            if all(nodes[u] == given[row] for u, given in starts.items())
        )
        found = listed(graph, join, starts, keep)
        assert set(found) == set(expected) if keep.distinct else dict(found) == dict(expected), seed


def test_shortest_paths_agree_with_brute_force(batch):
    for seed in range(150):
        rng = random.Random(seed + batch)
        graph, numbers, _, _ = random_graph(rng, rng.randint(3, 6), rng.randint(3, 8))
        directed, chain = rng.random() < 0.6, ()
        if rng.random() < 0.5 and ((directed and graph.directed) or not numbers[0].missing.any()):
            operators = ["<", ">"] + ["<=", ">="] * (directed and graph.directed)
            sides = Value(False, EARLIER, numbers[0]), Value(False, LATER, numbers[0])
            chain = (Comparison(sides[0], rng.choice(operators), sides[1]),)
        lengths, masks = (
            (rng.randint(0, 1), rng.choice([2, None])),
            [random_mask(rng, graph.node_count) for _ in "ab"],
        )
        one, every = (
            Join(masks, [Hop(0, 1, directed, None, lengths, 0, kind, chain)]) for kind in ("one", "all")
        )
        expected = Counter((0, nodes, paths) for nodes, paths in brute_force(graph, every))
        assert listed(graph, every, None, Keep([0, 1], [0])) == expected, seed
        found = listed(graph, one, None, Keep([0, 1], [0]))
        assert set(found) <= set(expected), seed
        assert Counter(nodes for _, nodes, _ in found.elements()) == Counter(
            {nodes for _, nodes, _ in expected}
        ), seed


def test_rings_agree_with_brute_force_when_the_search_meets_itself(batch):
    for seed in range(60):
        rng = random.Random(seed + batch)
        graph, numbers, _, _ = random_graph(rng, 3, 7)
        size, directed, link = rng.randint(4, 6), rng.random() < 0.8, random_link(rng, numbers)
        link = link._replace(operator=rng.choice(["<=", ">=", link.operator]))
        if seed % 2:
            hop = Hop(0, rng.randint(0, 1), directed, None, (2, size), chain=(link,) * rng.randint(0, 1))
            join = Join([None] * (hop.target + 1), [hop])
        else:
            hops = [
                Hop(u, (u + 1) % size, directed or u > 0, random_mask(rng, 7), clause=u // 2)
                for u in range(size)
            ]
            tests = [
                link._replace(
                    left=link.left._replace(place=h + link.left.place),
                    right=link.right._replace(place=h + link.right.place),
                )
                for h in range(size - 1)
                if rng.random() < 0.8
            ]
            join = Join([random_mask(rng, 3), *[None] * (size - 1)], hops, tests)
        expected = Counter((0, (), paths) for _, paths in brute_force(graph, join))
        assert listed(graph, join, None, Keep((), range(len(join.hops)))) == expected, seed


@pytest.mark.kernels
def test_windows_and_rings_on_long_rows():
    """Rows longer than a vector of keys, against sums over the matrix of which edge may follow which."""
    random = np.random.default_rng(0)
    sources, targets, times = (
        random.integers(0, 6, 300),
        random.integers(0, 6, 300),
        random.integers(0, 40, 300),
    )
    graph, column = Graph(6, sources, targets), Column.of(times)
    meets = (targets[:, None] == sources).astype(int)
    follows = meets * (times[:, None] < times)
    rising = Comparison(Value(False, EARLIER, column), "<", Value(False, LATER, column))
    soon = Comparison(Value(False, LATER, column), "<=", Value(False, EARLIER, column, shift=3))
    window = Join([None] * 3, [Hop(0, 1), Hop(1, 2)], [rising, soon])
    assert count(graph, window) == (follows * (times <= times[:, None] + 3)).sum()
    ring = Join([None], [Hop(0, 0, lengths=(4, 4), chain=(rising,))])
    assert count(graph, ring) == np.trace(follows @ follows @ follows @ meets)


def count(graph, join):
    return listed(graph, join, None, Keep())[0, (), ()]


def test_trees_are_counted_by_sums_with_their_corrections(monkeypatch):
    monkeypatch.setattr(Request, "_work", lambda _, terms, start: 1e6 - sum(len(t.folds) for t in terms))
    for seed in range(150):
        rng = random.Random(seed)
        graph, size = random_graph(rng, 3, rng.randint(3, 6))[0], rng.randint(2, 5)
        hops = [Hop(*rng.sample([rng.randrange(u), u], 2), rng.random() < 0.5) for u in range(1, size)]
        hops += [Hop(*rng.sample(range(size), 2), absent=True)] * (rng.random() < 0.3)
        apart = [pair for pair in combinations(range(size), 2) if rng.random() < 0.2]
        join = Join([random_mask(rng, 3) for _ in range(size)], hops, apart=apart)
        kept = rng.sample(range(size), rng.randint(0, 1))
        expected = Counter((0, tuple(nodes[u] for u in kept), ()) for nodes, _ in brute_force(graph, join))
        assert dict(listed(graph, join, None, Keep(kept))) == dict(expected), seed


@pytest.mark.kernels
def test_counts_far_beyond_listing_are_exact_or_refused():
    def star(rays):
        return Join([None] * (rays + 1), [Hop(0, ray + 1) for ray in range(rays)])

    graph = Graph(50_001, np.zeros(50_000, int), np.arange(1, 50_001))
    assert count(graph, star(4)) == math.perm(50_000, 4)
    with pytest.raises(InputError, match="64 bits"):
        count(graph, star(5))


def test_a_long_trail_needs_no_recursion():
    graph = Graph(1500, np.arange(1499), np.arange(1, 1500))
    assert count(graph, Join([np.arange(1500) == 0, None], [Hop(0, 1, lengths=(1, None))])) == 1499


def test_a_search_that_finds_nothing_still_sees_a_time_out():
    graph = Graph(31, *zip(*permutations(range(30), 2), strict=True))
    join = Join([None, None], [Hop(0, 1, lengths=(800, None))])
    with pytest.raises(StopIteration) as end:
        next(Joins(graph).rows(join, Allowance(1, 0.01, None)))
    assert end.value.value is False
