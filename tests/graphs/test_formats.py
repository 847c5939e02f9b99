"""Graph files as other programs write them."""

import bz2
import gzip
from collections import Counter

import networkx as nx
import pytest
from scipy import io, sparse

from starlace import Graph, InputError, Workspace
from tests.graphs.oracle import edges_of

WRITERS = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml, "net": nx.write_pajek}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="edges.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def sample(kind=nx.MultiDiGraph):
    graph = kind()
    graph.add_weighted_edges_from(
        [("007", "é b", 1.5), ("007", "é b", 1.5), ("c", "c", 2.0), ("é b", "c", 3.0)]
    )
    graph.add_node("alone")
    nx.set_node_attributes(graph, {"007": "red", "alone": "blue"}, "color")
    return graph


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", WRITERS)
def test_whole_graphs_come_back_whatever_the_file_is_called(tmp_path, suffix, kind):
    given, path = sample(kind), tmp_path / f"g.{suffix}"
    WRITERS[suffix](given, path)
    (tmp_path / "g.txt.bz2").write_bytes(bz2.compress(path.read_bytes()))
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    for graph in (Graph.read(tmp_path / name) for name in (path.name, "g.txt.bz2", "packed")):
        assert (graph.ids.tolist(), graph.directed, graph.labels) == (list(given), given.is_directed(), None)
        assert Counter(edges_of(graph, "weight")) == Counter(given.edges(data="weight"))
        assert {name: column.to_list() for name, column in graph.node_attributes.items()} == {
            "color": ["red", None, None, "blue"]
        }
        assert list(graph.edge_attributes) == ["weight"]
    assert Graph.read(path, directed=not given.is_directed()).directed != given.is_directed()


GML = """Creator "igraph"\nVersion 1\ngraph\n[\n directed 0\n node [ id 0 name "graph [" graphics [ x 1 ] ]
 node [ id 1 ] edge [ source 1 target 0 w 1e-05 ] edge [ source 1 target 0 w 2 ] ]"""
PAJEK = '% roads\n*Vertices 4\n1 "a"\n2 "a"\n*Arcs\n*Edges\n1 2 5\n1 2 6\n*Edgeslist\n3 1 2\n'
GEXF = """<gexf xmlns="http://gexf.net/1.3"><graph><nodes><node id="a"/><node id="b"/></nodes><edges>
<edge id="0" source="b" target="a" type="directed" weight="2"/>
<edge id="0" source="b" target="a" type="directed"/></edges></graph></gexf>"""
MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 1 5\n2 1 6\n3 3 1\n"
SNAP = "# Undirected graph: x.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n"
APOC = '"_id","_labels","name","_start","_end","_type"\n"0",":A","x",,,\n"1",":B","y",,,\n,,,"0","1","T"\n'


