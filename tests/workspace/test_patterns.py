import threading
from itertools import permutations

import polars as pl
import pytest

from starlace import Graph, InputError, Workspace
from starlace.matching.adjacency import Adjacency
from tests.workspace.data import ODD, animals, chases


def pairs(edges):
    return {
        (source, target)
        for source, target in edges.select("source", "target").iter_rows()
        if source != target
    }


def similar_pairs(workspace, k=12):
    ids = workspace.frame("name").to_series()
    return {(id, other) for id in ids for other in workspace.similar(id, k)["id"]}


def found(workspace, pattern):
    return set(workspace.match(pattern).frame().rows())


def test_occurrences_are_unique_unless_mappings_are_asked_for(linked):
    edges = pairs(chases())
    cycles = {(a, b, c) for a, b in edges for b2, c in edges if b == b2 and (c, a) in edges}
    pattern = "MATCH (a)-->(b)-->(c)-->(a)"
    assert linked.count(pattern) == (len(cycles) // 3, True)
    assert linked.count(pattern, unique=False).value == len(cycles)
    assert linked.count(Graph(3, [0, 1, 2], [1, 2, 0])).value == len(cycles) // 3
    assert {turn for match in found(linked, pattern) for turn in permutations(match)} >= cycles


def test_sorted_links_are_kept_for_later_runs(linked, monkeypatch):
    pattern = "MATCH (a)-[x]->(b)-[y]->(c) WHERE x.type = y.type"
    edges = chases().select("source", "target", "type").rows()
    paths = [b for a, b, x in edges for b2, c, y in edges if (b, x) == (b2, y) and len({a, b, c}) == 3]
    assert linked.count(pattern, unique=False).value == len(paths) > 0
    for sorting in ("_sorted_rows", "_sorted_edges"):
        monkeypatch.setattr(Adjacency, sorting, None)
    assert Workspace.open(linked.path).count(pattern, unique=False).value == len(paths)


def test_an_untyped_edge_follows_links_and_never_similar_edges(linked):
    links, similar = pairs(chases()), similar_pairs(linked)
    assert found(linked, "MATCH (a)-[:SIMILAR]->(b)") == similar
    assert found(linked, "MATCH (a)-[:SIMILAR]->(b), (a)-->(b)") == similar & links
    assert found(linked, "MATCH (a)-[:hunt|SIMILAR]->(b)") == similar | pairs(chases().filter(type="hunt"))
    assert found(linked, "MATCH (a)-->(b)") == links


def test_similar_edges_serve_a_table_with_no_links(plain):
    assert found(plain, "MATCH (a)-[s:SIMILAR]->(b) WHERE s.rank <= 2") == similar_pairs(plain, 2)
    near = plain.similar(ODD, 1)
    assert found(plain, f"MATCH (a {{id: '{ODD}'}})-[s:SIMILAR {{rank: 1}}]->(b) RETURN b") == {
        (near["id"][0],)
    }
    with pytest.raises(InputError, match=r"no links.*SIMILAR"):
        plain.count("MATCH (a)-->(b)")


def test_patterns_test_results_and_follow_new_labels(plain):
    assert (ODD,) in found(plain, "MATCH (a) WHERE a.anomaly_flag AND a.anomaly_score > 0")
    assert plain.count("MATCH (a {predicted_label: 'cat'})").value == 0
    plain.teach("r000", "cat")
    assert plain.count("MATCH (a {predicted_label: 'cat'})").value == 150
    Workspace.open(plain.path).teach(["r001", "r002"], [1, 2])
    cats = plain.frame().filter(predicted_label="cat").height
    assert plain.count("MATCH (a {predicted_label: 'cat'})").value == cats < 55
    assert found(plain, "MATCH (a:cat), (b) WHERE b.label IN [2] AND b.confidence > 0") == {("r000", "r002")}


def test_witnesses_meet_the_conditions(linked):
    matches = linked.match("MATCH (a)-[x]->(b)-[s:SIMILAR]->(c) WHERE x.minutes > 95", limit=20)
    witnesses = list(matches.witnesses())
    assert (len(witnesses), matches.complete) == (20, False)
    for nodes, edges in witnesses:
        link = {key: edges["x"][key] for key in chases().columns}
        assert (
            link in chases().filter(pl.col("minutes") > 95, source=nodes["a"], target=nodes["b"]).to_dicts()
        )
        assert linked.similar(nodes["b"], 12)["id"][edges["s"]["rank"] - 1] == nodes["c"]


def test_an_unknown_column_is_pointed_at(linked):
    with pytest.raises(InputError, match="Did you mean 'minutes'") as caught:
        linked.count("MATCH (a)-[x]->(b) WHERE x.minute > 3")
    assert caught.value.position >= 25


def test_whole_numbers_find_ids_and_labels(tmp_path):
    workspace = Workspace.create(tmp_path, animals().with_columns(name=pl.int_range(150) * 2), id="name")
    assert found(workspace, "MATCH (a) WHERE a.name = 14 OR a.id IN [2, 3]") == {(14,), (2,)}


def test_a_slow_pattern_blocks_no_labelling_and_can_be_cancelled(plain):
    endless = "MATCH " + "-[:SIMILAR]-".join(
        f"(n{number} {{predicted_label: 'cat'}})" for number in range(20)
    )
    plain.teach("r000", "cat")
    cancel, counts = threading.Event(), []
    search = threading.Thread(target=lambda: counts.append(plain.count(endless, cancel=cancel)))
    search.start()
    try:
        assert not plain.count(endless, timeout=0.05).complete
        for _ in range(3):
            plain.teach(plain.suggest(), "cat")
        assert search.is_alive()
    finally:
        cancel.set()
        search.join()
    assert not counts[0].complete


def test_a_query_has_a_row_for_every_link(linked):
    text = "MATCH (a)-[x]->() WHERE x.type IN $types RETURN a.name AS source, count(*) AS len ORDER BY source"
    types = chases()["type"].unique().sort()[:1]
    expected = chases().filter(pl.col("type").is_in(types.implode())).group_by("source").len().sort("source")
    assert linked.query(text, {"types": types}).rows() == expected.rows()
    assert linked.count("MATCH (a)-->(b) RETURN a") == (chases().height, True)
    assert "name" in linked.query("MATCH (a) RETURN properties(a) LIMIT 1").item()
    with pytest.raises(InputError, match="Name"):
        linked.query("MATCH (a) RETURN a.Name")
