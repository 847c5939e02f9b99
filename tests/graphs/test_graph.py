import dataclasses
import datetime
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from starlace import Graph, InputError
from starlace.graphs import Column
from tests.graphs.oracle import edges_of

NOON = datetime.datetime(2024, 1, 31, 12)


@pytest.mark.parametrize("container", [list, pl.Series, pd.Series, pd.array])
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [1.5, None, -2.0]),
        ("number", [2**62 + 1, 7]),
        ("text", ["b", None, "é", "NA", "b"]),
        ("boolean", [True, None, False]),
        ("date", [NOON, None]),
    ],
)
def test_columns_keep_their_values(container, kind, values):
    column = Column.of(container(values))
    assert (column.kind, column.to_list()) == (kind, values)


@pytest.mark.parametrize("container", [list, pl.Series, pd.array])
def test_large_integers_stay_exact_beside_missing_ones(container):
    assert Column.of(container([2**62 + 1, None])).to_list() == [2**62 + 1, None]


@pytest.mark.parametrize("container", [list, pl.Series, pd.Series])
def test_zoned_times_move_to_utc(container):
    zoned = NOON.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    assert Column.of(container([zoned])).to_list() == [NOON.replace(hour=10)]


def test_text_codes_compare_as_the_texts_do():
    words = ["é", "b", "Z", "😀", "\uff21", "a"]
    for column in Column.of(words), Column.of(pl.Series(words)):
        assert [words[row] for row in np.argsort(column.values)] == sorted(words)


def test_labels_are_names():
    assert Graph(4, [], [], labels=[3, 3.0, "3", None]).labels.to_list() == ["3", "3", "3", None]
    assert Graph(2, [], [], labels=np.array([3, np.nan])).labels.to_list() == ["3", None]


def test_a_graph_is_immutable_and_pickles():
    graph = Graph(["a", ("b", 1)], [0, 0, 1], [1, 1, 1], edge_attributes={"w": [1, 2, None]})
    with pytest.raises(dataclasses.FrozenInstanceError):
        graph.directed = False
    again = pickle.loads(pickle.dumps(dataclasses.replace(graph, directed=False)))
    assert edges_of(again, "w") == [("a", ("b", 1), 1), ("a", ("b", 1), 2), (("b", 1), ("b", 1), None)]
    assert graph.adjacency().toarray().tolist() == [[0, 2], [0, 1]]
    assert again.adjacency().toarray().tolist() == [[0, 2], [2, 1]]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Graph(2, [0, 1], [1, 2]), r"targets\[1\] is 2"),
        (lambda: Graph(2, [-1], [1]), r"sources\[0\] is -1"),
        (lambda: Graph(2, [0], [1, 1]), "1 sources but 2 targets"),
        (lambda: Graph(["a", "b"], ["a"], ["b"]), "from_edges"),
        (lambda: Graph(["a", "b", "a"], [], []), "1 and 3 both have the id 'a'"),
        (lambda: Graph(2, [], [], node_attributes={"age": [1]}), "2 nodes, but 1 values of 'age'"),
        (lambda: Column("number", np.ones(1, np.float32), np.zeros(1, bool)), "Column.of"),
        (lambda: Column("text", np.ones(1, np.int32), np.zeros(1, bool), ("a",)), "codes outside"),
        (lambda: Graph(2**31, [], []), "nodes"),
        (lambda: Graph.from_scipy(np.ones((2, 3))), "square"),
        (lambda: Graph.from_scipy(np.array([[0, 1], [2, 0]]), directed=False), "not symmetric"),
        (lambda: Graph.from_networkx(nx.path_graph(2), label="colour"), "no column 'colour'"),
        (lambda: Graph.from_networkx([(0, 1)]), "networkx graph"),
    ],
)
def test_bad_input_is_named(make, problem):
    with pytest.raises(InputError, match=problem):
        make()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_from_networkx(kind):
    given = kind([("a", (1, 2), {"type": "PAYS", "w": 1}), ("a", (1, 2), {"w": 2.5}), (7, 7, {})])
    given.add_node("alone", label="X", colour="red")
    graph = Graph.from_networkx(given)
    assert graph.directed == given.is_directed()
    assert edges_of(graph, "w") == list(given.edges(data="w"))
    assert graph.types.to_list() == [name for *_, name in given.edges(data="type")]
    assert graph.labels.to_list() == [None, None, None, "X"]
    assert Graph.from_networkx(given, label="colour").labels.names == ("red",)
    assert Graph.from_networkx(given, label=None).labels is None


def test_from_scipy():
    one_way = sparse.coo_array(([2, 3, 0], ([0, 1, 1], [1, 1, 2])), (3, 3))
    assert Graph.from_scipy(one_way).directed
    assert edges_of(Graph.from_scipy(one_way), "weight") == [(0, 1, 2), (1, 1, 3)]
    assert edges_of(Graph.from_scipy(one_way.T, directed=False), "weight") == [(1, 0, 2), (1, 1, 3)]
    both_ways = Graph.from_scipy(one_way + one_way.T)
    assert (both_ways.directed, edges_of(both_ways, "weight")) == (False, [(0, 1, 2), (1, 1, 6)])
    assert Graph.from_scipy(one_way + one_way.T, directed=True).edge_count == 3


def test_arrays_and_dotgraph_files_load_no_heavy_library(tmp_path):
    (tmp_path / "g.graph").write_text("t 1 0\nv 0 0 0\n")
    script = (
        "import sys; from starlace import Graph; Graph.from_edges([(1, 2)]); Graph.read('g.graph');"
        "assert not {'polars', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("form", ["frame", "file"])
def test_a_user_and_an_item_with_one_id_are_two_nodes(form, tmp_path):
    def graph(**ends):
        pl.DataFrame(ends).write_csv(tmp_path / "edges.csv")
        return Graph.read(tmp_path / "edges.csv") if form == "file" else Graph.from_edges(pl.DataFrame(ends))

    with pytest.warns(UserWarning, match="different things"):
        apart = graph(user_id=[1, 2], item_id=[2, 1])
    assert sorted(apart.ids) == ["item_id:1", "item_id:2", "user_id:1", "user_id:2"]
    assert sorted(map(int, graph(user_id=[1, 2], item_id=[3, 4]).ids)) == [1, 2, 3, 4]
    assert sorted(map(int, graph(user_id=[1, 2], friend_id=[2, 1]).ids)) == [1, 2]
