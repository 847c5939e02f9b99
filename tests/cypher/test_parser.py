import datetime
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from starlace import Graph, Matcher
from starlace.cypher.parsing import parse, read_value
from starlace.errors import InputError
from starlace.matching.cypher import quote_name, quote_value
from starlace.matching.pattern import Constant, Edge, Node, Operation, PatternError, Property
from tests.cypher.helpers import shape

MATCHER = Matcher(Graph(2, [0], [1], node_attributes={"x": [1, 2], "name": ["a", "b"]}))


def spelt(expression):
    """An expression in prefix form, so that its grouping can be read."""
    if isinstance(expression, Operation):
        return f"({expression.operator} {' '.join(map(spelt, expression.operands))})"
    return expression.key if isinstance(expression, Property) else repr(expression.value)


def test_paths_share_their_nodes():
    pattern = shape("MATCH (a:Person)-[x:PAYS|OWES]->(b)<-[y]-(c:3), (c)-[z]-(a), (d)")
    assert pattern.nodes == (Node("a", ("Person",)), Node("b"), Node("c", ("3",)), Node("d"))
    assert pattern.edges == (Edge("x", 0, 1, True, ("OWES", "PAYS")), Edge("y", 2, 1), Edge("z", 2, 0, False))


@pytest.mark.parametrize(
    ("arrow", "ends", "directed"),
    [("-->", (0, 1), True), ("<--", (1, 0), True), ("--", (0, 1), False), ("<-->", (0, 1), False),
     ("-[]->", (0, 1), True), (" <- [ ] - ", (1, 0), True)],
)  # fmt: skip
def test_arrows(arrow, ends, directed):
    (edge,) = shape(f"MATCH (a){arrow}(b)").edges
    assert ((edge.source, edge.target), edge.directed, edge.named) == (ends, directed, False)


def test_made_up_names_avoid_the_written_ones():
    pattern = shape("MATCH ()-->(_1)-[_3]->()-->(`_2`)")
    assert len({part.name for part in pattern.nodes + pattern.edges}) == 7
    assert [node.named for node in pattern.nodes] == [False, True, False, True]


def test_maps_become_conditions_and_may_read_later_variables():
    pattern = shape("MATCH (a {x: 1, y: b.y})-[{z: 'p'}]->(b {})")
    assert list(map(spelt, pattern.conditions)) == ["(= x 1)", "(= y y)", "(= z 'p')"]
    assert pattern.conditions[2].operands[0].variable == pattern.edges[0].name


@pytest.mark.parametrize(
    ("where", "conditions"),
    [
        ("a.x + 2 * a.y - 1 >= -a.z % 3", "(>= (- (+ x (* 2 y)) 1) (% (negate z) 3))"),
        ("a.x / 2 / 4 <> (a.y + 1) * 2", "(<> (/ (/ x 2) 4) (* (+ y 1) 2))"),
        ("a.x<-1", "(< x -1)"),
        ("a.x != +.5e1", "(<> x 5.0)"),
        ("a.p OR a.q AND NOT a.r = 1 OR (a.s OR a.t)", "(or p (and q (not (= r 1))) s t)"),
        ("a.p AND (a.q AND a.r)", "p q r"),
        ("1 < a.x <= 5", "(< 1 x) (<= x 5)"),
        ("a.x IN [1, 'b', true] and not a.y in []", "(in x 1 'b' True) (not (in y))"),
        ("a.x NOT IN [null]", "(not (in x None))"),
        ("a.x IS NULL OR a.y is not null", "(or (is null x) (not (is null y)))"),
        ("a.limit = a.in AND a.order = a.`my ``own`` é`", "(= limit in) (= order my `own` é)"),
        ('a.x = 1 // one\n /* and\n two */ AND a.größe = "\\u00e9\\n";', "(= x 1) (= größe 'é\\n')"),
        ("a.t < DATE('2024-01-31')", "(< t datetime.date(2024, 1, 31))"),
        ("a.t < datetime('2024-01-31T09:30+02:00')", "(< t datetime.datetime(2024, 1, 31, 7, 30))"),
        (
            "a.t < duration('P1W1DT1H1M1.5S')",
            "(< t datetime.timedelta(days=8, seconds=3661, microseconds=500000))",
        ),
        ("a.t < duration({Days: 2, hours: -1.5})", "(< t datetime.timedelta(days=1, seconds=81000))"),
        ("(" * 40 + "a.p" + ")" * 40, "p"),
    ],
    ids=lambda text: text[:30],
)
def test_conditions(where, conditions):
    assert " ".join(map(spelt, shape(f"match (a) where {where}").conditions)) == conditions


