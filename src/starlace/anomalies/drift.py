"""Columns that move on with time, whose later values are no more anomalous than later dates are."""

import numpy as np

from starlace.anomalies.dates import open_ended
from starlace.anomalies.variables import Variable
from starlace.tables.kinds import Kind

_FEWEST_ROWS = 30
_IN_STEP = 0.99  # a correlation of ranks
_FEWEST_COPIES = 10  # by chance, one such category in 58 misses the first third of the rows
_TURNOVER = 0.25  # the share of the last third of the rows whose category is not in the first third


def with_drift(variable: Variable, values: np.ndarray) -> Variable:
    """The variable, open to later values if it counts up or its categories come and go.

    `values` are those of some rows, in order of time.
    """
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ROWS or variable.usual_from is not None or not np.ptp(values):
        return variable
    if variable.kind == Kind.CATEGORY:
        return _with_turnover(variable, values.astype(np.intp))
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    in_step = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > _IN_STEP
    return open_ended(variable, values) if in_step else variable


def _with_turnover(variable: Variable, codes: np.ndarray) -> Variable:
    """Batches, versions or months: the newest ones and all unseen ones count as the last common one."""
    third, size = len(codes) // 3, len(variable.categories)
    whole, first, last = (np.bincount(c, minlength=size) for c in (codes, codes[:third], codes[-third:]))
    if last[(whole >= _FEWEST_COPIES) & (first == 0)].sum() < _TURNOVER * third:
        return variable
    usual = last.argmax()
    newest = np.setdiff1d(codes, codes[: np.flatnonzero(codes == usual)[0] + 1])
    newest = newest[np.isin(newest, codes[-len(codes) // 10 :])]
    order = [*np.setdiff1d(np.arange(size), [usual, *newest]), usual, *newest]
    categories = tuple(variable.categories[code] for code in order)
    return variable._replace(categories=categories, usual_from=float(size - len(newest) - 1))