@pytest.mark.parametrize(
    ("text", "directed", "attribute", "edges"),
    [
        (GML, False, "w", [(1, 0, 1e-05), (1, 0, 2)]),
        (PAJEK, False, "weight", [(1, 2, 5), (1, 2, 6), (3, 1, None), (3, 2, None)]),
        (GEXF, True, "weight", [("b", "a", 2), ("b", "a", None)]),
        (MATRIX, False, "weight", [(2, 1, 5), (2, 1, 6), (3, 3, 1)]),
        (SNAP, False, None, [("0", "1"), ("1", "2")]),
        (APOC, True, "type", [("0", "1", "T")]),
        ("% sym unweighted\n% 2 3 3\n1 2 \n2\t3\n3  1\n", False, None, [("1", "2"), ("2", "3"), ("3", "1")]),
        (
            "# c\na b {'w': np.float64(1.5), 'c': '#f'}\na b {}\n",
            True,
            "w",
            [("a", "b", 1.5), ("a", "b", None)],
        ),
        ("a x,b,{'key': 1, 'w': 2}\na x,b,{'key': 1}\n", True, "w", [("a x", "b", 2), ("a x", "b", None)]),
        ('# to from w\na b 1 # why\n\n"c d" e 2\n', True, "w", [("b", "a", 1), ("e", "c d", 2)]),
        ("# my graph\nann bob\ncy di\n", True, None, [("ann", "bob"), ("cy", "di")]),
        ("src dst\nann bob\n", True, None, [("ann", "bob")]),
        ("Source,Target,Type,Label\na,b,Undirected,x\n", False, "Label", [("a", "b", "x")]),
        (":START_ID,since:int,:END_ID,:TYPE\na,7,b,T\n", True, "since", [("a", "b", 7)]),
        (":START_ID(P),:END_ID(M)\n1,1\n", True, None, [("P:1", "M:1")]),
        ("~id,~from,~to,~label,km:Double(single)\n9,a,b,T,2.5\n", True, "km", [("a", "b", 2.5)]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_dialects(saved, text, directed, attribute, edges):
    graph = Graph.read(saved(text))
    assert (graph.directed, edges_of(graph, *filter(None, [attribute]))) == (directed, edges)


def test_graphml_of_yed_and_apoc_and_keys_without_names(saved):
    graph = Graph.read(
        saved("""<graphml xmlns="http://graphml.graphdrawing.org/xmlns"
        xmlns:y="http://www.yworks.com/xml/graphml">
        <key id="d" for="node" yfiles.type="nodegraphics"/>
        <key id="size" attr.type="int"><default/></key><graph>
        <node id="a"><data key="d"><y:ShapeNode><y:Geometry x="1" y="2"/><y:NodeLabel>A</y:NodeLabel>
        </y:ShapeNode></data><data key="size">3</data></node><node id="b"><data key="labels">:B</data></node>
        </graph></graphml>""")
    )
    columns = {name: column.to_list() for name, column in graph.node_attributes.items()}
    assert columns == {"label": ["A", "B"], "size": [3, None]}


def test_neo4j_nodes_have_labels_and_plain_names(saved):
    nodes = saved("name:string,personId:ID(P),:LABEL,x:IGNORE\nAnn,1,Person,0\nBo,2,Firm,0\n", "nodes.csv")
    graph = Graph.read(saved(":START_ID(P),:END_ID(P),:TYPE\n2,1,PAYS\n"), nodes)
    assert (edges_of(graph), graph.labels.to_list(), graph.types.names) == (
        [("2", "1")],
        ["Person", "Firm"],
        ("PAYS",),
    )
    assert sorted(graph.node_attributes) == ["label", "name", "personId"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("zed@x.org,yan@x.org\nu1@x.org,u2@x.org\n", 2),
        ("from@x.org,to@x.org\nal@x.org,bo@x.org\n", 2),
        ("zed,yan,knows\nann,bob,knows\ncy,di,likes\n", 3),
        ("zed,yan\nann,bob\nbob,zed\n", 3),
        ("employee,manager\nann,bob\n", 1),
        ("mentor,pupil,years\nann,bob,3\n", 1),
        ("mentor,pupil\nal@x.org,bo@x.org\n", 1),
        ("node1,node2\nann,bob\n", 1),
    ],
)
def test_a_header_needs_evidence(saved, text, count):
    assert Graph.read(saved(text, "edges.csv")).edge_count == count


def test_a_first_line_in_doubt_is_asked_about(saved):
    path = saved("zed,yan\nann,bob\n", "edges.csv")
    with pytest.raises(InputError, match="--no-header"):
        Graph.read(path)
    assert [Graph.read(path, header=header).edge_count for header in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("digraph G {\n a -> b;\n}\n", "Graphviz DOT"),
        ("c a clique\np edge 2 1\ne 1 2\n", "DIMACS"),
        ('{"directed": true, "nodes": [{"id": 1}], "links": []}', "node-link JSON"),
        ("a b\nNew York Boston\n", "line 2, splits into 3"),
        ("a b {}\nNew York Boston {}\n", "Line 2 is not two names"),
        ("a b {}\nc\n", "Line 2 is not two names"),
        ("0 1 1 0\n1 0 0 0\n1 0 0 1\n0 0 1 0\n", "adjacency matrix"),
        (",a,b,c\na,0,2,0\nb,2,0,3\nc,0,3,0\n", "adjacency matrix"),
        (PAJEK + "*Arcs\n1 2\n", "mixed"),
        (PAJEK + "1 9\n", "Line 11 does not fit 4 vertices"),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "mixed"),
        ("*Vertices 2000000000\n", "the limit"),
        (MATRIX[:-6], "Matrix Market"),
        (MATRIX.replace("3 3 3", "3 4 3"), "square"),
        (GML[:-3], "GML"),
        ('<!DOCTYPE g [<!ENTITY a "b">]>' + GEXF, "entities"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals_name_the_cause(saved, text, problem):
    with pytest.raises(InputError, match=problem):
        Graph.read(saved(text))


def test_a_graph_in_another_format_is_no_table(tmp_path, saved):
    with pytest.raises(InputError, match="Graphviz DOT"):
        Workspace.create(tmp_path / "w", saved("/* igraph */\ngraph {\n 0 -- 1;\n}\n"))


def ring(size):
    graph = nx.MultiGraph([(f"n{node}", f"n{(node + 1) % size}", {"w": node}) for node in range(size)])
    graph.add_node(f"alone{size}")
    nx.set_node_attributes(graph, {node: place * place % 7 for place, node in enumerate(graph)}, "age")
    return graph


def test_a_graph_file_alone_makes_a_workspace_and_extends_it(tmp_path):
    nx.write_graphml(ring(8), tmp_path / "g.graphml")
    workspace = Workspace.create(tmp_path / "w", tmp_path / "g.graphml")
    assert workspace.frame(["id", "age"]).rows() == list(ring(8).nodes(data="age"))
    assert (workspace.link_count, workspace.directed) == (8, False)
    nx.write_gml(ring(9), tmp_path / "more.gml")
    workspace.append(edges=tmp_path / "more.gml")
    assert workspace.frame(["id", "age"]).rows()[9:] == [("n8", 1), ("alone9", 4)]
    assert workspace.link_count == 17


def test_a_matrix_keeps_unlinked_nodes_and_lines_up_with_a_table(tmp_path, saved):
    io.mmwrite(tmp_path / "g.mtx", sparse.coo_array(([1.0, 2.0], ([0, 1], [1, 2])), (4, 4)))
    assert Workspace.create(tmp_path / "w", edges=tmp_path / "g.mtx").frame()["id"].to_list() == [1, 2, 3, 4]
    table = saved("id,x\n0,5\n1,7\n2,2\n3,9\n", "rows.csv")
    workspace = Workspace.create(tmp_path / "t", table, tmp_path / "g.mtx", id="id")
    assert [tuple(map(int, link[:2])) for link in workspace.links().rows()] == [(0, 1), (1, 2)]


def test_appended_edges_keep_their_first_line(tmp_path, saved):
    workspace = Workspace.create(
        tmp_path / "w", edges=saved("Source,Target,Type\na,b,Undirected\nb,c,Undirected\n")
    )
    workspace.append(edges=saved("source,target\nc,d\n"))
    workspace.append(edges=saved("x,y,Undirected\nd,e,Undirected\n"))
    assert (workspace.directed, len(workspace), workspace.link_count) == (False, 7, 5)


@pytest.mark.parametrize("root", ["graphml", "gexf"])
def test_deep_nesting_is_refused(tmp_path, root):
    (path := tmp_path / "deep.xml").write_text(
        f"<{root}><graph>{'<a>' * 10**5}{'</a>' * 10**5}</graph></{root}>"
    )
    with pytest.raises(InputError, match="nested more than 100 deep"):
        Graph.read(path)
