import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import hypothesis
import polars as pl
import pytest
from hypothesis import strategies as st

from starlace import InputError, Workspace
from starlace.errors import DamagedFileError, NewerFormatError
from tests.workspace.data import animals, given, kind_of

IDS = ["r000", "r001", "r002"]
ACTIONS = ["teach", "audit", "skip", "forget", "undo"]
STEPS = st.tuples(st.sampled_from(ACTIONS), st.sampled_from(IDS), st.sampled_from("ab"))


@hypothesis.settings(max_examples=15)
@hypothesis.given(st.lists(STEPS, max_size=10))
def test_any_series_of_answers_equals_its_replay(built, tmp_path_factory, steps):
    workspace = Workspace.open(shutil.copytree(built / "plain", tmp_path_factory.mktemp("steps") / "copy"))
    standing = []
    for action, id, label in steps:
        if action == "undo":
            assert workspace.undo() == ([standing.pop()[1]] if standing else [])
        else:
            standing.append((action, id, label))
            if action in ("teach", "audit"):
                workspace.teach(id, label, audit=action == "audit")
            else:
                getattr(workspace, action)(id)
        workspace.suggest()
    labels = {id: None if action == "forget" else label for action, id, label in standing if action != "skip"}
    assert given(workspace) == {id: label for id, label in labels.items() if label}
    fresh = Workspace.open(workspace.path)
    assert (fresh.suggest(3), fresh.accuracy()) == (workspace.suggest(3), workspace.accuracy())
    assert fresh.frame(ids=IDS).equals(workspace.frame(ids=IDS))
    assert workspace.history().height == sum(action != "undo" for action, _, _ in steps)


def test_a_few_answers_label_every_row_and_an_audit_measures_it(plain):
    assert plain.accuracy() is None
    for _ in range(6):
        (id,) = plain.suggest()
        plain.teach(id, kind_of(id))
    assert (plain.frame()["predicted_label"] == pl.Series(map(kind_of, range(150)))).sum() >= 149
    ids = plain.suggest(10, audit=True)
    plain.teach(ids, ["ant", *map(kind_of, ids[1:])], audit=True)
    audit = Workspace.open(plain.path).accuracy()
    assert (audit.correct, audit.asked) == (9, 10)
    assert plain.classes[-1] == "ant"


def test_a_skipped_row_is_not_asked_again_until_the_skip_is_undone(plain):
    first = plain.suggest()
    plain.skip(first)
    assert first[0] not in Workspace.open(plain.path).suggest(20)
    plain.undo()
    assert plain.suggest() == first


def test_undo_takes_ones_own_answer_before_anothers(plain):
    plain.teach("r000", "mine")
    Workspace.open(plain.path).teach("r001", "theirs")
    assert plain.undo() == ["r000"]
    assert plain.undo() == []
    assert given(plain) == {"r001": "theirs"}
    assert Workspace.open(plain.path).undo() == ["r001"]


def test_answers_lie_over_the_tables_labels(tmp_path):
    workspace = Workspace.create(tmp_path, animals(), label="home")
    workspace.teach("r000", "barn")
    workspace.forget("r001")
    workspace.skip("r002")
    workspace = Workspace.create(tmp_path, animals(), label="home")
    assert workspace.frame(["home", "label"]).rows()[:3] == [
        ("house", "barn"),
        ("yard", None),
        ("wood", "wood"),
    ]
    assert workspace.labels()["origin"][:2].to_list() == ["teach", "table"]


def test_a_rebuild_keeps_and_reports_labels_whose_rows_have_gone(plain):
    plain.teach(["r000", "r149"], ["cat", "fox"])
    with pytest.warns(UserWarning, match="rows have gone: 1, such as 'cat' for 'r000'"):
        Workspace.create(plain.path, animals()[1:].reverse(), id="name")
    assert given(plain) == {"r149": "fox"}
    assert plain.labels().select("id", "label", "origin").rows() == [
        ("r149", "fox", "teach"),
        ("r000", "cat", "gone"),
    ]
    Workspace.create(plain.path, animals(), id="name")
    assert given(plain) == {"r000": "cat", "r149": "fox"}


