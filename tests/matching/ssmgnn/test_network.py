import numpy as np
import pytest
from hypothesis import given, settings

from starlace import Graph, InputError
from starlace.errors import DamagedFileError
from starlace.matching.ssmgnn import Network, gradients, train
from starlace.matching.ssmgnn.candidates import CandidateFilter
from starlace.matching.ssmgnn.network import VECTOR_ONE, WEIGHT_ONE, Weights, node_classes
from starlace.matching.ssmgnn.samples import Part, Sampler, bounded_part
from starlace.matching.ssmgnn.skeleton import graph_skeleton
from starlace.storage.arrays import write_arrays
from tests.matching.ssmgnn.cases import pattern_of, random_case, random_network, seeds, skeleton_matches


def random_graph(nodes, edges, labels):
    generator = np.random.default_rng(0)
    ends = (nodes * generator.random((2, edges)) ** 2).astype(int)
    return Graph(nodes, *ends, labels=generator.integers(0, labels, nodes))


def part_of(graph, network):
    return Part(graph_skeleton(graph), node_classes(graph, network.labels))


@settings(max_examples=300)
@given(seeds)
def test_no_weights_lose_a_match(generator):
    graph, pattern = random_case(generator)
    chooser = CandidateFilter(graph, graph_skeleton(graph), random_network(generator))
    codes, ends = chooser.by_network(chooser.sketch(pattern))
    matches = skeleton_matches(graph, pattern)
    assert matches
    for nodes, taken in zip(np.split(codes, ends[1:-1]), np.transpose(matches), strict=True):
        assert set(taken) <= set(chooser.nodes[nodes])


def test_each_layer_sees_one_step_further():
    """Three A nodes: one next to C, one that reaches C through B, and one that reaches A through B."""
    graph = Graph(8, [0, 2, 3, 5, 6], [1, 3, 4, 6, 7], labels=list("ACABCABA"))
    pattern = pattern_of("ABC", [(0, 1), (1, 2)])
    one, two = (CandidateFilter(graph, graph_skeleton(graph), train(graph, depth)) for depth in (1, 2))
    sketch = one.sketch(pattern)
    found = one.by_label_and_degree(sketch), one.by_network(sketch), two.by_network(sketch)
    assert [sorted(one.nodes[codes[: ends[1]]]) for codes, ends in found] == [[0, 2, 5, 7], [2, 5, 7], [2]]


def test_training_prunes_more_on_fresh_samples_and_repeats():
    graph = random_graph(600, 1800, 12)
    untrained, trained = train(graph, steps=0), train(graph, steps=20)
    data = part_of(graph, trained)
    batch = Sampler(data, seed=99).batch(3000, 50_000)

    def survivors(network):
        ours, theirs = network.embed_graph(*batch.patterns), network.embed_graph(*data)
        return (ours[batch.pattern_nodes] <= theirs[batch.data_nodes]).all(axis=1).sum()

    assert survivors(trained) < 0.97 * survivors(untrained)
    assert all(map(np.array_equal, train(graph, steps=3).weights, train(graph, steps=3).weights))


def test_the_trained_function_is_the_one_that_filters_and_its_gradient_is_right():
    graph, generator = random_graph(30, 60, 2), np.random.default_rng(0)
    shapes = [(3, 4), (2, 4, 4), (2, 4, 4), (2, 3, 3)]
    arrays = [generator.integers(1, 256, shape, np.uint16) for shape in shapes]
    network = Network(("0", "1"), Weights(arrays[0] * 16, *arrays[1:], np.full((2, 4), -99, np.int32)))
    weights = Weights(network.weights.inputs / VECTOR_ONE, *(a / WEIGHT_ONE for a in network.weights[1:]))
    data = part_of(graph, network)
    groups, batch = gradients.groups_of(data, 3), Sampler(data, 0).batch(50, 200)
    floats = np.hstack(gradients.layer_outputs(weights, groups))
    np.testing.assert_allclose(network.embed_graph(*data) / VECTOR_ONE, floats, atol=0.02)
    for index, slope in enumerate(gradients.gradient(weights, groups, batch)):
        nudge = generator.normal(size=slope.shape) * 1e-7
        moved = weights._replace(**{Weights._fields[index]: weights[index] + nudge})
        change = gradients.loss(moved, groups, batch) - gradients.loss(weights, groups, batch)
        assert change == pytest.approx((slope * nudge).sum(), rel=1e-3, abs=1e-14)


def test_a_large_graph_trains_on_a_bounded_part():
    graph = random_graph(5000, 50_000, 400)
    network = train(graph, steps=0)
    part = bounded_part(part_of(graph, network), 1000, 500, seed=0)
    assert len(part.classes) <= 1000 and part.links.nnz == 500
    assert len(network.labels) == 255
    assert train(Graph(6000, [], [])).labels == ()


def test_saving(tmp_path):
    network = random_network(np.random.default_rng(0))
    network.save(tmp_path / "network")
    loaded = Network.load(tmp_path / "network")
    assert loaded.labels == network.labels and all(map(np.array_equal, loaded.weights, network.weights))
    signed = network.weights._replace(own=network.weights.own.astype(np.int16))
    write_arrays(tmp_path / "network", "network", 1, signed._asdict(), {"labels": network.labels})
    with pytest.raises(DamagedFileError):
        Network.load(tmp_path / "network")


@pytest.mark.parametrize("options", [{"depth": 0}, {"depth": 2.5}, {"depth": 9}, {"steps": -1}])
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        train(Graph(1, [], []), **options)
