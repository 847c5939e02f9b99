"""The graph itself: the angle rule, reachability, codes and repeatability."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Index
from starlace.neighbors.build import build_graph
from starlace.neighbors.linking import Linker
from starlace.neighbors.options import Options
from starlace.neighbors.structures import Space
from starlace.neighbors.vectors import Vectors
from tests.neighbors import oracle
from tests.neighbors.oracle import cloud


def targets(edges, node):
    return [target for target in edges[node].tolist() if target != node]


@given(st.integers(0, 1000), st.integers(2, 12), st.sampled_from([0.0, 30.0, 60.0, 85.0]), st.integers(2, 20))
def test_edges_follow_the_papers_angle_rule(seed, dimensions, angle, degree):
    points, nodes = cloud(30, dimensions, seed), np.arange(30, dtype=np.uint32)
    vectors = Vectors.of(points)
    space = Space(vectors.table, nodes, np.zeros((30, 0), np.uint8), 0)
    linker = Linker(vectors, space, nodes, np.zeros((30, 0), np.uint32), angle, False, 1)
    complete = linker.no_edges(30)
    complete[:, :29] = [np.delete(nodes, node) for node in nodes]
    edges = linker.refine(complete, nodes[:0], 30, degree).edges
    chosen = [oracle.angle_rule(points, node, np.delete(nodes, node), angle, degree) for node in nodes]
    for node in nodes:
        offered = {*chosen[node], *(source for source in nodes if node in chosen[source])}
        expected = (
            offered if len(offered) <= degree else oracle.angle_rule(points, node, offered, angle, degree)
        )
        assert sorted(targets(edges, node)) == sorted(expected)


@pytest.mark.kernels
@pytest.mark.parametrize(("degree", "navigating", "inner"), [(2, 1, False), (5, 3, True), (20, 64, False)])
def test_every_node_is_reachable_within_the_degree(degree, navigating, inner):
    rows = cloud(2200) + 30 * cloud(11, seed=1)[np.arange(2200) % 11]
    edges, starts, _ = build_graph(Vectors.of(rows), inner, Options(8, degree, navigating, 60.0, 0), 1).links
    assert navigating <= len(starts) <= navigating + 16
    assert len(oracle.reachable(edges, starts.tolist())) == len(rows)
    lists = [targets(edges, node) for node in range(len(rows))]
    assert all(len(set(listed)) == len(listed) <= degree for listed in lists)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("rows", "method"),
    [
        (cloud(5300, 200, latent=64), "4-bit codes on 112 axes"),
        (cloud(5300, 50, latent=3), "8-bit codes"),
        (cloud(5300, 2) + 100 * (np.arange(5300) % 3)[:, None], "float32"),
    ],
    ids=["projected", "bytes", "floats"],
)
def test_codes_suit_the_data(rows, method):
    index = Index.build(rows[200:])
    index.add(rows[100:160])
    index.add(rows[160:165])
    index.remove([3, 4])
    assert method in repr(index)
    found = np.searchsorted(index.ids, index.search(rows[:100])[0])
    assert oracle.recall(index.vectors, rows[:100], found) >= 0.93


def test_very_wide_rows_are_projected():
    rows = cloud(5100, 1100)
    index = Index.build(rows[50:])
    assert "axes" in repr(index)
    assert oracle.recall(rows[50:], rows[:50], index.search(rows[:50])[0]) >= 0.93


def test_equal_seeds_give_equal_indexes_at_any_thread_count():
    rows, queries = cloud(10_000, 130), cloud(3000, 130, seed=1)
    one, three = (Index.build(rows, threads=threads, seed=4) for threads in (1, 3))
    assert pickle.dumps(one) == pickle.dumps(three)
    found = one.search(queries, threads=1)[0]
    assert np.array_equal(found, three.search(queries, threads=3)[0])
    assert np.array_equal(found[:20], [one.search(query)[0] for query in queries[:20]])
