import numpy as np
import pandas as pd
import polars as pl
import pytest

from starlace import Graph, InputError
from starlace.graphs.names import find_ends
from tests.graphs.oracle import edges_of


@pytest.fixture
def saved(tmp_path):
    def save(text, name="edges.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("header", "ends"),
    [
        ("miles,TARGET,Source", "Source,TARGET"),
        ("id,sourceNodeId,targetNodeId", "sourceNodeId,targetNodeId"),
        ("ID,TARGETNODEID,SOURCENODEID", "SOURCENODEID,TARGETNODEID"),
        ("time,src_port,src_ip,dst_port,dst_ip", "src_ip,dst_ip"),
        ("step,nameOrig,newbalanceOrig,nameDest,newbalanceDest", "nameOrig,nameDest"),
        ("TX_ID,SENDER_ACCOUNT_ID,RECEIVER_ACCOUNT_ID", "SENDER_ACCOUNT_ID,RECEIVER_ACCOUNT_ID"),
        ("from,to,source,target", "source,target"),
        ("from,to,source", "from,to"),
        ("to city,from city", "from city,to city"),
        ("ann,bob,valid_from,valid_to", "ann,bob"),
        ("user,friend,source", "user,friend"),
        ("column_1,column_2,column_3", "column_1,column_2"),
        ("id,parent", "id,parent"),
        ("id,a,b", None),
        ("date,a,b", None),
        ("target,user", None),
        ("a,b,from_city,to_city", None),
        ("n,sender,receiver,origin,destination", None),
        ("only", None),
    ],
)
def test_the_ends_are_found_or_asked_for(header, ends):
    if ends is None:
        with pytest.raises(InputError, match="source and"):
            find_ends(header.split(","), None, None)
    else:
        assert ",".join(find_ends(header.split(","), None, None)[:2]) == ends


def test_ids_are_kept_as_typed_and_other_columns_become_attributes(saved):
    long = "1" * 20
    path = saved(f"Weight,Target,Source,Type\n1.5,7,007,x\n,NA ,  7,y\n2,{long},{long},x\n2,7,007,x\n")
    graph = Graph.read(path)
    assert edges_of(graph, "Weight") == [
        ("007", "7", 1.5),
        ("7", "NA", None),
        (long, long, 2),
        ("007", "7", 2),
    ]
    assert graph.types.to_list() == graph.edge_attributes["Type"].to_list() == ["x", "y", "x", "x"]
    assert graph.directed and not Graph.read(path, directed=False).directed
    assert edges_of(Graph.read(path, source="target", target="SOURCE"))[0] == ("7", "007")


def test_whole_ids_that_pandas_saved_as_floats_name_the_same_nodes(saved):
    path = saved(pd.DataFrame({"source": [1, 2, 10], "target": [2, 10, None]}).to_csv(index=False))
    for nodes in None, ["10", "2", "1"]:
        with pytest.warns(UserWarning, match="edge 3 lacks an end"):
            assert edges_of(Graph.read(path, nodes=nodes)) == [("1", "2"), ("2", "10")]


def test_ids_that_are_versions_keep_their_decimals(saved):
    assert edges_of(Graph.read(saved("from,to\n1.0,1.1\n"))) == [("1.0", "1.1")]
    assert edges_of(Graph.read(saved("from,to\n1.0,2.0\n"), nodes=["1.0", "1.1", "2.0"])) == [("1.0", "2.0")]


def test_a_first_edge_is_not_taken_for_a_header(saved):
    assert edges_of(Graph.read(saved("ann,bob\nbob,cy\n"))) == [("ann", "bob"), ("bob", "cy")]
    assert Graph.read(saved("ann,bob\ncy,di\n"), nodes=["ann", "bob", "cy", "di"]).edge_count == 2
    assert edges_of(Graph.read(saved("user,friend\nann,bob\n"))) == [("ann", "bob")]


