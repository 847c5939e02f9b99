from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Graph, InputError
from starlace.graphs import link_features

values = st.none() | st.integers(-9, 9)


@given(st.lists(values, min_size=1, max_size=5), st.booleans(), st.data())
def test_features_agree_with_plain_loops(ages, directed, data):
    node = st.integers(0, len(ages) - 1)
    edges = data.draw(st.lists(st.tuples(node, node, values), max_size=10))
    sources, targets, weights = ([edge[i] for edge in edges] for i in range(3))
    attributes = {"w": weights, "note": np.array(["x"] * len(edges))} if edges else {"w": []}
    graph = Graph(len(ages), sources, targets, directed=directed, edge_attributes=attributes)
    backward = [(v, u, w) for u, v, w in edges]
    expected = {}
    for side, seen in ({"out_": edges, "in_": backward} if directed else {"": edges + backward}).items():
        own = [[w for u, _, w in seen if u == here] for here in range(len(ages))]
        known = [[w for w in group if w is not None] for group in own]
        expected[f"{side}degree"] = list(map(len, own))
        expected[f"{side}sum_w"] = list(map(sum, known))
        expected[f"{side}min_w"] = [min(group, default=np.nan) for group in known]
        expected[f"{side}max_w"] = [max(group, default=np.nan) for group in known]
    around = [
        [ages[v] for u, v, _ in edges + backward if u == here != v and ages[v] is not None]
        for here in range(len(ages))
    ]
    expected["neighbor_mean_age"] = [fmean(group) if group else np.nan for group in around]
    found = link_features(graph, {"age": ages})
    assert found.keys() == expected.keys()
    for name, numbers in expected.items():
        np.testing.assert_allclose(found[name], numbers, atol=1e-12, err_msg=name)


def test_text_has_no_neighbor_mean():
    with pytest.raises(InputError, match="'city' must have one number"):
        link_features(Graph(2, [0], [1]), {"city": ["a", "b"]})
