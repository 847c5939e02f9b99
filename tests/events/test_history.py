import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from starlace.events.entities import Entities, entity_ids
from starlace.events.history import measure_history
from starlace.events.log import Log, Measure
from starlace.events.times import Clock

LOG = Log.plan(Clock("t", None), {"a": "x", "b": "x", "c": "c"}, "v", [1.0, 3.0, 10.0], [("a", "b")])
SCHEMA = {"t": pl.Int64, "a": pl.Int64, "b": pl.Int64, "c": pl.Int64, "v": pl.Float64}
ID = st.none() | st.integers(0, 3)
EVENTS = st.lists(
    st.tuples(st.none() | st.integers(0, 25), ID, ID, ID, st.sampled_from([None, 0, -2, 0.5, 3, 40])),
    min_size=1,
    max_size=30,
)


def measured(rows):
    return pl.DataFrame(measure_history(LOG, rows, Entities.of(rows, LOG.entities).codes))


def slowly(feature, event, events):
    _, measure, column, other, window = feature
    if event["t"] is None or event[column] is None:
        return None
    so_far = [e for e in events if e["t"] is not None and e["t"] <= event["t"]]
    own = [e for e in so_far if e[column] == event[column]]
    earlier = [e for e in own if e["t"] < event["t"]]

    def within(some, length=window):
        return [e for e in some if event["t"] - e["t"] < length]

    match measure:
        case Measure.EVENTS:
            return len(within(own))
        case Measure.DISTINCT:
            return len({e[other] for e in within(own)} - {None})
        case Measure.GAP:
            return min((event["t"] - e["t"] for e in own if e is not event), default=None)
        case Measure.NEW:
            is_new = bool(earlier) and all(e[other] != event[other] for e in earlier)
            return None if event[other] is None else int(is_new)
        case Measure.RATIO:
            usual = [abs(e["v"]) for e in earlier if e["v"]]
            return abs(event["v"]) / math.prod(usual) ** (1 / len(usual)) if usual and event["v"] else None
        case Measure.PASSED:
            received = [e for e in so_far if e[other] == event[column]]
            return min(sum(abs(e["v"] or 0) for e in within(some)) for some in (own, received))
        case Measure.BURST:
            recent, past = len(within(own)) - 1, len(within(own, 10)) - 1
            share = recent and (len(within(so_far)) - 1) / (len(within(so_far, 10)) - 1)
            if recent <= past * share:
                return 0
            return math.log10(binom.pmf(recent, past, recent / past) / binom.pmf(recent, past, share))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(EVENTS)
def test_features_are_those_of_the_definitions(values):
    rows = pl.DataFrame(values, SCHEMA, orient="row")
    events, found = rows.to_dicts(), measured(rows)
    for feature in LOG.features:
        expected = [slowly(feature, event, events) for event in events]
        assert found[feature.name].to_list() == pytest.approx(expected, abs=1e-3), feature


def test_neither_order_nor_later_events_matter():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.integers(1, [60, 9, 9, 9, 99], size=(400, 5)), SCHEMA, orient="row")
    whole, order, early = measured(rows), rng.permutation(400), rows["t"] < 30
    assert measured(rows[order]).equals(whole[order])
    assert measured(rows.filter(early)).equals(whole.filter(early))


def test_features_grow_with_the_entity_columns_and_not_their_square():
    def count(columns):
        return len(
            Log.plan(Clock("t", 1), {f"e{n}": f"e{n}" for n in range(columns)}, "v", [1, 60, 3600]).features
        )

    assert count(40) < 2.1 * count(20)


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["d1", "-", "NULL", "n/a", "d2"], ["d1", None, None, None, "d2"]),
        (["7.0", "7", "nan"], ["7", "7", None]),
        (["NA", "NAN", "SYD", "FR", "NULL", "?"], ["NA", "NAN", "SYD", "FR", None, None]),
    ],
)
def test_what_stands_for_no_id(cells, ids):
    assert entity_ids(pl.Series(cells)).to_list() == ids


def test_ids_saved_as_floats_lose_either_decimal_mark():
    assert entity_ids(pl.Series(["7,0", "8.0", "9,5"])).to_list() == ["7", "8", "9,5"]
