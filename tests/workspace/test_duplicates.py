import numpy as np
import polars as pl
import pytest

from benchmarks.records import generate, people
from starlace import InputError, Workspace

ANN = {"first_name": "Ann", "last_name": "O'Quigley", "email": "aq@example.org", "address": "4 Mill Road"}
ANN |= {"city": "Leeds", "zip": "40771", "phone": "(415) 555-0134", "born": "1980-02-03", "plan": "pro"}
AGAIN = ANN | {
    "last_name": "OQuigly",
    "address": "4 MILL RD.",
    "phone": "415.555.0134",
    "zip": None,
    "plan": "free",
}


def listed(*more):
    rows = pl.concat(
        [generate(people, 99, 0).drop("truth"), pl.DataFrame(list(more))], how="vertical_relaxed"
    )
    return rows.with_columns(id=pl.format("p{}", pl.int_range(pl.len())))


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("customers"), listed(ANN, AGAIN, AGAIN))


def test_a_repeat_is_found_with_its_evidence(customers):
    assert customers.duplicates().rows() == [(1, 3, "p99"), (1, 3, "p100"), (1, 3, "p101")]
    copy, retyped = customers.duplicate_pairs(columns="last_name").sort("id").to_dicts()
    assert (copy["id"], copy["other"], copy["score"], copy["differ"]) == ("p100", "p101", 1, [])
    assert retyped.pop("score") > 0.99
    assert retyped == {
        "group": 1,
        "id": "p99",
        "other": "p100",
        "agree": ["first_name", "email", "city", "phone", "born"],
        "similar": ["last_name", "address"],
        "differ": ["plan"],
        "last_name": "O'Quigley",
        "other_last_name": "OQuigly",
    }


def test_a_second_table_is_linked_by_the_columns_that_it_has(customers, tmp_path):
    (tmp_path / "leads.csv").write_text(
        "Phone;First Name;LAST_NAME;source\n020 7946 0001;Bo;Stranger;web\n"
        "+1 415 555 0134;Anne;O'Quigley;fair\n"
    )
    found = customers.duplicate_pairs(against=tmp_path / "leads.csv", columns=["first_name"])
    assert sorted(found.select("id", "other", "other_first_name").rows()) == [
        (id, 1, "Anne") for id in ("p100", "p101", "p99")
    ]
    named = customers.duplicate_pairs(against=listed(ANN)[:1].with_columns(id=pl.lit("x")))
    assert named.select("id", "other", "score").rows() == [("p0", "x", 1)]
    with pytest.raises(InputError, match="none of the columns 'first_name'"):
        customers.duplicate_pairs(against=pl.DataFrame({"plan": ["pro"], "who": ["Ann"]}))


def test_a_clean_list_gives_none_and_ignored_columns_play_no_part(tmp_path):
    workspace = Workspace.create(tmp_path, listed(ANN, ANN | {"plan": "free"})[1:], ignore=["plan"])
    assert workspace.duplicate_pairs().select("id", "score", "differ").rows() == [("p99", 1, [])]
    workspace = Workspace.create(tmp_path, listed(ANN))
    assert workspace.duplicates().is_empty() and workspace.duplicate_pairs(columns=["city"]).is_empty()
    workspace.append(pl.DataFrame([AGAIN | {"id": "new"}]))
    assert workspace.duplicates()["id"].to_list() == ["p99", "new"]


def test_numbers_get_their_near_copies_and_no_others(tmp_path):
    values = np.random.default_rng(0).normal(size=(600, 4))
    values[1], values[3] = values[0], values[2] + 1e-3
    table = pl.DataFrame(values).with_columns(file=pl.format("img_{}.png", pl.int_range(pl.len())))
    workspace = Workspace.create(tmp_path, table, id="file")
    assert workspace.duplicates()["id"].to_list() == [f"img_{at}.png" for at in range(4)]
    assert workspace.duplicate_pairs()["agree"].list.len().to_list() == [4, 0]
    linked = workspace.duplicate_pairs(
        against=pl.DataFrame(values[[9]] + 1e-3).with_columns(file=pl.lit("new"))
    )
    assert linked.select("id", "other").rows() == [("img_9.png", "new")]
    with pytest.raises(InputError, match="from 0 up"):
        workspace.duplicates(-1)


def test_names_that_differ_only_in_a_number_are_other_people(tmp_path):
    rows = [
        {"name": f"Person {at}", "email": f"p{at}@example.org", "plan": "ab"[at % 2]} for at in range(100)
    ]
    assert Workspace.create(tmp_path / "clean", pl.DataFrame(rows)).duplicates().is_empty()
    assert Workspace.create(tmp_path / "one", pl.DataFrame([*rows, rows[7]])).duplicates().height == 2


def test_a_log_gets_only_the_events_that_were_entered_twice(tmp_path):
    rows = [{"id": f"e{at}", "step": at // 3, "card": f"c{at % 30}", "amount": 5.0} for at in range(120)]
    log = pl.DataFrame([*rows, rows[7] | {"id": "again"}])
    workspace = Workspace.create(tmp_path, log, id="id", time="step", entities=["card"])
    assert workspace.duplicates()["id"].to_list() == ["e7", "again"]
