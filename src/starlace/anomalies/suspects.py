"""The first pass over rows that may hold anomalies: which of them the trees should not learn from."""

import numpy as np

from starlace.anomalies.features.categories import COMMON_SHARE
from starlace.anomalies.features.numbers import is_flag
from starlace.anomalies.variables import Variable
from starlace.kernels.pool import run_chunks, single_blas
from starlace.tables.kinds import Kind

_SET_ASIDE = 0.2
_POPULATION = 0.08  # a clump with more than this share of the rows vouches for itself
_USUAL_COPIES = 0.005
_LANDMARKS = 512
_CHUNK = 512


def find_suspects(
    variables: list[Variable], values: np.ndarray, views: np.ndarray, copies: np.ndarray, threads: int | None
) -> np.ndarray:
    """Mark the rows, which come shuffled, that must reach farthest to gather a population around them."""
    reach = _squared_reach(views, threads)
    suspects = reach > np.quantile(reach, 1 - _SET_ASIDE)
    # An uncommon category or flag keeps its better half. Set aside whole, it would be flagged whole.
    for variable, column in zip(variables, values.T, strict=True):
        groups = _groups(variable, column)
        distinct, sizes = np.unique(groups, return_counts=True)
        for group in distinct[sizes >= max(5, COMMON_SHARE * len(values))]:
            members = np.flatnonzero(groups == group)
            suspects[members[reach[members] <= np.median(reach[members])]] = False
    if (1 / copies).sum() < len(values) / 10:  # in a table of few distinct rows, the copies say what is usual
        suspects &= copies < _USUAL_COPIES * len(values)
    return suspects


def _squared_reach(views: np.ndarray, threads: int | None) -> np.ndarray:
    landmarks = np.hstack(list(views[:, :_LANDMARKS]))
    norms, rank = np.square(landmarks).sum(axis=1), int(np.ceil(_POPULATION * (len(landmarks) - 1)))

    def measure(start: int, stop: int) -> np.ndarray:
        points = np.hstack(list(views[:, start:stop]))
        squares = norms - (2 * points) @ landmarks.T
        squares.partition(rank, axis=1)
        return squares[:, rank] + np.square(points).sum(axis=1)

    with single_blas():
        return np.concatenate(run_chunks(measure, views.shape[1], _CHUNK, threads))


def _groups(variable: Variable, column: np.ndarray) -> np.ndarray:
    """A number for each row: its category or flag, or else whether it is missing."""
    missing = np.isnan(column)
    return column.view(np.int64) if variable.kind == Kind.CATEGORY or is_flag(column[~missing]) else missing
