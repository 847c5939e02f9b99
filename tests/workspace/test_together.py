"""Several people, the names and keys of classes, audits, and what the model reports."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import hypothesis
import numpy as np
import polars as pl
import pytest
from hypothesis import strategies as st

from starlace import InputError, Workspace
from starlace.workspace.labels.names import near_misses
from starlace.workspace.questions import reports
from starlace.workspace.store import journal
from tests.workspace.data import ODD, animals, given, kind_of

FIRST = [f"r{row:03}" for row in range(30)]


def taught(workspace):
    workspace.teach(FIRST, map(kind_of, FIRST))
    return workspace


def audited(workspace):
    """With an audit of ten rows, of which the first two are misses."""
    ids = taught(workspace).suggest(10, audit=True)
    workspace.teach(ids, ["ant", "ant", *map(kind_of, ids[2:])], audit=True)
    return ids


def test_each_takes_back_only_their_own_steps(plain):
    plain.teach(FIRST[:5], "cat", who="ann")
    plain.teach("r009", "dog", who="bob")
    assert plain.undo() == plain.undo(who="eve") == []
    with pytest.raises(InputError, match="5 answers at once"):
        plain.undo(who="ann", batches=False)
    assert Workspace.open(plain.path).undo(who="ann") == FIRST[:5]
    assert plain.undo(who="ann") == [] and given(plain) == {"r009": "dog"}
    assert plain.history()["who"].to_list() == ["ann"] * 5 + ["bob"]
    assert plain.undo(anyone=True) == ["r009"]


@pytest.mark.parametrize("mode", [{}, {"audit": True}, {"find": "cat"}, {"find": "giant"}])
def test_people_who_ask_at_once_get_different_rows(plain, mode):
    taught(plain)
    with ThreadPoolExecutor(4) as pool:
        asked = pool.map(lambda who: Workspace.open(plain.path).suggest(3, who=who, **mode), "abcd")
        assert len({id for ids in asked for id in ids}) == 12


def test_a_row_is_held_until_it_is_released_or_time_is_up(plain, monkeypatch):
    first = plain.suggest(who="ann")
    assert plain.suggest(who="ann") == first != plain.suggest(who="bob")
    plain.teach(first, "cat", who="ann")
    plain.suggest(who="ann")
    plain.undo(who="ann")
    assert plain.suggest(who="bob") != first
    plain.release("ann")
    monkeypatch.setattr(journal, "_HOLD", -1)
    assert plain.suggest(who="bob") == first == plain.suggest(who="eve")


def test_whoever_answers_an_answered_row_is_told(plain):
    with ThreadPoolExecutor(4) as pool:
        told = dict(zip("abcd", pool.map(lambda who: plain.teach("r000", who, who=who), "abcd"), strict=True))
    order = plain.history()["label"].to_list()
    assert [told[who].get("r000") for who in order] == [None, *order[:-1]]


NAMES = st.sampled_from(["house", "yard", "wood", "barn"])


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("homes"), animals(), id="name", label="home").path


@hypothesis.settings(max_examples=25)
@hypothesis.given(
    st.lists(st.tuples(st.sampled_from(["teach", "rename", "undo"]), NAMES, NAMES), max_size=10)
)
def test_any_series_of_new_names_equals_its_replay(homes, tmp_path_factory, steps):
    workspace = Workspace.open(shutil.copytree(homes, tmp_path_factory.mktemp("names") / "copy"))
    states = [(given(workspace), workspace.class_keys())]
    for row, (action, old, new) in enumerate(steps):
        labels, keys = states[-1]
        if action == "teach":
            workspace.teach(FIRST[row], new)
            states.append((labels | {FIRST[row]: new}, workspace.class_keys() | keys))
        elif action == "undo" and len(states) > 1:
            assert workspace.undo() and states.pop()
        elif action == "rename" and old != new and old in labels.values():
            assert workspace.rename_class(old, new, merge=True) == list(labels.values()).count(old)
            labels = {id: new if label == old else label for id, label in labels.items()}
            states.append(
                (labels, {new: keys[old]} | {name: key for name, key in keys.items() if name != old})
            )
        assert (given(workspace), workspace.class_keys()) == states[-1]
    assert given(Workspace.open(workspace.path)) == states[-1][0]


def test_a_new_name_outlives_a_rebuild_and_reaches_the_predictions(tmp_path):
    table = animals().with_columns(label=pl.when(pl.int_range(150) < 9).then("home"))
    workspace = Workspace.create(tmp_path, table)
    workspace.frame()
    workspace.rename_class("yard", "garden")
    assert set(workspace.frame()["predicted_label"]) == {"house", "garden", "wood"}
    assert Workspace.create(tmp_path, table.reverse()).row("r001")["label"] == "garden"
    assert workspace.history().select("action", "key", "label").rows() == [("rename", "yard", "garden")]
    with pytest.raises(InputError, match="class already"):
        workspace.rename_class("garden", "wood")
    with pytest.raises(InputError, match="Did you mean 'garden'"):
        workspace.rename_class("gardn", "lawn")


def test_taking_back_a_new_name_splits_no_class(plain):
    plain.teach("r000", "cat")
    plain.rename_class("cat", "puss", who="ann")
    plain.teach("r003", "puss", who="bob")
    assert plain.undo(who="ann") == ["r000", "r003"] and plain.classes == ["cat"]


def test_a_class_keeps_its_key_for_good(plain):
    for id, name in zip(FIRST, ["2", "cat", "0", "1", "-1", "dog"], strict=False):
        plain.teach(id, name)
        plain.class_keys()
    plain.forget("r001")
    plain.teach("r010", "fox")
    plain.refit()
    keys = {"2": "2", "0": "0", "1": "b", "-1": "c", "dog": "3", "fox": "4", "cat": "1"}
    assert Workspace.open(plain.path).class_keys("cat") == keys
    many = plain.class_keys(f"kind {number}" for number in range(1000))
    assert len(set(many.values())) == 1006


@pytest.mark.parametrize(
    ("typed", "near"),
    [
        ("card_arival", ["card_arrival"]),
        ("Card Arrival", ["card_arrival"]),
        ("rosa", ["ROsa"]),
        ("dgo", ["dog"]),
        ("level 2", []),
        ("not fraud", []),
        ("1", []),
    ],
)
def test_near_misses(typed, near):
    assert near_misses(typed, ["card_arrival", "ROsa", "dog", "level 1", "fraud", "-1"]) == near


def test_answering_the_misses_again_does_not_raise_the_accuracy(plain):
    ids = audited(plain)
    plain.teach(ids[:2], "ant")
    assert plain.accuracy()[3:] == (8, 10)
    assert plain.audit_misses().rows() == [(id, "ant", kind_of(id), kind_of(id)) for id in sorted(ids[:2])]
    plain.teach(ids[0], kind_of(ids[0]))
    assert plain.accuracy()[3:] == (9, 10)
    plain.forget(ids[1])
    plain.teach(ids[1], "ant")
    assert plain.accuracy().asked == plain.results()["in_audit"].sum() == 9


@pytest.mark.parametrize("name", ["export.csv", "export.parquet", "export.xlsx"])
def test_an_export_shows_the_audit_and_builds_and_imports_again(plain, tmp_path, name):
    audited(plain)
    results = plain.results()
    assert (
        results.filter("in_audit").select((pl.col("label") == pl.col("audit_prediction")).mean()).item()
        == 0.8
    )
    assert results.columns[-4:] == [f"label_probability_{each}" for each in plain.classes]
    plain.export(tmp_path / name)
    again = Workspace.create(tmp_path / "again", tmp_path / name, id="name")
    assert list(again.columns) == list(plain.columns) and np.array_equal(again.vectors, plain.vectors)
    assert again.undo() == [] and again.import_labels(tmp_path / name) == 0
    assert again.accuracy() == plain.accuracy() and again.audit_misses().equals(plain.audit_misses())
    again.forget(again.audit_misses()[:, 0])
    assert Workspace.create(again.path, tmp_path / name, id="name").accuracy().asked == 8
    assert again.import_labels(tmp_path / name) == 2 and again.accuracy() == plain.accuracy()


def test_the_tables_own_columns_are_not_taken_for_results(tmp_path):
    table = animals().with_columns(confidence=pl.col("x") * 2, in_audit=pl.col("y") > 6)
    workspace = Workspace.create(tmp_path / "first", table)
    audited(workspace)
    workspace.export(tmp_path / "export.csv")
    again = Workspace.create(tmp_path / "again", tmp_path / "export.csv")
    assert again.frame(table.columns).equals(table) and list(again.columns) == list(workspace.columns)
    assert again.accuracy().asked == 10


def test_each_class_has_a_column_of_probabilities(plain, monkeypatch):
    assert plain.probabilities().columns == ["id"]
    chances = taught(plain).probabilities()
    assert chances.columns == ["id", "cat", "dog", "fox"]
    assert np.allclose(chances.drop("id").to_numpy().sum(axis=1), 1)
    assert [plain.classes[at] for at in chances.drop("id").to_numpy().argmax(axis=1)] == list(
        map(kind_of, range(150))
    )
    assert plain.likely_classes("r101")[0] == "fox"
    plain.rename_class("dog", "id")
    assert plain.probabilities("r001").row(0, named=True) == {
        "id": "r001",
        "cat": 0,
        "starlace_id": 1,
        "fox": 0,
    }
    monkeypatch.setattr(reports, "MOST_PROBABILITIES", 100)
    with pytest.warns(UserWarning, match="no column for each class"):
        assert plain.results().columns == plain.frame().columns


def test_a_search_starts_from_the_anomalies_and_counts_its_hits(plain):
    assert plain.suggest(find="giant") == [ODD] and plain.hit_rate("giant") is None
    ids = taught(plain).suggest(10, find="fox")
    plain.teach(ids, map(kind_of, ids))
    plain.teach(plain.suggest(3), "fox")
    plain.rename_class("fox", "vixen")
    hits = list(map(kind_of, ids)).count("fox")
    assert hits >= 8 and Workspace.open(plain.path).hit_rate("vixen") == (hits / 10, hits, 10)


def test_the_classifier_takes_new_rows_as_they_are_typed(plain, tmp_path):
    classifier, new = taught(plain).classifier(), animals(9, seed=5, first=300)
    classifier.save(tmp_path / "model")
    new.write_csv(tmp_path / "new.csv")
    found = type(classifier).load(tmp_path / "model").predict(pl.read_csv(tmp_path / "new.csv")).tolist()
    assert found == plain.score(new)["predicted_label"].to_list() == list(map(kind_of, new["name"]))


def test_wrong_labels_are_suspected_first(plain):
    assert plain.suspect_labels().columns == ["id", "label", "suggested_label", "score"]
    taught(plain).teach(["r000", "r001"], "fox")
    assert set(plain.suspect_labels(2).drop("score").rows()) == {
        ("r000", "fox", "cat"),
        ("r001", "fox", "dog"),
    }


def test_a_review_that_goes_on_from_one_ranking_leaves_out_what_has_changed(plain, monkeypatch):
    monkeypatch.setattr(reports, "_LABELS_A_CHANGE", 10)
    taught(plain).teach(["r000", "r001"], "fox")
    first, second = plain.suggest(2, review=True)
    plain.forget(first)
    assert plain.suggest(review=True) == [second]
    assert plain.suspect_labels().equals(Workspace.open(plain.path).suspect_labels())


@pytest.mark.parametrize("options", [{"who": ""}, {"who": 3}, {"find": " "}, {"find": "a", "audit": True}])
def test_a_bad_request_for_rows_is_refused(plain, options):
    with pytest.raises(InputError):
        plain.suggest(**options)
