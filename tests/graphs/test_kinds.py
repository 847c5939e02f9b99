"""Graphs from a table for each kind of node and of edge."""

import polars as pl
import pytest

from starlace import Graph, InputError, Matcher

NODES = {
    "Person": pl.DataFrame({"id": [1, 2], "name": ["Ann", "Bob"], "score": [1, None]}),
    "Message:Post": pl.DataFrame({"id": [2, 1], "name": ["Hi", None], "score": [0.5, 2.0]}),
}


def pairs(graph):
    return list(zip(graph.ids[graph.sources], graph.ids[graph.targets], strict=True))


@pytest.mark.parametrize(
    "likes",
    [
        pl.DataFrame({"person_id": [1], "postId": [1]}),
        pl.DataFrame({":START_ID(Person)": [1], ":END_ID(Message)": [1]}),
        pl.DataFrame({"target_post": ["1"], "source_person": ["1"]}).select("source_person", "target_post"),
        (pl.DataFrame({"source": [1], "target": [1]}), "Person", "Post"),
    ],
)
def test_each_kind_has_its_own_ids(likes):
    assert pairs(Graph.from_tables(NODES, {"LIKES": likes})) == [("Person:1", "Message:Post:1")]


def test_columns_labels_and_types_are_joined():
    first = pl.DataFrame({"person_id": [1], "post_id": [2], "stars": [5]})
    graph = Graph.from_tables(NODES, {"LIKES": [first, first.drop("stars")], "WROTE": first[:, :2]})
    assert graph.node_attributes["name"].to_list() == ["Ann", "Bob", "Hi", None]
    assert graph.node_attributes["score"].to_list() == [1, None, 0.5, 2]
    text = """MATCH (:Person {id: 1})-[x]->(m:Message)
        RETURN type(x) AS type, x.stars AS stars, labels(m), m.id ORDER BY type, stars"""
    rows = [("LIKES", 5), ("LIKES", None), ("WROTE", None)]
    assert Matcher(graph).query(text).rows() == [(*row, ["Message", "Post"], 2) for row in rows]


def test_ids_that_no_two_kinds_share_tell_the_kinds_and_stay_as_given():
    nodes = {"User": pl.DataFrame({"id": ["u1"]}), "Card": pl.DataFrame({"id": ["c1"]})}
    with pytest.warns(UserWarning, match="1 of 3 edges.*'c9'"):
        graph = Graph.from_tables(
            nodes, {"USES": pl.DataFrame({"from": ["u1", "c1", "u1"], "to": ["c1", "u1", "c9"]})}
        )
    assert pairs(graph) == [("u1", "c1"), ("c1", "u1")]


def test_an_id_that_could_be_of_two_kinds_is_refused():
    with pytest.raises(InputError, match=r"'LIKES'.*could be of Message:Post or of Person"):
        Graph.from_tables(NODES, {"LIKES": pl.DataFrame({"source": [1], "target": [2]})})


@pytest.mark.parametrize(
    "files",
    [
        [":START_ID,:END_ID,:TYPE\n1,2,T\n", "id:ID,:LABEL\n1,A;B\n2,B\n"],
        ['"_id","_labels","_start","_end","_type"\n"1",":A:B",,,\n"2",":B",,,\n,,"1","2","T"\n'],
    ],
)
def test_neo4j_files_give_several_labels(tmp_path, files):
    paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
    for path, text in zip(paths, files, strict=True):
        path.write_text(text)
    rows = Matcher(Graph.read(*paths)).query("MATCH (a:B) RETURN labels(a) ORDER BY a.id").rows()
    assert rows == [(["A", "B"],), (["B"],)]