def test_columns_are_named_as_they_are_written():
    text = "Match (a)-[count]->(notes) Return Distinct notes, count.`b c`, COUNT( * ), 1 As `a b` Limit 5"
    assert [item.name for item in parse(text).parts[0][-1].items] == [
        "notes",
        "count.b c",
        "COUNT( * )",
        "a b",
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [("12", 12), ("-1.5", -1.5), ("'12'", "12"), ("007", "007"), ("true", True), ("a b", "a b"), ("", ""),
     ("[1, 'a']", [1, "a"]), ("{k: null}", {"k": None}), ("2024-01-31", "2024-01-31"), ("1//2", "1//2"),
     ("O'Hare", "O'Hare"), ("$x", "$x"), ("date('2024-01-31')", datetime.date(2024, 1, 31))],
)  # fmt: skip
def test_a_value_on_the_command_line_is_a_literal_or_else_text(text, value):
    assert read_value(text) == value


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("^", "Expected MATCH here"),
        ("^(a)-->(b)", "Expected MATCH here"),
        ("MATCH (a^", "Expected ')' here"),
        ("MATCH (a)-->^ ", "Expected '(' here"),
        ("MATCH (a)-^>(b)", "two dashes"),
        ("MATCH (a)<-^(b)", "two dashes"),
        ("MATCH (a)^-[x:T*1..3]->(b)", "variable length is not supported in a shape"),
        ("MATCH ^p = (a)-->(b)", "A name for a path is not supported in a shape"),
        ("MATCH (a) WHERE a.name ^CONTAINS 'b'", "CONTAINS is not supported in a shape"),
        ("MATCH (a) WHERE ^abs(a.x) = 1", "function abs is not supported in a shape"),
        ("MATCH (a)-[x]->(b)^-[x]->(c)", "name of its own"),
        ("MATCH (a)-[x]->(b)^-[x]->(c) RETURN a", "name of its own"),
        ("MATCH (a)^-[a]->(b)", "name of its own"),
        ("MATCH (a)-[x]->(b), ^(x)", "already names an edge"),
        ("MATCH (a)-[x]->(b), ^(x) RETURN a", "already names an edge"),
        ("MATCH (a) MATCH (b)^", "Expected RETURN"),
        ("OPTIONAL MATCH (a)^", "Expected RETURN"),
        ("MATCH (a) WHERE a.x = 1 ^ORDER BY a.x", "Expected RETURN"),
        ("MATCH (a) ^delete a", "DELETE is not supported"),
        ("^CALL db.labels()", "CALL is not supported"),
        ("MATCH (a) RETURN a.x, count(*) ^GROUP BY a.x", "no GROUP BY"),
        ("MATCH (a)-->^{1,3}(b) RETURN a", "Quantified paths"),
        ("MATCH (a:^!A) RETURN a", "Label expressions"),
        ("MATCH (a ^WHERE a.x = 1) RETURN a", "WHERE inside a node"),
        ("MATCH (a)\nWHERE a.x >^", "Expected a value here"),
        ("MATCH (a) WHERE a.x = 1 ^2", "Expected RETURN, another clause or the end here"),
        ("MATCH (a) WHERE a.x =^= 1", "one ="),
        ("MATCH (a) WHERE a.unit ^price > 1", "backquotes"),
        ("MATCH (a) WHERE a.x = ^'b", "never closed"),
        ("MATCH (a) WHERE a.x = ^‘b’", "straight quotes"),
        ("MATCH (a) WHERE a.x = ^$b", "$b has no value"),
        ("MATCH (a) WHERE a.x = ^US", "in quotes"),
        ("MATCH (a) WHERE a.x = ^US RETURN a", "in quotes"),
        ("MATCH (a) WHERE a.x = ^007", "in quotes"),
        ("MATCH (a) WHERE a.x = ^" + "9" * 5000, "64 bits"),
        ("MATCH (a) WHERE a.x = ^1e999", "too large"),
        ("MATCH (a) WHERE a.x = ^'C:\\dir'", "escape"),
        ("MATCH (a) WHERE a.x = ^date('31/01/2024')", "Write a date"),
        ("MATCH (a) WHERE a.x < ^duration('P1M')", "Months and years"),
        ("MATCH (a) WHERE a.x < ^duration({days: 1e300})", "10,000 years"),
        ("MATCH (a) RETURN ^__import__('os')", "function __import__ is not supported"),
        ("MATCH (a) RETURN ^apoc.coll.sum([1])", "function apoc.coll.sum is not supported"),
        ("MATCH (a)--(b) WHERE ^a <> b", "never take the same"),
        ("MATCH (a) WHERE ^b.x = 1", "no variable 'b'"),
        ("MATCH (a) WHERE 1 < (1 < 2 < 3) ^< 4", "with AND"),
        ("MATCH (a) WHERE ^count(a) > 1 RETURN a", "total over rows"),
        ("MATCH (a) RETURN ^a.x + count(*)", "Beside a total"),
        ("MATCH (a) RETURN ^[a.x, a.name]", "Mixing a whole number and text"),
        ("MATCH (a) RETURN ^toUpper(a.x)", "cannot take a whole number"),
        ("MATCH (a) WHERE ^(a)-->(b) RETURN a", "no new variable ('b')"),
        ("MATCH p = shortestPath((a)-[*]->(b)) WHERE length(p) ^> 1 RETURN p", "on a shortest path"),
        ("MATCH ^(a)" + "-->()" * 400 + " RETURN a", "at most 200"),
        ("MATCH (a) RETURN a, ^a", "Two columns"),
        ("MATCH (a) LIMIT ^1.5", "whole number"),
        ("MATCH (a) RETURN a LIMIT ^-1", "whole number"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals_point_at_the_spot(marked, problem):
    with pytest.raises(PatternError) as caught:
        MATCHER.count(marked.replace("^", ""))
    assert problem in caught.value.problem
    assert caught.value.position == marked.index("^")


def test_the_message_draws_a_caret_and_survives_pickling():
    with pytest.raises(PatternError) as caught:
        shape("MATCH (a)\nWHERE b.x = 1")
    assert str(pickle.loads(pickle.dumps(caught.value))).splitlines()[1:] == ["  WHERE b.x = 1", "        ^"]


@pytest.mark.parametrize(
    ("where", "limit"),
    [
        ("NOT " * 5000 + "a.p", "50 operators"),
        ("1" + " + 1" * 5000 + " = 2", "50 operators"),
        ("(a.p OR " * 5000 + "a.p" + ")" * 5000, "50 operators"),
        ("EXISTS { (a) WHERE " * 20 + "true" + " }" * 20, "50 operators"),
        ("a.x IN [" + "1, " * 40_000 + "1]", "100,000 characters"),
    ],
    ids=lambda text: text[:14],
)
def test_limits(where, limit):
    with pytest.raises(PatternError, match=limit):
        shape(f"MATCH (a) WHERE {where}")


PIECES = [*"()[]{}<>-=*.,:|;'`\\$ ", " a ", " b ", "a.x", " 1 ", "'t'", "-->", "(b)", " date", " count(*)"]
PIECES += [f" {word} " for word in ["WHERE", "RETURN", "LIMIT", "AND", "NOT", "IN", "IS", "NULL", "AS"]]


@given(st.sampled_from(["", "MATCH (a)", "MATCH (a) WHERE ", "MATCH (a) RETURN "]), st.data())
def test_any_text_is_parsed_or_refused(opening, data):
    for pieces in data.draw(
        st.lists(st.lists(st.sampled_from(PIECES), max_size=5), min_size=10, max_size=10)
    ):
        text = opening + "".join(pieces)
        try:
            assert MATCHER.count(text).complete
        except PatternError as error:
            assert 0 <= error.position <= len(text)


values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(),
    st.text("'\"\\`/*\nu0"),
    st.dates(),
    st.datetimes(),
    st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
)


@given(st.text() | st.text("`a ") | st.sampled_from(["not", "NULL", "Distinct"]), values, st.lists(values))
def test_quoted_names_and_values_come_back_whole(name, value, items):
    q = quote_name(name)
    pattern = shape(
        f"MATCH ({q}:{q} {{{q}: {quote_value(value)}}}) WHERE {q}.{q} IN {quote_value(items)} RETURN {q}"
    )
    assert pattern.nodes == (Node(name, (name,)),)
    assert pattern.conditions == (
        Operation("=", (Property(name, name), Constant(value))),
        Operation("in", (Property(name, name), *map(Constant, items))),
    )
    assert type(pattern.conditions[0].operands[1].value) is type(value)


def test_numpy_values_are_quoted():
    assert quote_value(np.array([1, 2])) == "[1, 2]"
    assert quote_value(np.datetime64("2024-01-31", "ns")) == quote_value(datetime.datetime(2024, 1, 31))
    with pytest.raises(InputError, match="finite"):
        quote_value(np.float32("inf"))
