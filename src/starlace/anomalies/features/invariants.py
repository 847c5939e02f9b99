"""What always held in training. Trees cannot learn how much a break matters, so it is scored beside them."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.variables import UNSEEN

_FEWEST_FOR_AN_EXCEPTION = 20


class Invariants(NamedTuple):
    """Each array but the last has an entry for each variable."""

    present: np.ndarray  # never missing
    missing: np.ndarray  # always missing
    familiar: np.ndarray  # a category, and never a new one
    constant: np.ndarray  # the one value that it has, or NaN if it varies
    strangers: np.ndarray = np.empty(
        0
    )  # as `_keys`: the listed categories of familiar variables that no row had


def learn_invariants(seen: list[np.ndarray], counts: dict[int, np.ndarray], rows: int) -> Invariants:
    """`seen` holds each variable's sorted values, and `counts` each category variable's counts."""
    # One exception does not end a habit: left out of training, that row would have been a surprise too.
    allowed = int(rows >= _FEWEST_FOR_AN_EXCEPTION)
    sizes = np.array([len(values) for values in seen], np.int64)
    constant, familiar = np.full(len(seen), np.nan), np.zeros(len(seen), bool)
    for variable in np.flatnonzero(sizes > 2 * allowed).tolist():
        median = seen[variable][sizes[variable] // 2]
        if np.count_nonzero(seen[variable] != median) <= allowed:
            constant[variable] = median
    for variable, count in counts.items():
        varies = count.any() and np.isnan(constant[variable])
        familiar[variable] = varies and np.count_nonzero(count == 1) <= allowed
    strangers = [
        _keys(np.flatnonzero(counts[place] == 0), place) for place in np.flatnonzero(familiar).tolist()
    ]
    return Invariants(
        rows - sizes <= allowed,
        sizes <= allowed,
        familiar,
        constant,
        np.concatenate([np.empty(0), *strangers]),
    )


def surprises(invariants: Invariants, values: np.ndarray) -> np.ndarray:
    """[row, variable]: from 1 up where a value breaks a habit, and 0 elsewhere."""
    broken = np.array(np.where(np.isnan(values), invariants.present, invariants.missing), np.float32)
    codes = values[:, invariants.familiar]
    strange = np.isin(_keys(codes, np.flatnonzero(invariants.familiar)), invariants.strangers)
    broken[:, invariants.familiar] += (codes == UNSEEN) | strange
    constant = ~np.isnan(invariants.constant)
    change = np.abs(values[:, constant] / 2 - invariants.constant[constant] / 2)
    broken[:, constant] += np.where(change > 0, 1 + np.log1p(np.log1p(change)), 0)
    return broken


def _keys(codes: np.ndarray, variables: np.ndarray | int) -> np.ndarray:
    return codes + variables * 2.0**32
