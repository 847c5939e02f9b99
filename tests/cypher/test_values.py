"""Operators and functions, against the values that the Cypher manual gives."""

# ruff: noqa: E501

import math
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from starlace import Graph, InputError, Matcher

MATCHER = Matcher(
    Graph(
        ["ann", "bob"],
        [0],
        [1],
        labels=[["Person", "Admin"], None],
        types=["PAYS"],
        node_attributes={"age": [30, None], "tags": [["x", "y"], []], "fraud": [True, False]},
        edge_attributes={"amount": [3.0], "at": [datetime(2024, 1, 31, 9, 30)]},
    )
)
VALUES = {
    "[7 / 2, -7 / 2, -7 % 2, 7 % -2, 0x1F, sign(-0.5), abs(-3)]": [3, -3, -1, 1, 31, -1, 3],
    "[x.amount / 10, -7.5 % 2, 2 ^ 3, -2 ^ 2, 1.0 / 0, sqrt(4)]": [0.3, -1.5, 8.0, 4.0, math.inf, 2.0],
    "[round(2.5), round(-2.5), round(1.005, 2), round(-1.25, 1), ceil(0.1), floor(-0.1)]": [3.0, -2.0, 1.01, -1.3, 1.0, -1.0],
    "[0.0 / 0 = 0.0 / 0, 0.0 / 0 <> 1, 0.0 / 0 > 1, isNaN(sqrt(-1)), 1 = 1.0]": [False, True, False, True, True],
    "[null OR true, null AND false, null XOR true, 1 IN [null], null IN [], 1 IN null]": [True, False, None, None, False, None],
    "[[1, null] = [1, 2], [1, null] = [2, null], {k: 1} = {k: 1.0}, {k: 1} = {l: 1}, [1] IN [[1]]]": [None, False, True, False, True],
    "[toInteger('12'), toInteger('1.9'), toInteger(-1.9), toInteger('x'), toInteger(true)]": [12, 1, -1, None, 1],
    "[toBoolean('TRUE'), toBoolean('x'), isEmpty(''), isEmpty(b.tags), exists(b.age)]": [True, None, True, True, False],
    "[toString(1.0), toString(true), 'n' + 1, toString(x.at), toString(date(x.at))]": ["1.0", "true", "n1", "2024-01-31T09:30:00", "2024-01-31"],
    "[substring('héllo', 1, 2), substring('abc', 1), left('abc', 2), right('abc', 5), right('abc', 0)]": ["él", "bc", "ab", "abc", ""],
    "[replace('a.b.', '.', '$1'), trim(' a '), reverse('ab'), toLower('É'), split('a,b', ',')[1]]": ["a$1b$1", "a", "ba", "é", "b"],
    "['abc' =~ 'a.', 'abc' =~ '(?i)A.*', 'a' =~ 'b|a', a.id ENDS WITH 'n', a.id CONTAINS '.']": [False, True, True, True, False],
    "[range(3, 1, -1), range(1, 0), range(0, 5, 2)[1..], [1, 2, 3][..-1], [1][null..]]": [[3, 2, 1], [], [2, 4], [1, 2], None],
    "reduce(t = 0, v IN [x.amount, 0.5] | t + v) / 2": 1.75,
    "[reduce(t = 1, n IN [a, a] | t + n.age), reduce(t = 1, n IN [a, b] | t + n.age), reduce(t = 1, v IN [] | t + v)]": [61, None, 1],
    "reduce(all = [], v IN a.tags | all + [v + '!'])": ["x!", "y!"],
    "[n IN [a, b, null] | n {.age, who: n}]": [{"age": 30, "who": "ann"}, {"age": None, "who": "bob"}, None],
    "[labels(a), labels(b), keys(b), [type(x), a['id'], endNode(x).id]]": [["Admin", "Person"], [], ["tags", "fraud"], ["PAYS", "ann", "bob"]],
    "properties(x)": {"amount": 3.0, "at": datetime(2024, 1, 31, 9, 30)},
    "[a:Person:Admin, b:Person, x:PAYS, a.fraud = 1, 'x' IN a.tags, x.at > '2024-01-31']": [True, False, True, True, True, True],
    "[(a)-[y]->(c) WHERE y.amount > 1 | c.id] + COLLECT { MATCH (c:Admin) RETURN c.id }": ["bob", "ann"],
    "p": {"nodes": ["ann", "bob"], "edges": [0]},
    "[x.at.year, x.at.hour, x.at.dayOfWeek, x.at.quarter, (x.at - date('2024-01-29')).hours]": [2024, 9, 3, 1, 57],
    "[date(x.at), date.truncate('month', x.at), date({year: 2024, month: a.age / 15}), date('2024-01-31') + duration('PT30H')]": [date(2024, 1, 31), date(2024, 1, 1), date(2024, 2, 1), date(2024, 2, 1)],
    "[duration({days: a.age}) + x.at, datetime({epochSeconds: 60})]": [datetime(2024, 3, 1, 9, 30), datetime(1970, 1, 1, 0, 1)],
    "[t IN ['2024-01-31', '2024-01-31 09:30', '2024-01-31T09:30:00+02:00', '2024-01-31T09:30:00Z'] | datetime(t).hour]": [0, 9, 7, 9],
    "[duration.inDays(x.at, date('2024-02-02')), duration('PT1H') * 1.5, duration('P1D') / 2]": [timedelta(1), timedelta(hours=1.5), timedelta(0.5)],
    "[date() > date('2024-01-01'), 0 <= rand() < 1, nullIf(1, 1) IS NULL]": [True, True, True],
    "CASE WHEN a.age = 30 THEN 0 ELSE 1 / (a.age - 30) END": 0,
    "a.age = 30 OR 1 / (a.age - 30) > 0": True,
    "9223372036854775807 - a.age + 30": 2**63 - 1,
    "(" * 16 + "x.amount" + " / 1 % 7)" * 16: 3.0,
}  # fmt: skip