def test_without_ids_labels_follow_the_content(tmp_path):
    table = animals().drop("name")
    workspace = Workspace.create(tmp_path, table.with_row_index())
    workspace.teach([0, "1"], ["cat", "dog"])
    changed = table.reverse().with_row_index().with_columns(extra=pl.col("x") * 2)
    Workspace.create(tmp_path, changed[changed.columns[::-1]])
    assert given(workspace) == {149: "cat", 148: "dog"}
    Workspace.create(tmp_path, animals(), id="name")
    assert given(workspace) == {"r000": "cat", "r001": "dog"}


def test_row_numbers_never_pass_for_lost_ids(tmp_path):
    workspace = Workspace.create(tmp_path, animals().drop("name").with_row_index("id"), id="id")
    workspace.teach(3, "cat")
    with pytest.warns(UserWarning, match="rows have gone"):
        Workspace.create(tmp_path, animals().drop("name").reverse())
    assert given(workspace) == {}
    assert workspace.history().select("id", "key", "label").rows() == [(None, "3", "cat")]
    assert workspace.labels().select("id", "key", "origin").rows() == [(None, "3", "gone")]


def test_copies_share_an_answer_and_an_audit_counts_it_once(tmp_path):
    table = animals().drop("name")
    workspace = Workspace.create(tmp_path, pl.concat([table, table[:1]]))
    workspace.teach(3, "cat")
    workspace.teach(150, "cat", audit=True)
    assert given(workspace) == {0: "cat", 3: "cat", 150: "cat"}
    assert workspace.accuracy().asked == 1


@pytest.mark.parametrize("columns", [["name", "x", "y"], ["x", "y"]])
def test_labels_go_out_and_in_as_csv(tmp_path, columns):
    first = Workspace.create(tmp_path / "first", animals()[columns])
    ids = first.frame().to_series()[:3]
    first.teach(ids[:2], ["007", "=1+1"])
    first.teach(ids[2], "NA", audit=True)
    first.labels().write_csv(tmp_path / "labels.csv")
    second = Workspace.create(tmp_path / "second", animals()[columns].reverse())
    assert second.import_labels(tmp_path / "labels.csv") == 3
    assert second.frame("label").to_series().reverse().equals(first.frame("label").to_series())
    assert second.accuracy().asked == 1
    assert second.import_labels(tmp_path / "labels.csv") == 0
    assert len(second.undo()) == 3


def test_an_import_takes_the_spelling_of_known_classes(plain):
    plain.teach(["r000", "r001"], [True, 1])
    plain.import_labels(pl.DataFrame({"id": ["r002", "r003", "r004"], "label": ["TRUE", "1.0", "New"]}))
    assert plain.classes == ["true", "1", "New"]


def test_lines_added_to_a_label_file_need_no_key(tmp_path):
    workspace = Workspace.create(tmp_path, animals().drop("name"))
    workspace.teach(0, "cat")
    workspace.import_labels(
        pl.concat([workspace.labels(), pl.DataFrame({"id": 1, "label": "dog"})], how="diagonal_relaxed")
    )
    assert given(workspace) == {0: "cat", 1: "dog"}


def test_an_import_reports_unknown_ids_and_refuses_contradictions(plain):
    with pytest.warns(UserWarning, match=r"1 of 2 labels name no row.*'zz'"):
        plain.import_labels(pl.DataFrame({"NAME": ["r000", "zz", "r001"], "verdict": ["cat", "dog", None]}))
    with pytest.raises(InputError, match="'r001' is given two labels"):
        plain.import_labels(pl.DataFrame({"id": ["r002", "r001", "r001"], "label": ["a", "b", "c"]}))
    assert given(plain) == {"r000": "cat"}


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (IDS, ["a", "b"]),
        (["r000", "zz"], "a"),
        ("r000", " "),
        ("r000", None),
        ("r000", float("nan")),
        ("r000", ["x" * 1001]),
    ],
)
def test_bad_answers_are_refused_whole(plain, ids, labels):
    with pytest.raises(InputError):
        plain.teach(ids, labels)
    assert plain.history().is_empty()


