import pickle
from functools import reduce
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from starlace import Graph, InputError
from starlace.matching.masks import mask_of, members
from starlace.matching.ssmgnn import Ssmgnn, diagrams, regions, train
from starlace.matching.ssmgnn.diagrams import Space
from starlace.matching.ssmgnn.operations import both, build, cofactor, either, exists, list_keys, raise_block
from starlace.matching.ssmgnn.order import matching_order
from starlace.matching.ssmgnn.regions import Prepared
from tests.matching.ssmgnn.cases import pattern_of, random_case, random_network, seeds, skeleton_matches


def regions_of(method, pattern):
    found = method.regions(pattern)
    return found.plan.order.tolist(), [region.tolist() for region in found if region is not None]


def rows_of(space, diagram):
    keys, bits = np.empty(500_000, np.int64), space.bits
    keys = keys[: space.run(list_keys, diagram, 3 * bits - 1, 0, keys)].tolist()
    return {(key >> 2 * bits, (key >> bits) % 2**bits, key % 2**bits) for key in keys}


def all_rows(method, plan):
    """Those of each diagram."""
    return [rows_of(*found) for found in method.symbolic.regions(plan) if found is not None]


def explicit_regions(method, plan):
    """R as a set of (root, x, y), built one root at a time."""
    joined = set(zip(*(ends.tolist() for ends in method.filter.links.nonzero()), strict=True))
    candidates = [set(codes.tolist()) for codes in np.split(plan.codes, plan.ends[1:-1])]

    def edges(upper, lower):
        pairs = [(candidates[u], candidates[w]) for u in upper for w in lower if plan.neighbors[u] >> w & 1]
        return {(x, y) for x, y in joined if any(x in xs and y in ys for xs, ys in pairs)}

    triples, layers = set(), [[*members(mask)] for mask in plan.layers.tolist()]
    for root in candidates[layers[0][0]]:
        frontier, region = {root}, set()
        for above, layer in pairwise(layers):
            entering = {(x, y) for x, y in edges(above, layer) if x in frontier}
            frontier = {y for _, y in entering}
            region |= entering | {pair for pair in edges(layer, layer) if set(pair) <= frontier}
            if not all(frontier & candidates[node] for node in layer):
                break
        else:
            triples |= {(root, x, y) for x, y in region}
    return triples


@pytest.mark.kernels
@given(st.sampled_from([2, 6, 7, 9]), seeds)
def test_operations_agree_with_sets(bits, generator):
    codes = generator.integers(0, 1 << bits, 5)
    with mock.patch.object(diagrams, "_FEWEST_SLOTS", 2):
        space = Space(bits)
    ones, others = (
        {*map(tuple, generator.choice(codes, (size, 3)).tolist())} for size in generator.integers(0, 60, 2)
    )

    def relation(rows, last=0):
        """Over as many blocks as a row has codes, from block `last` up."""
        keys = np.array(sorted(reduce(lambda key, code: key << bits | code, row) for row in rows), np.int64)
        return space.run(
            build, keys << last * bits, (last + len(next(iter(rows), [0]))) * bits - 1, last * bits
        )

    bits = space.bits
    one, other = relation(ones), relation(others)
    assert rows_of(space, one) == ones
    assert space.run(both, one, other) == relation(ones & others)
    assert space.run(either, one, other) == relation(ones | others)
    assert space.run(exists, one, 2 * bits, bits) == relation({(x, y) for _, x, y in ones})
    assert space.run(exists, one, bits, 2 * bits) == relation({(y,) for *_, y in ones})
    assert space.run(exists, one, 0, 2 * bits) == relation({(z,) for z, *_ in ones}, 2)
    assert space.run(cofactor, one, 2 * bits, codes[0]) == relation(
        {row[1:] for row in ones if row[0] == codes[0]}
    )
    assert space.run(raise_block, space.run(exists, one, bits, bits), bits) == relation(
        {(z, y) for z, _, y in ones}, 1
    )


