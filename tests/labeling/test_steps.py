"""The default method's steps, against slow and obvious versions."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import gamma

from starlace.kernels.copies import merge_copies
from starlace.labeling import diffusion, experts, links, representatives
from starlace.labeling.answers import Taught
from starlace.labeling.lens import Lens
from starlace.labeling.neighborhood import from_graph
from starlace.labeling.pagerank import pagerank
from starlace.labeling.selection import Coverage
from starlace.labeling.views import Projected
from starlace.labeling.weights import Probes, fit_weights
from tests.labeling import oracle

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 30), st.floats(0, 0.4), st.sampled_from([0.5, 0.85, 0.99]))
def test_pagerank_agrees_with_networkx(seed, count, density, damping):
    matrix = sparse.random_array((count, count), density=density, format="csr", rng=seed)  # many rows dangle
    graph = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph)
    expected = nx.pagerank(graph, damping, max_iter=10_000, tol=1e-13)
    np.testing.assert_allclose(pagerank(matrix, damping, 1e-12), list(expected.values()), atol=1e-8)


def test_pagerank_stops_at_its_tolerance():
    matrix = sparse.random_array((50, 50), density=0.05, format="csr", rng=0)
    assert 1e-6 < np.abs(pagerank(matrix, tolerance=0.01) - pagerank(matrix)).sum() < 0.01 / (1 - 0.85)


@pytest.mark.kernels
@given(arrays(np.float32, (30, 3), elements=st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0]), fill=st.nothing()))
def test_copies_share_a_node(table):
    nodes, firsts = merge_copies(table, 1)
    seen = {}
    assert nodes.tolist() == [seen.setdefault(tuple(row), len(seen)) for row in table.tolist()]
    assert firsts.tolist() == [nodes.tolist().index(node) for node in range(len(seen))]


@given(seeds)
def test_a_given_graph_is_read_without_copies(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((25, 1), np.float32)[rng.integers(25, size=40)]
    nodes, firsts = merge_copies(points, 1)
    listed = rng.random((40, 40)) < 0.4
    distances = np.abs(points - points.T)
    found = from_graph(sparse.csr_array((distances[listed], np.nonzero(listed)), (40, 40)), nodes, firsts)
    for node, row in enumerate(firsts):
        others = sorted(set(nodes[listed[row]]) - {node}, key=lambda other: distances[row, firsts[other]])
        assert found.neighbors[node, np.isfinite(found.distances[node])].tolist() == others[:12]


@pytest.mark.kernels
@given(seeds)
def test_diffusion_is_a_personalised_walk(seed):
    rng = np.random.default_rng(seed)
    cell = (np.arange(40) % diffusion.SHARES).astype(np.int16)
    neighbors, weights = rng.integers(40, size=(40, 12), dtype=np.int32), rng.random((40, 12), np.float32)
    walk = np.zeros((40, 40))
    np.add.at(walk, (np.arange(40)[:, None], neighbors), weights / weights.sum(axis=1, keepdims=True))
    expected = start = np.eye(diffusion.SHARES)[cell]
    for _ in range(diffusion._STEPS):
        expected = diffusion._RESTART * start + (1 - diffusion._RESTART) * walk @ expected
    near, shares = diffusion.diffuse(cell, neighbors, weights, 1)
    np.testing.assert_allclose(
        (np.eye(diffusion.SHARES)[near] * shares[:, :, None]).sum(axis=1), expected, atol=1e-5
    )


@pytest.mark.kernels
@given(seeds, st.integers(1, 60))
def test_smoothing_is_personalised_pagerank_over_the_links(seed, count):
    rng = np.random.default_rng(seed)
    points, ends = rng.random((20, 3), np.float32), rng.integers(20, size=(2, count), dtype=np.int32)
    walk = np.eye(20)
    walk[ends[0], ends[1]] = walk[ends[1], ends[0]] = 1
    expected, restart = points, links._SMOOTHING_RESTART
    for _ in range(links._SMOOTHING_STEPS):
        expected = restart * points + (1 - restart) * walk @ expected / walk.sum(axis=1, keepdims=True)
    found = links.link_views(points, ends, 0, 1)["smoothed"]
    np.testing.assert_allclose(found, Projected.fit(expected)[:], atol=5e-3)


def test_the_kernel_is_personalised_pagerank(monkeypatch):
    monkeypatch.setattr(representatives, "_BRIDGE", 0)
    points = np.random.default_rng(0).random((60, 3), np.float32)
    weights = oracle.symmetric_weights(points)
    graph = nx.from_numpy_array(weights)
    walks = [
        list(nx.pagerank(graph, representatives._ALPHA, {node: 1}, 10_000, 1e-10).values()) for node in graph
    ]
    expected = np.array(walks) / weights.sum(axis=1)
    expected /= np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    np.testing.assert_allclose(Lens.build(points, None, 0, 1).cells.kernel, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_experts_and_their_held_out_scores(seed):
    rng = np.random.default_rng(seed)
    lens = Lens.build(rng.random((40, 3), np.float32)[rng.integers(40, size=90)], None, 0, 1)
    taught = Taught(rng.permutation(90)[:30], np.arange(30) % 3, 3)  # with copies that disagree
    targets, points, cell = np.eye(3)[taught.codes], lens.own[taught.rows], lens.cell_of(taught.rows)
    gaussian = np.exp(-experts.WIDTH * np.square(points[:, None] - points).sum(axis=2))
    for expert, gram, ridge in [
        (experts.graph_expert(lens, taught), lens.cells.kernel[np.ix_(cell, cell)], experts._GRAPH_RIDGE),
        (experts.linear_expert(lens.own, taught, 0.3), points @ points.T + 1, 0.3),
        (experts.gaussian_expert(lens.own, taught, 0.1), gaussian, 0.1),
    ]:
        np.testing.assert_allclose(
            expert.scores(taught.rows), oracle.kernel_ridge(gram, targets, ridge), atol=2e-3
        )
        np.testing.assert_allclose(
            expert.held_out(np.arange(30)), oracle.held_out(gram, targets, ridge), atol=2e-3
        )
    for probe, scores in enumerate(experts.neighbor_expert(lens, taught).held_out(np.arange(30))):
        others = Taught(np.delete(taught.rows, probe), np.delete(taught.codes, probe), 3)
        np.testing.assert_allclose(
            experts.neighbor_expert(lens, others).scores(taught.rows[[probe]])[0], scores, atol=1e-6
        )


@settings(max_examples=15)
@given(seeds)
def test_the_weights_are_the_most_probable(seed):
    rng = np.random.default_rng(seed)
    codes, prior = rng.integers(3, size=40), np.array([6.0, 0.1, 1, 0.1])
    scores = rng.normal(size=(40, 3, 4)) + np.eye(3)[codes][:, :, None] * rng.normal(size=4)

    def loss(weights):
        fit = log_softmax(scores @ weights, axis=1)[np.arange(40), codes].sum()
        return -fit - gamma.logpdf(weights, 1 + 0.2 * prior, scale=1 / 0.2).sum()

    own_first = np.take_along_axis(scores, ((codes[:, None] + np.arange(3)) % 3)[:, :, None], axis=1)
    weights, _ = fit_weights(Probes(own_first, np.ones(40)), prior, 0.2)
    assert (weights > 0).all()
    assert loss(weights) < minimize(loss, prior, bounds=[(1e-9, None)] * 4).fun + 0.05


@given(seeds)
def test_coverage_keeps_its_gains_up_to_date(seed):
    rng = np.random.default_rng(seed)
    similarity, columns = rng.random((150, 8), np.float32), rng.integers(8, size=12)
    weights, covered = rng.random(150), rng.random(150) / 2
    coverage = Coverage(similarity, columns, weights, covered)
    for candidate in rng.integers(12, size=3):
        coverage.add(candidate)
        covered = np.maximum(covered, similarity[:, columns[candidate]])
        expected = oracle.coverage_gains(similarity[:, columns], weights, covered)
        np.testing.assert_allclose(coverage.gains(), expected, atol=1e-4)
