import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks.records import companies, generate, people, products
from starlace.duplicates.comparison import compare
from starlace.duplicates.found import CLOSE, DIFFERENT, EQUAL, GAP, LEVELS, OVERLAP, PART
from starlace.duplicates.groups import agreed_groups
from starlace.duplicates.linkage import link
from starlace.duplicates.records import as_records
from starlace.duplicates.roles import Role, roles_of, tidy
from starlace.tables import read_table


def linked(table, threads=None):
    read = read_table(table)
    cells = pl.DataFrame([tidy(column) for column in read.frame])
    return link(cells, roles_of(cells, read.kinds), threads=threads)


def f1(table):
    found = linked(table.drop("truth"))
    (_, false), (missed, right) = pair_confusion_matrix(table["truth"], found.groups[found.record_of])
    return 2 * right / (2 * right + false + missed)


def compared(rows, role, pairs=((0, 1),)):
    cells = pl.DataFrame([tidy(column) for column in pl.DataFrame(rows, orient="row")])
    records = as_records(cells, dict.fromkeys(cells.columns, role))
    return compare(records, np.array(pairs), np.zeros((cells.width, LEVELS)), 1)


def one_edit_from(word):
    for at in range(len(word) + 1):
        yield word[:at] + word[at : at + 2][::-1] + word[at + 2 :]
        for letter in ("", "a", "b"):
            yield word[:at] + letter + word[at:]
            yield word[:at] + letter + word[at + 1 :]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("ab", min_size=4, max_size=6), st.text("ab", min_size=4, max_size=6))
def test_codes_are_near_if_one_edit_apart(first, second):
    level = compared([[first], [second]], Role.CODE).levels[0, 0]
    assert (level != DIFFERENT) == (second in one_edit_from(first))


@pytest.mark.parametrize(
    ("first", "second", "role", "level"),
    [
        ("José O'Neil", "JOSE  ONEIL", Role.NAME, EQUAL),
        ("Smith, John", "Jonh Smith", Role.NAME, CLOSE),
        ("Katherine", "Catharine", Role.NAME, CLOSE),
        ("Jim", "Tim", Role.NAME, DIFFERENT),
        ("J.", "John", Role.NAME, PART),
        ("4 Sunset Blvd", "4 Sunset Boulevard West", Role.WORDS, PART),
        ("Acme Kettle 20 cm", "Acme Kettle 30cm", Role.NAME, OVERLAP),
        ("王小明", "王小红", Role.NAME, OVERLAP),
        ("+44 20 7946 0001", "020-7946-0001", Role.CODE, CLOSE),
        ("T-1001", "T-1002", Role.CODE, OVERLAP),
        ("N/A", "Ann", Role.NAME, GAP),
        (1.5, 15.0, Role.DETAIL, DIFFERENT),
    ],
)
def test_levels(first, second, role, level):
    assert compared([[first], [second]], role, [(0, 1), (1, 0)]).levels.ravel().tolist() == [level] * 2


def test_swapped_columns_agree():
    assert compared([["Ann", "Quigley"], ["Quigly", "Ann"]], Role.NAME).levels.tolist() == [[CLOSE, CLOSE]]


def test_a_rare_value_counts_for_more():
    rare, common = compared([["Quigley"]] * 2 + [["Smith"]] * 20, Role.NAME, [(0, 1), (2, 3)]).surprise
    assert rare > common + 2


@pytest.mark.parametrize(("ends", "groups"), [(-20.0, [0, 0, 1, 2]), (-1.0, [0, 0, 0, 1])])
def test_a_chain_does_not_join_strangers(ends, groups):
    assert agreed_groups(np.array([[0, 1], [1, 2], [0, 2]]), np.array([30, 8, ends]), 4).tolist() == groups


@pytest.mark.parametrize("kind", [people, companies, products])
def test_look_alikes_are_no_duplicates_and_retyped_rows_are(kind):
    assert not len(linked(generate(kind, 600, 0, seed=2).drop("truth")).pairs)
    assert f1(generate(kind, 400, 150, 3, seed=2)) > 0.9


@pytest.mark.kernels
def test_threads_change_nothing():
    table = generate(people, 300, 50).drop("truth")
    one, two = linked(table, 1), linked(table, 2)
    assert len(one.pairs) > 20 and all(map(np.array_equal, one, two))


@pytest.mark.parametrize("names", [["Ann Lee"], ["Ann Lee", "ANN LEE"], ["Ann Lee", "Bo Ray", None]])
def test_tiny_tables(names):
    cells = tidy(pl.Series("name", names)).to_frame().with_columns(empty=pl.lit(None, pl.String))
    found = link(cells, {"name": Role.NAME, "empty": Role.DETAIL})
    assert len(set(found.groups[found.record_of])) == cells.n_unique()


@pytest.mark.parametrize(("name", "least"), [("restaurants", 0.93), ("febrl1", 0.99), ("febrl2", 0.99)])
def test_public_records(shared_data, name, least):
    assert f1(pl.read_csv(shared_data / f"duplicates/{name}.csv", infer_schema=False).drop("id")) >= least


def test_the_titanics_families_are_no_duplicates(shared_data):
    assert not len(linked(pl.read_csv(shared_data / "tables/titanic.csv").drop("id", "truth")).pairs)