def test_a_node_table_gives_order_labels_and_attributes(saved):
    nodes = saved("Label,age,ID\nA,30,c\nB,,b\nA,50,a\n", "nodes.csv")
    graph = Graph.from_edges(saved("source,target\na,b\n"), nodes)
    assert (graph.ids.tolist(), edges_of(graph)) == (["c", "b", "a"], [("a", "b")])
    assert graph.labels.to_list() == ["A", "B", "A"]
    assert graph.node_attributes["age"].to_list() == [30, None, 50]


def test_labels_are_as_typed_and_their_attribute_has_its_kind(saved):
    graph = Graph.from_edges(
        saved("source,target,type\na,b,1.50\n"), saved("id,label\na,yes\nb,no\n", "n.csv")
    )
    assert (graph.labels.to_list(), graph.node_attributes["label"].to_list()) == (
        ["yes", "no"],
        [True, False],
    )
    assert (graph.types.to_list(), graph.edge_attributes["type"].to_list()) == (["1.50"], [1.5])


def test_edges_that_name_unknown_ids_are_counted(saved):
    path = saved("source,target,w\na,b,1\na,zed,2\n,b,3\nb,a,4\n")
    with pytest.warns(UserWarning, match="2 of 4 edges .* edge 2 names 'zed'"):
        assert edges_of(Graph.from_edges(path, ["a", "b"]), "w") == [("a", "b", 1), ("b", "a", 4)]
    with pytest.warns(UserWarning, match="1 of 4 edges .* edge 3 lacks an end"):
        assert Graph.from_edges(path).edge_count == 3
    with pytest.raises(InputError, match=r"No edge joins .* names 'a', and node ids look like 1"):
        Graph.from_edges(path, [1, 2])


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("far", [3, 10**18, -5])
def test_whole_numbers_in_frames_stay_numbers(frame, far, saved):
    edges = frame({"src": [1, far], "dst": [far, far], "w": [0.5, 1.5]})
    expected = [(1, far, 0.5), (far, far, 1.5)]
    assert edges_of(Graph.from_edges(edges), "w") == expected
    assert edges_of(Graph.from_edges(edges, frame({"id": [far, 0, 1]})), "w") == expected
    assert edges_of(Graph.from_edges(saved(f"src,dst\n1,{far}\n"), np.array([far, 1]))) == [(1, far)]


def test_pairs():
    assert edges_of(Graph.from_edges([("a", (1, 2)), ["a", "a"]])) == [("a", (1, 2)), ("a", "a")]
    assert edges_of(Graph.from_edges(np.array([[5, 2], [5, 2]]), range(9))) == [(5, 2), (5, 2)]
    assert Graph.from_edges([], ["a"]).node_count == 1
    with pytest.raises(InputError, match="Edge 0 is"):
        Graph.from_edges([(1, 2, 3)])


@pytest.mark.parametrize(("ids", "problem"), [("a\nb\na ", "1 and 3 both"), ("a\n\nb", "Node 2 has no id")])
def test_node_ids_are_checked(saved, ids, problem):
    nodes = saved("id,x\n" + "".join(f"{name},1\n" for name in ids.split("\n")), "nodes.csv")
    with pytest.raises(InputError, match=problem):
        Graph.from_edges([("a", "b")], nodes)


def test_the_connectome_has_no_padded_twins(shared_data):
    graph = Graph.read(shared_data / "linked/connectome/herm_full_edgelist.csv")
    assert (graph.node_count, graph.types.names) == (448, ("chemical", "electrical"))


def test_konects_two_sides_keep_their_own_ids(tmp_path):
    (path := tmp_path / "out.ratings").write_text("% bip unweighted\n% 2 2 2\n1 1\n2 1\n")
    graph = Graph.read(path)
    assert [*graph.ids[graph.sources], *graph.ids[graph.targets]] == [
        "left:1",
        "left:2",
        "right:1",
        "right:1",
    ]


@pytest.mark.parametrize(("first", "edges"), [("13 12", 12), ("3 12", 13), ("13 11", 13)])
def test_a_first_line_of_counts_is_no_edge(tmp_path, first, edges):
    (path := tmp_path / "path.txt").write_text("\n".join([first, *(f"{n} {n + 1}" for n in range(12))]))
    assert Graph.read(path).edge_count == edges
