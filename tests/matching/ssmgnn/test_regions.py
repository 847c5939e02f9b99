import pickle
import subprocess
import sys
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlace import Graph, InputError
from starlace.matching.ssmgnn import Ssmgnn, regions, train
from starlace.matching.ssmgnn.diagrams import Space, X, Y, Z
from starlace.matching.ssmgnn.order import matching_order
from starlace.matching.ssmgnn.skeleton import pattern_skeleton
from tests.matching.ssmgnn.cases import pattern_of, random_case, random_network, seeds, skeleton_matches


def regions_of(method, pattern):
    order, found = method.regions(pattern)
    return order, [[nodes.tolist() for nodes in region] for region in found if region is not None]


def rows_of(space, diagram):
    def rest(part, block):
        others = [other for other in (X, Y) if other > block]
        heads = part
        for other in others:
            heads = space.exists(other, heads)
        codes = space.codes(heads, block, {}).tolist()
        if not others:
            return {(code,) for code in codes}
        return {(code, *tail) for code in codes for tail in rest(space.at(part, block, code), others[0])}

    return rest(diagram, Z)


def explicit_regions(graph, plan):
    """R as a set of (root, x, y), built one root at a time."""
    joined = {(u, v) for u, v in zip(graph.sources.tolist(), graph.targets.tolist(), strict=True) if u != v}
    joined |= {(v, u) for u, v in joined}

    def edges(upper, lower):
        pairs = [(plan.candidates[u], plan.candidates[w]) for u in upper for w in lower if plan.links[u, w]]
        return {(x, y) for x, y in joined if any(x in xs and y in ys for xs, ys in pairs)}

    triples, layers = set(), plan.components[0]
    for root in plan.candidates[layers[0][0]].tolist():
        frontier, region = {root}, set()
        for above, layer in pairwise(layers):
            entering = {(x, y) for x, y in edges(above, layer) if x in frontier}
            frontier = {y for _, y in entering}
            region |= entering | {pair for pair in edges(layer, layer) if set(pair) <= frontier}
            if not all(frontier & set(plan.candidates[node]) for node in layer):
                break
        else:
            triples |= {(root, x, y) for x, y in region}
    return triples


@given(st.integers(1, 9), st.data())
def test_relations_come_back_whole(size, data):
    rows = data.draw(st.lists(st.tuples(*[st.integers(0, size - 1)] * 3), max_size=40))
    space = Space(size, 1 << 16, 1 << 8)
    diagram = space.relation((Z, X, Y), *np.array(rows, int).reshape(-1, 3).T)
    assert (rows_of(space, diagram), space.count(diagram)) == (set(rows), len(set(rows)))


@settings(max_examples=150)
@given(seeds, st.sampled_from([0, 5, regions.STEP_EDGES]))
def test_the_diagram_holds_the_explicit_regions_and_they_hold_each_match_once(generator, step_edges):
    graph, pattern = random_case(generator)
    method = Ssmgnn(graph, random_network(generator))
    plan, symbolic = method.plan(pattern), method.symbolic
    with mock.patch.object(regions, "STEP_EDGES", step_edges):
        order, found = regions_of(method, pattern)
        if plan.links.any():
            diagrams = [diagram for diagram in method.diagrams(plan) if diagram is not None]
            rows = [row for diagram in diagrams for row in rows_of(symbolic.space, diagram)]
            assert {tuple(symbolic.nodes[list(row)]) for row in rows} == explicit_regions(graph, plan)
            assert len(diagrams) == 1 or step_edges < 10
    assert sorted(order) == list(range(len(pattern.nodes)))
    assert all(nodes and nodes == sorted(nodes) for region in found for nodes in region)
    for taken in skeleton_matches(graph, pattern):
        assert sum(all(map(list.__contains__, region, taken)) for region in found) == 1


