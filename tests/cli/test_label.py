import os
import subprocess
import sys

import pytest

from starlace import Workspace
from starlace.cli.keyboard import Keyboard
from tests.workspace.data import ODD, animals, given, kind_of

FIRST = [f"r{row:03}" for row in range(30)]


def test_labelling_from_a_pipe(starlace, plain):
    first = plain.suggest()[0]
    out, _ = starlace("label", "plain", typed="n\nq cat\ns\n\ndog\n1\nu\n2\nq\nignored\n")
    history = plain.history()
    assert history.select("action", "label", "undone").rows() == [
        ("teach", "q cat", False),
        ("skip", None, False),
        ("teach", "dog", False),
        ("teach", "q cat", True),
        ("teach", "dog", False),
    ]
    assert history["id"][0] == first and history["id"][3] == history["id"][4]
    assert all(id in out for id in plain.similar(first, 3)["id"])
    out, _ = starlace("label", "plain", "--audit", typed="1\n")
    assert "[1] q cat   [2] dog" in out and "Guess" not in out and "of 1 right" in out
    assert len(given(plain)) == 4


def test_an_undone_answer_is_asked_again_as_it_was_asked(starlace, plain):
    starlace("label", "plain", typed="cat\na\nu\ndog\n")
    assert plain.history()["action"].to_list() == ["teach", "teach"]


def test_an_answer_never_lands_on_a_row_that_a_rebuild_moved_there(starlace, monkeypatch):
    table = animals().drop("name")
    workspace = Workspace.create("numbered", table)
    answers = iter(["cat", "q"])
    monkeypatch.setattr(
        Keyboard, "answer", lambda _: Workspace.create("numbered", table.reverse()) and next(answers)
    )
    assert "Not saved" in starlace("label", "numbered")[0]
    assert given(workspace) == {}


def test_classes_that_are_digits_keep_their_own_keys(starlace, plain):
    starlace("label", "plain", "--class", "other", "--class", "1", "--class", "0", typed="0\n1\n2\n")
    assert plain.history()["label"].to_list() == ["0", "1", "other"]


def test_labelling_ends_when_no_row_is_left(starlace, plain):
    plain.teach(animals()["name"][1:], "cat")
    out, _ = starlace("label", "plain", typed="1\nu\ndog\n")
    assert "No row is left" in out and given(plain)["r000"] == "dog"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_one_key_an_answer_in_a_terminal_and_a_kill_loses_none(plain):
    keyboard, terminal = os.openpty()
    command = [sys.executable, "-m", "starlace", "label", plain.path, "--class", "cat", "--class", "dog"]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True) as process:

        def press(key, after):
            assert any(after in line for line in process.stdout)
            os.write(keyboard, key)

        try:
            press(b"2", after="[q] quit")
            press(b"\x1b[1;2A", after="[q] quit")  # Shift and Up, whose code holds the keys 1 and 2
            press(b"\n", after="Press one of")
            press(b"1", after="[q] quit")
            press(b"", after="as cat")
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert plain.history()["label"].to_list() == ["dog", "dog", "cat"]


def test_two_terminals_get_other_rows_and_undo_their_own(starlace, plain, monkeypatch):
    asked, keys = plain.suggest()[0], iter(["cat", "u", "u", "q"])

    def answer(_):
        if (key := next(keys)) == "cat":
            assert plain.suggest(who="other") != [asked]
            plain.teach([asked, "r149"], "dog", who="other")
        return key

    monkeypatch.setattr(Keyboard, "answer", answer)
    out, _ = starlace("label", "plain")
    assert f"Somebody else had already answered {asked}, with dog" in out and "nothing to undo" in out
    assert given(plain) == {asked: "dog", "r149": "dog"}


def test_an_answer_follows_a_class_that_somebody_else_renames(starlace, plain, monkeypatch):
    plain.teach(FIRST, map(kind_of, FIRST))
    turns = iter([("fox", "vixen", ""), ("dog", "cat", "3"), ("cat", "puss", "q")])

    def answer(keyboard):
        old, new, key = next(turns)
        plain.rename_class(old, new, merge=True)
        keyboard.is_terminal = True
        return key

    monkeypatch.setattr(Keyboard, "answer", answer)
    out, _ = starlace("label", "plain", "--find", "fox")
    assert "Hit rate for vixen: 1 of 1" in out and "Not saved. Somebody has just merged" in out
    assert plain.classes == ["puss", "vixen"]


def test_a_terminal_that_quits_lets_its_row_go(starlace, plain):
    starlace("label", "plain", typed="q\n")
    assert plain.suggest(who="next") == plain.suggest()


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("y", ["card_arrival"] * 2),
        ("n", ["card_arival", "card_arrival"]),
        ("=", ["card_arival"] * 2),
        ("x", ["card_arrival"]),
    ],
)
def test_a_near_miss_is_queried(starlace, plain, reply, labels):
    plain.teach("r000", "card_arrival")
    assert "Did you mean card_arrival?" in starlace("label", "plain", typed=f"n\ncard_arival\n{reply}\n")[0]
    assert sorted(given(plain).values()) == labels


def test_classes_are_renamed_and_merged(starlace, plain):
    plain.teach(FIRST[:3], ["cat", "dog", "fox"])
    out, _ = starlace("label", "plain", typed="=\n1\npuss\n=\nfox\ndog\ny\nu\n=\nowl\nbird\n")
    assert plain.class_keys() == {"puss": "1", "dog": "2", "fox": "3"} and "no class 'owl'" in out
    assert "--merge" in starlace("labels", "plain", "--rename", "fox", "dog", status=2)[1]
    assert "to merge into" in starlace("labels", "plain", "--merge", "fox", "dgo", status=2)[1]
    starlace("labels", "plain", "--merge", "fox", "dog")
    assert plain.classes == ["puss", "dog"]
    starlace("labels", "plain", "--undo")
    starlace("labels", "plain", "--undo")
    assert plain.classes == ["cat", "dog", "fox"]


def test_of_many_classes_the_likeliest_come_first(starlace, plain):
    plain.teach(animals()["name"][:40], [f"kind {row}" for row in range(40)])
    row = plain.suggest()[0]
    best, keys = plain.likely_classes(row)[0], plain.class_keys()
    out, _ = starlace("label", "plain", typed=f"?\n{keys['kind 39']}\n")
    assert f"\n[{keys[best]}] {best}  " in out and "all 40 classes" in out
    assert given(plain)[row] == "kind 39"


def test_a_search_starts_from_the_anomalies_and_shows_its_hit_rate(starlace, plain):
    out, _ = starlace("label", "plain", "--find", "giant", typed="1\nusual\n")
    assert given(plain)[ODD] == "giant" and "Hit rate for giant: 1 of 2 (50%)" in out


def test_a_review_mends_a_wrong_label_and_asks_about_none_twice(starlace, plain):
    plain.teach(FIRST, ["dog", *map(kind_of, FIRST[1:])])
    assert "r000" in starlace("labels", "plain", "--suspects", 1)[0]
    assert "Labelled dog, but it looks like cat" in starlace("label", "plain", "--review", typed="s\n")[0]
    assert "r000" not in plain.suggest(30, review=True)
    plain.undo(anyone=True)
    assert "Somebody else" not in starlace("label", "plain", "--review", typed="cat\n")[0]
    assert given(plain)["r000"] == "cat"