@settings(max_examples=150)
@given(seeds, st.sampled_from([0, 20, regions.MOST_NODES]))
def test_the_diagram_holds_the_explicit_regions_and_they_hold_each_match_once(generator, most_nodes):
    graph, pattern = random_case(generator)
    with (
        mock.patch.object(regions, "MOST_NODES", most_nodes),
        mock.patch.object(diagrams, "_FEWEST_SLOTS", 2),
    ):
        method = Ssmgnn(graph, random_network(generator))
        plan = method.regions(pattern).plan
        order, found = regions_of(method, pattern)
        if any(plan.neighbors):
            rows = all_rows(method, plan)
            assert set().union(*rows) == explicit_regions(method, plan)
            assert len(rows) == 1 or most_nodes < 100
    assert sorted(order) == list(range(len(pattern.nodes)))
    for taken in skeleton_matches(graph, pattern):
        assert sum(all(region[x] >> u & 1 for u, x in enumerate(taken)) for region in found) == 1


def test_a_data_node_serves_in_several_layers():
    """With a set of visited nodes, B2 would be spent in the first layer, and C never reached."""
    method = Ssmgnn(Graph(4, [0, 0, 1, 2], [1, 2, 2, 3], labels=list("ABBC")))
    path = method.regions(pattern_of("ABBC", [(0, 1), (1, 2), (2, 3)])).plan.neighbors
    plan = Prepared(path, *map(np.array, ([0, 1, 2, 1, 2, 3], [0, 1, 3, 5, 6], [0, 1, 2, 3], [1, 2, 4, 8])))
    (rows,) = all_rows(method, plan)
    assert {(root, y) for root, _, y in rows} == {(0, 1), (0, 2), (0, 3)}


def test_the_order_goes_by_ratio_then_layer_then_ordered_neighbors():
    around = [[1, 2, 3], [0, 3], [0, 4, 5], [0, 1], [2], [2], [7], [6], []]
    # Node 3 has a lower ratio than node 2, and passes it by its edge to node 1. Node 5 waits for its layer.
    counts = [1, 2, 4, 100, 10, 1, 9, 5, 1]
    order, layers = matching_order(np.array([*map(mask_of, around)]), np.cumsum([0, *counts]))
    assert order.tolist() == [0, 1, 3, 2, 5, 4, 7, 6, 8]
    assert [[*members(mask)] for mask in layers.tolist()] == [[0], [1, 2, 3], [4, 5]]


def test_patterns_that_cannot_match_have_no_region():
    method = Ssmgnn(Graph(2, [0], [1], labels=["A", "B"]))
    assert regions_of(method, pattern_of("AZ", [(0, 1)]))[1] == []
    assert regions_of(method, pattern_of([[]] * 3, [(0, 1)]))[1] == []
    assert regions_of(Ssmgnn(Graph(0, [], [])), pattern_of([[]], []))[1] == []


def test_a_store_that_fills_up_loses_and_repeats_no_region():
    generator = np.random.default_rng(0)
    graph = Graph(200, *generator.integers(0, 200, (2, 900)))
    pattern = pattern_of([[]] * 4, [(0, 1), (1, 2), (2, 0), (2, 3)])
    with mock.patch.object(regions, "MOST_NODES", 2_000), mock.patch.object(diagrams, "_FEWEST_SLOTS", 2):
        method = Ssmgnn(graph, train(graph, steps=0))
        plan = method.regions(pattern).plan
        rows = all_rows(method, plan)
    assert len(rows) > 1
    assert sorted(row for part in rows for row in part) == sorted(explicit_regions(method, plan))


def test_a_search_left_open_and_pickling_change_nothing():
    generator = np.random.default_rng(0)
    method = Ssmgnn(Graph(19, *generator.integers(0, 19, (2, 60))))
    pattern = pattern_of([[]] * 4, [(0, 1), (1, 2), (2, 0), (2, 3)])
    expected, left_open = regions_of(method, pattern), iter(method.regions(pattern))
    first = next(left_open)
    assert regions_of(method, pattern) == expected
    assert [region.tolist() for region in [first, *left_open] if region is not None] == expected[1]
    assert regions_of(pickle.loads(pickle.dumps(method)), pattern) == expected


def test_refusals():
    with pytest.raises(InputError, match="100,000 nodes"):
        Ssmgnn(Graph(100_001, [], []))
    with pytest.raises(InputError, match=r"Network\.load"):
        Ssmgnn(Graph(1, [], []), "a file name")