def test_threads_may_share_a_workspace_while_it_is_rebuilt(plain):
    def answer(row):
        if row == 6:
            plain.refit()
        plain.teach(f"r{row:03}", kind_of(row))
        return plain.row(f"r{row:03}")["predicted_label"], len(plain.suggest())

    built = plain.version[0]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(24))) == [(kind_of(row), 1) for row in range(24)]
    assert plain.version[0] > built and plain.version[1] == 24


def test_a_newer_or_damaged_label_file_is_refused_and_never_replaced(plain):
    path = plain.path / "labels.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    for error, content in [(NewerFormatError, path.read_bytes()), (DamagedFileError, b"not a database" * 99)]:
        path.write_bytes(content)
        for action in (lambda: plain.teach("r000", "cat"), plain.refit):
            with pytest.raises(error):
                action()
        assert path.read_bytes() == content


def test_too_many_classes_are_refused_before_they_are_stored(tmp_path):
    with pytest.raises(InputError, match="1,001 different labels"):
        Workspace.create(tmp_path, animals(1001).with_row_index("number"), label="number")
    workspace = Workspace.create(tmp_path, animals(1001))
    with pytest.raises(InputError, match="1,001 different labels"):
        workspace.teach(animals(1001)["name"], range(1001))
    assert workspace.history().is_empty()


def test_a_label_file_of_format_1_opens(plain):
    """Written here as the manual describes it, so that no later release can drift from it."""
    (plain.path / "labels.sqlite").unlink()
    with closing(sqlite3.connect(plain.path / "labels.sqlite")) as database:
        database.executescript(
            """
            PRAGMA user_version = 1;
            CREATE TABLE steps (step INTEGER PRIMARY KEY, time TEXT, keying TEXT, undoes INTEGER);
            CREATE TABLE answers (step INTEGER, key TEXT, action TEXT, label TEXT);
            INSERT INTO steps VALUES
                (1, '2026-01-01T00:00:00Z', '{"by": "id", "columns": ["name"]}', NULL),
                (2, '2026-01-01T00:00:01Z', '{"by": "id", "columns": ["name"]}', NULL),
                (3, '2026-01-01T00:00:02Z', NULL, 2);
            INSERT INTO answers VALUES
                (1, 'r000', 'teach', 'cat'), (1, 'r001', 'audit', 'dog'), (1, 'r002', 'skip', NULL),
                (2, 'r000', 'forget', NULL);
            """
        )
    assert given(plain) == {"r000": "cat", "r001": "dog"}
    assert plain.accuracy().asked == 1
    assert plain.labels()["audit_guess"].to_list() == [None, None]
    assert plain.class_keys() == {"cat": "1", "dog": "2"}
    plain.rename_class("dog", "wolf", who="ann")
    assert given(Workspace.open(plain.path)) == {"r000": "cat", "r001": "wolf"}


def test_the_model_for_new_rows_is_kept_until_an_answer_changes(built, tmp_path, monkeypatch):
    workspace, new = Workspace.open(shutil.copytree(built / "plain", tmp_path / "copy")), animals()[:3]
    for names in ("ab", "cd"):
        workspace.teach(IDS[:2], list(names))
        scored = Workspace.open(workspace.path).score(new)
        assert scored["predicted_label"][:2].to_list() == list(names)
    assert len(list(workspace.path.glob("*/cache-classifier*"))) == 1
    monkeypatch.delattr("starlace.workspace.labels.predictions.load_labeler")
    assert Workspace.open(workspace.path).score(new).equals(scored)