def test_a_data_node_serves_in_several_layers():
    """With a set of visited nodes, B2 would be spent in the first layer, and C never reached."""
    graph = Graph(4, [0, 0, 1, 2], [1, 2, 2, 3], labels=list("ABBC"))
    method = Ssmgnn(graph)
    pattern = pattern_of("ABBC", [(0, 1), (1, 2), (2, 3)])
    plan = method.plan(pattern)._replace(
        candidates=[np.array(nodes) for nodes in ([0], [1, 2], [1, 2], [3])],
        components=[[[0], [1], [2], [3]]],
    )
    (diagram,) = (diagram for diagram in method.diagrams(plan) if diagram is not None)
    assert [(root, nodes.tolist()) for root, nodes in method.symbolic.split(diagram)] == [(0, [1, 2, 3])]


def test_the_order_goes_by_ratio_then_layer_then_ordered_neighbors():
    ends = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 4), (2, 5), (6, 7)]
    links = pattern_skeleton(pattern_of([[]] * 9, ends))
    # Node 3 has a lower ratio than node 2, and passes it by its edge to node 1. Node 5 waits for its layer.
    counts = [1, 2, 4, 100, 10, 1, 9, 5, 1]
    assert matching_order(links, counts) == [[[0], [1, 3, 2], [5, 4]], [[7], [6]], [[8]]]


def test_patterns_that_cannot_match_have_no_region():
    method = Ssmgnn(Graph(2, [0], [1], labels=["A", "B"]))
    assert regions_of(method, pattern_of("AZ", [(0, 1)]))[1] == []
    assert regions_of(method, pattern_of([[]] * 3, [(0, 1)]))[1] == []
    assert regions_of(Ssmgnn(Graph(0, [], [])), pattern_of([[]], []))[1] == []


def test_a_full_store_of_diagrams_is_replaced_and_no_region_is_lost_or_repeated():
    generator = np.random.default_rng(0)
    graph = Graph(200, *generator.integers(0, 200, (2, 900)))
    network, pattern = train(graph, steps=0), pattern_of([[]] * 4, [(0, 1), (1, 2), (2, 0), (2, 3)])
    with mock.patch.object(regions, "STEP_EDGES", 2_000):
        expected = regions_of(Ssmgnn(graph, network), pattern)
        with mock.patch.multiple(regions, _MIN_CAPACITY=0, _CAPACITY_A_LINK=3, _GARBAGE_A_LINK=0):
            method = Ssmgnn(graph, network)
            assert regions_of(method, pattern) == expected
    assert method.symbolic.growth > 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_many_matchers_fit_under_a_memory_cap_and_too_large_a_store_is_an_error():
    program = """
import resource
from starlace import Graph, Matcher
from starlace.matching.ssmgnn import diagrams, train
graph = Graph(4, [0, 1, 2, 2], [1, 2, 0, 3])
network = train(graph, steps=0)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (3 << 30),) * 2)
matchers = [Matcher(graph, method="ssmgnn", network=network) for _ in range(10)]
print({matcher.count("MATCH (a)-->(b)-->(c)", threads=1).value for matcher in matchers})
try:
    diagrams.Space(4, 1 << 30, 64)
except MemoryError:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["{4}", "refused"]


def test_garbage_collection_and_pickling_change_nothing():
    generator = np.random.default_rng(0)
    method = Ssmgnn(Graph(19, *generator.integers(0, 19, (2, 60))))
    pattern = pattern_of([[]] * 4, [(0, 1), (1, 2), (2, 0), (2, 3)])
    expected = regions_of(method, pattern)
    with mock.patch.object(regions, "_GARBAGE", 0):
        assert regions_of(method, pattern) == expected
    assert method.symbolic.space.manager.gc_count()
    assert regions_of(pickle.loads(pickle.dumps(method)), pattern) == expected


def test_refusals():
    with pytest.raises(InputError, match="100,000 nodes"):
        Ssmgnn(Graph(100_001, [], []))
    with pytest.raises(InputError, match=r"Network\.load"):
        Ssmgnn(Graph(1, [], []), "a file name")
