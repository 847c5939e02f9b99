from datetime import datetime

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from starlace.anomalies.rules import Condition
from starlace.web.colors import MAX_CATEGORIES, MISSING, OTHER, STEPS, colors_of
from starlace.web.histograms import histogram as one_histogram
from starlace.web.scales import Scale, numbers

VALUES = [
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(-1e3, 1e3),
    st.integers(-(2**63), 2**63 - 1),
    st.integers(0, 9),
    st.datetimes(),
]
COLUMNS = st.one_of(st.lists(values, min_size=1, max_size=40) for values in VALUES).map(
    lambda values: pl.Series("x", [*values, None])
)


def histogram_of(column, row, *conditions):
    return one_histogram(column, row, list(conditions))


@given(COLUMNS)
def test_any_column_gets_colours_in_order_and_bins_that_hold_it(column):
    codes = np.array(colors_of(column).codes)
    assert codes[-1] == MISSING
    ordered = codes[:-1][np.argsort(numbers(column)[:-1])]
    assert (np.diff(ordered) >= 0).all() and ordered[0] >= 0 and ordered[-1] < STEPS
    histogram = histogram_of(column, 0)
    assert (sum(histogram.bins.counts), histogram.missing) == (len(column) - 1, 1)
    assert 0 <= histogram.bins.row_at <= 1
    assert all(0 <= tick.at <= 1 for tick in histogram.bins.ticks)


def test_ticks_are_round_and_a_long_tail_is_logarithmic():
    def texts(values):
        return [tick.text for tick in Scale.of(pl.Series(values)).ticks()]

    assert texts(np.linspace(0.05, 0.93, 50)) == ["0.2", "0.4", "0.6", "0.8"]
    assert texts([1, 2, 3] * 30 + [50_000]) == ["1", "10", "100", "1000", "10k"]
    assert texts([datetime(2020, 1, 1), datetime(2020, 1, 21)]) == ["2020-01-01", "2020-01-11", "2020-01-21"]


def test_a_rule_is_shaded_where_it_holds():
    column = pl.Series("x", np.linspace(0, 100, 101))
    histogram = histogram_of(column, 30, Condition("x", ">", 25), Condition("x", "<", 50))
    assert (histogram.bins.rule_span, histogram.bins.row_at) == ((0.25, 0.5), 0.3)
    assert histogram_of(column, 100).bins.rule_span is None


def test_a_rare_category_has_no_colour_but_has_its_bar():
    column = pl.Series("x", [f"c{n}" for n in range(50) for _ in range(50 - n)])
    colors = colors_of(column)
    assert colors.categories == [f"c{n}" for n in range(MAX_CATEGORIES)]
    assert (colors.codes[0], colors.codes[-1]) == (0, OTHER)
    histogram = histogram_of(column, len(column) - 1, Condition("x", "=", "c49"))
    assert [(bar.value, bar.count) for bar in histogram.bars if bar.is_row] == [("c49", 1)]
    assert sum(bar.count for bar in histogram.bars) + histogram.others == len(column)
