"""Searching for one class, and sharing the questions between people."""

import numpy as np
import pytest

from starlace import InputError, Labeler
from starlace.labeling import finding, representatives
from tests.labeling.oracle import blobs


def search(labeler, y, rounds, **options):
    asked = []
    for _ in range(rounds):
        rows = labeler.suggest(10, find=True, **options)
        labeler.teach(rows, y[rows])
        asked += rows.tolist()
    assert len(set(asked)) == len(asked)
    return np.array(asked)


def start(labeler, y):
    rows = np.r_[np.flatnonzero(y)[:3], np.flatnonzero(~y)[:10]]
    labeler.teach(rows, y[rows])


@pytest.mark.parametrize("method", ["pagerank", "pal"])
def test_a_search_brings_the_rare_class(method):
    X, group = blobs([400, 400, 40], gap=8)
    labeler = Labeler(X, method=method)
    start(labeler, y := group == 2)
    assert y[search(labeler, y, 3)].sum() >= 25


def test_a_search_along_links_wants_both_the_values_and_the_community():
    rng = np.random.default_rng(0)
    community, X = np.arange(1200) % 6, rng.normal(size=(1200, 3))
    y = (community == 0) & (X[:, 0] > 0)
    labeler = Labeler(
        X, np.column_stack([np.arange(6000) % 1200, np.arange(6000) % 6 + 6 * rng.integers(200, size=6000)])
    )
    start(labeler, y)
    assert y[search(labeler, y, 5)].mean() > 0.8


def test_a_search_among_many_classes_wastes_no_questions():
    X, y = blobs([20] * 30, gap=20)
    labeler = Labeler(X, labels=np.where(np.arange(600) < 150, y, np.nan))
    assert (y[labeler.suggest(9, find=7)] == 7).all()


def test_a_search_goes_on_to_a_new_kind():
    X, group = blobs([500, 15, 500, 15], gap=12)
    labeler, y = Labeler(X), group % 2 == 1
    labeler.teach(np.flatnonzero(group == 1)[:3], True)
    assert (group[search(labeler, y, 6)] == 3).sum() >= 12


def test_the_short_list_of_a_large_table_loses_little(monkeypatch):
    monkeypatch.setattr(representatives, "MAX_CELLS", 200)
    X, group = blobs([1500, 1500, 100], gap=4)
    labeler = Labeler(X, entities=np.arange(3100) // 4)
    start(labeler, group == 2)
    exact = labeler.suggest(10, find=True)
    monkeypatch.setattr(finding, "_SCORED", 0)
    monkeypatch.setattr(finding, "_LEADS", 100)
    assert len(set(labeler.suggest(10, find=True)) & set(exact)) >= 9


def test_hints_lead_until_there_is_an_example():
    X, group = blobs([200, 200])
    labeler = Labeler(X)
    labeler.skip(7)
    assert {5, 6, 8} < set(labeler.suggest(6, find="fraud", hints=[5, 5, 6, 7, 8]))
    assert (labeler.suggest(6, hints=[5, 6]) == labeler.suggest(6)).all()
    labeler.teach([np.argmax(group == 1), np.argmax(group == 0)], ["fraud", "ok"])
    assert group[labeler.suggest(5, find="fraud", hints=np.flatnonzero(group == 0))].all()


@pytest.mark.parametrize("find", [None, "a"])
def test_busy_rows_and_their_copies_are_left_out(find):
    X, _ = blobs([30, 30])
    labeler = Labeler(np.vstack([X, X]))
    labeler.teach([0, 1], ["a", "b"])
    busy = labeler.suggest(5, find=find)
    assert sorted(labeler.suggest(200, find=find, busy=busy) % 60) == sorted({*range(2, 60)} - {*(busy % 60)})


@pytest.mark.parametrize(("find", "message"), [(" ", "blank"), (1, "look like 'a'"), (["a"], "flat list")])
def test_a_class_that_cannot_be_is_refused(find, message):
    with pytest.raises(InputError, match=message):
        Labeler([[0], [1]], labels=["a", None]).suggest(find=find)
