import gzip

import networkx as nx
import pytest

from starlace import Graph, InputError
from tests.graphs.oracle import edges_of

PATH = "t 3 2\nv 0 7 1\nv 1 8 2\nv 2 7 1\ne 0 1\ne 1 2\n"


def read(folder, name, text, **options):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Graph.read(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.graph", PATH),
        ("daf.graph", "t 3 2\nv 0 7\nv 1 8\nv 2 7\ne 0 1\ne 1 2"),
        ("stray.graph", PATH.replace("v 1 8 2", "v 1 8 2 e")),
        ("g.igraph", "t 0 3\nv 0 7\nv 1 8\nv 2 7\ne 0 1 0\ne 1 2 0\n"),
        ("gspan.graph", "t # 0\nv 0 7\nv 1 8\nv 2 7\ne 0 1 0\ne 1 2 0\nt # -1\n"),
        ("WINDOWS.GRAPH", "\ufeff# a path\r\n" + PATH.upper().replace("\n", " \r\n \r\n").replace(" ", "\t")),
        ("g.graph.gz", gzip.compress(PATH.encode(), mtime=0)),
    ],
    ids=lambda value: value if "." in str(value)[:12] else "",
)
def test_dotgraph_dialects(tmp_path, name, text):
    graph = read(tmp_path, name, text)
    assert (edges_of(graph), graph.labels.to_list()) == ([(0, 1), (1, 2)], ["7", "8", "7"])
    assert not graph.directed


def test_dotgraph_keeps_ids_loops_parallel_edges_and_edge_labels(tmp_path):
    graph = read(tmp_path, "g.graph", "t 2 3\nv 9 A\nv 4 B\ne 9 4 x\ne 9 4 y\ne 4 4\n", directed=True)
    assert (edges_of(graph), graph.types.to_list()) == ([(9, 4), (9, 4), (4, 4)], ["x", "y", None])
    assert graph.directed


def graphml(body, keys="", default="directed"):
    return f'<graphml>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


NODES = '<node id="a"/><node id="b"/>'
AGE = '<key id="k" for="node" attr.name="age" attr.type="int"><default>9</default></key>'


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("g.graph", "", "is empty"),
        ("g.graph", PATH[:-6], "cut short"),
        ("g.graph", PATH + "e 1 5", "line 7: no line above declares the node 5"),
        ("g.graph", PATH + "v 1 0", "line 7: the node 1 is declared twice"),
        ("g.graph", PATH + "e 1", "line 7: expected"),
        ("g.graph", PATH + PATH, "line 7: expected 't NODES EDGES' once"),
        ("g.graph", "v" * 5000, "longer than 1,000"),
        ("g.graph", PATH.encode() + b"# \x81", "--encoding"),
        ("g.graph.gz", gzip.compress(PATH.encode())[:-9], "cannot be unpacked"),
        ("g.graphml", graphml(NODES)[:-5], "not well-formed"),
        ("g.graphml", "<html/>", "has no <graph>"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "b">]>' + graphml(NODES), "entities"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a SYSTEM "other.txt">]>' + graphml(NODES), "entities"),
        ("g.graphml", graphml("<node/>"), "<node> lacks 'id'"),
        ("g.graphml", graphml(NODES * 2), "both have the id 'a'"),
        ("g.graphml", graphml("<hyperedge/>"), "Hyperedges"),
        ("g.graphml", graphml("</graph><graph>"), "second graph"),
        ("g.graphml", graphml('<node id="a"><data key="k">old</data></node>', AGE), "declared type.*'old'"),
        (
            "g.graphml",
            graphml(NODES + '<edge source="a" target="b"/><edge source="a" target="b" directed="false"/>'),
            "mixed",
        ),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_explained(tmp_path, name, text, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, name, text)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_graphml_as_networkx_writes_it(tmp_path, kind):
    given = kind([("007", "é<", {"w": 1.5, "type": "T"}), ("007", "é<", {"w": 2}), ("é<", "é<", {})])
    given.add_node("alone", label="A", banned=True, big=2**62 + 1)
    nx.write_graphml(given, tmp_path / "g.graphml")
    graph = Graph.read(tmp_path / "g.graphml")
    assert (graph.directed, edges_of(graph, "w")) == (given.is_directed(), list(given.edges(data="w")))
    assert (graph.labels.to_list(), graph.types.to_list()) == ([None, None, "A"], ["T", None, None])
    assert [graph.node_attributes[name].to_list()[2] for name in ("banned", "big")] == [True, 2**62 + 1]


def test_graphml_defaults_nesting_drawing_data_and_edges_before_nodes(tmp_path):
    body = """<edge source="in" target="a"/>
        <node id="a"><data key="d"><y:node xmlns:y="y">drawn</y:node></data>
          <graph><node id="in"/></graph><data key="k"> 30 </data></node>"""
    graph = read(tmp_path, "g.graphml", graphml(body, AGE + '<key id="d" for="node"/>', "undirected"))
    assert (graph.directed, edges_of(graph)) == (False, [("in", "a")])
    assert {name: column.to_list() for name, column in graph.node_attributes.items()} == {"age": [30, 9]}


def test_table_options_are_not_ignored(tmp_path):
    with pytest.raises(InputError, match="takes no nodes"):
        read(tmp_path, "g.graph", PATH, nodes=[0])


def test_the_published_graphs(shared_data):
    for name, sizes in {"yeast": (3112, 12519, 71), "human": (4674, 86282, 44)}.items():
        graph = Graph.read(shared_data / f"matching/{name}.graph")
        assert (graph.node_count, graph.edge_count, len(graph.labels.names)) == sizes