def value_of(expression, **parameters):
    return MATCHER.query(f"MATCH p = (a)-[x]->(b) RETURN {expression}", parameters).rows()[0][0]


@pytest.mark.parametrize("expression", VALUES, ids=lambda text: text[:30])
def test_values(expression):
    assert repr(value_of(expression)) == repr(VALUES[expression])


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("1 / (a.age - 30)", "divided by zero"),
        ("9223372036854775807 + a.age", "64 bits"),
        ("coalesce(x.amount, 7) / 2", "toFloat"),
        ("a < b", r"id\(a\)"),
        ("range(1, 1000000000000)", "over 100,000,000 items"),
        ("range(1, 2, 0)", "cannot be 0"),
        ("left('a', -1)", "start at 0"),
        ("date(a.id)", "not a date"),
        ("x.at + 1", "duration"),
        ("a.id =~ '('", "regex"),
        ("duration.between(x.at, x.at)", "inDays"),
        ("sum(a.id)", "needs numbers"),
    ],
)
def test_errors(expression, problem):
    with pytest.raises(InputError, match=problem):
        value_of(expression)


def test_a_value_that_all_rows_share_is_in_each():
    text = """MATCH (a) WITH collect(a) AS all UNWIND [1, 2] AS n
        RETURN all[0].age, head(all):Admin, id(last(all)), size(labels(all[0])), type(null), all[n - 1]"""
    assert MATCHER.query(text).rows() == [(30, True, "bob", 2, None, id) for id in ("ann", "bob")]


def test_totals():
    text = """UNWIND [1, 2, 2, null, 5] AS n
        RETURN sum(DISTINCT n), avg(n), stDevP(n), percentileDisc(n, 0.8), percentileCont(n, 0.75),
            collect(DISTINCT n), sum(duration({days: n})), max({k: n}), min([n, 1])"""
    assert MATCHER.query(text).rows() == [
        (8, 2.5, 1.5, 5, 2.75, [1, 2, 5], timedelta(10), {"k": None}, [1, 1])
    ]
    with pytest.raises(InputError, match="64 bits"):
        MATCHER.query("UNWIND [9223372036854775807, 1] AS n RETURN sum(n)")


def test_what_is_likely_a_mistake_is_null_with_a_warning():
    with pytest.warns(UserWarning, match="Did you mean 'amount'"):
        assert value_of("x.Amount") is None
    with pytest.warns(UserWarning, match="never equal"):
        assert value_of("[a.age = '30', a.age < '30']") == [False, None]


@pytest.mark.parametrize(
    "value",
    [
        "' RETURN 1 //",
        "^.*$",
        1,
        1.0,
        True,
        None,
        date(2024, 1, 31),
        [],
        [{"*": 1, "^a$": ["x"]}, None],
        timedelta(1),
    ],
    ids=repr,
)
def test_parameters_stay_data(value):
    assert repr(value_of("$given", given=value)) == repr(value)


def test_parameters_may_be_arrays_and_series():
    for ids in (np.array(["bob", "zed"]), pl.Series(["bob"]), {"bob"}):
        assert value_of("[a.id IN $ids, b.id IN $ids]", ids=ids) == [False, True]
    with pytest.raises(InputError, match="'given' holds"):
        value_of("$given", given=object())


def test_names_that_polars_reads_as_patterns_stay_names():
    frame = MATCHER.query(
        "MATCH (`*`) WITH `*`.id AS `^.*$`, 1 AS weight RETURN `^.*$`, weight AS `*` ORDER BY `^.*$`"
    )
    assert (frame.columns, frame.rows()) == (["^.*$", "*"], [("ann", 1), ("bob", 1)])


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (a) RETURN a.size ORDER BY a.size",
        "MATCH (a) RETURN max(a['size'])",
        "MATCH (a {size: 9}) RETURN a",
        "MATCH (a)-->(b) WHERE a.size < b.size",
    ],
)
def test_a_property_of_numbers_and_text_is_never_ordered_as_text(text):
    tables = {
        "A": pl.DataFrame({"id": [0, 1], "size": [9, 10]}),
        "B": pl.DataFrame({"id": [2], "size": "big"}),
    }
    edges = pl.DataFrame({"source": [0], "target": [1]})
    for graph in (
        Graph(3, [0], [1], node_attributes={"size": [9, 10, "big"]}),
        Graph.from_tables(tables, {"TO": edges}),
    ):
        matcher = Matcher(graph)
        with pytest.raises(InputError, match="'size' mixes kinds of value"):
            matcher.query(text)
        assert matcher.query("MATCH (a) RETURN max(toFloat(a.size))").item() == 10
        assert matcher.count("MATCH (a {size: 'big'}) WHERE a.size IS NOT NULL").value == 1
