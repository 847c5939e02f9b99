"""A network in each released format must load, and embed as it did. The files are never made again."""

from pathlib import Path

import numpy as np

from starlace import Graph, Matcher
from starlace.matching.ssmgnn.network import Network, node_classes
from starlace.matching.ssmgnn.skeleton import graph_skeleton


def test_format_1_embeds_as_it_did():
    """Release 0.1.0 trained it on this graph for five steps."""
    nodes = np.arange(60)
    targets = np.concatenate([nodes + 1, nodes * 7 + 2]) % 60
    graph = Graph(60, np.tile(nodes, 2), targets, labels=list("ABC" * 20))
    network = Network.load(Path(__file__).with_name("network-1.safetensors"))
    vectors = network.embed_graph(graph_skeleton(graph), node_classes(graph, network.labels))
    assert (network.labels, vectors.shape, vectors.sum()) == (("A", "B", "C"), (60, 32), 3_279_540)
    assert Matcher(graph, method="ssmgnn", network=network).count("MATCH (a:A)-->(b:B)-->(c)").value == 40
