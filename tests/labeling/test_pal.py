import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import InputError, Labeler
from starlace.labeling import PAL
from starlace.labeling.pal import tree as trees
from starlace.labeling.pal.rounds import blocks, play
from starlace.labeling.pal.tree import Tree, grow_tree, ranking
from tests.labeling import oracle

point_sets = st.builds(
    lambda seed, count: np.random.default_rng(seed).normal(size=(count, 3)),
    st.integers(0, 999),
    st.integers(2, 30),
)


@given(point_sets)
def test_ranking_is_pagerank_over_theta_neighbourhoods(points):
    graph = nx.empty_graph(len(points))
    graph.add_edges_from(
        (i, j) for i in graph for j in range(i) if oracle.pal_similarity(*points[[i, j]]) >= 0.3
    )
    scores = nx.pagerank(graph, 0.7, max_iter=1000, tol=1e-12)
    ranked = [scores[node] for node in ranking(points, PAL(theta=0.3, damping=0.7), 0, 1)]
    np.testing.assert_allclose(ranked, sorted(scores.values(), reverse=True), atol=1e-7)


@given(point_sets, st.floats(0.1, 0.6))
def test_tree_and_blocks(points, threshold):
    tree = grow_tree(points, 1)
    assert tree.parents.tolist() == oracle.pal_parents(points)
    kept = nx.empty_graph(len(points))
    for child, parent in enumerate(tree.parents):
        if parent >= 0 and oracle.pal_similarity(points[child], points[parent]) >= threshold:
            kept.add_edge(child, parent)
    block = blocks(tree, threshold)
    assert {frozenset(np.flatnonzero(block == name)) for name in block} == set(
        map(frozenset, nx.connected_components(kept))
    )


def test_a_block_with_enough_agreeing_answers_is_settled():
    # Two blocks, 0 2 4 6 and 1 3 5 7, once the weak edges to 8 and 9 are cut.
    parents, similarities = [-1, -1, 0, 1, 0, 1, 2, 3, 6, 7], [0, 0, *[0.9] * 6, 0.2, 0.3]
    tree, askable = Tree(np.array(parents), np.array(similarities)), np.ones(10, bool)
    answers, asked = np.full(10, -1), []
    truth = np.array([0, 1, 0, 0, 0, 1, 0, 1, 1, 1])
    while questions := play(tree, answers, 2, askable, 1).questions:
        answers[questions] = truth[questions]
        asked += questions
    assert asked[:2] == [1, 0]  # the first round cuts 8 off, so the other block is the larger
    assert set(range(10)) - set(asked) == {4, 6}  # the other block disagrees, and is asked about to the end
    assert (play(tree, answers, 2, askable, 0).votes.argmax(axis=1) == truth).all()


def test_the_top_rows_are_asked_about_first():
    X, y = oracle.blobs([50, 50])
    options = PAL(top=0.1)
    top = ranking(X.astype(float), options, 0, 1)[:10]
    assert set(oracle.answer(Labeler(X, method=options), y, 4)) <= set(top)


def test_a_theta_that_links_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(trees, "_MAX_LINKS", 100)
    with pytest.raises(InputError, match="Raise it"):
        Labeler(oracle.blobs([50])[0], method=PAL(theta=0.01))
