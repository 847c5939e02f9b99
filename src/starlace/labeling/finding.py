"""Finding the rows of one class, without scoring every row of a large table."""

import numpy as np

from starlace.kernels.copies import first_of_each
from starlace.labeling.blend import Blend
from starlace.labeling.experts import Linear, Tally
from starlace.labeling.setup import Setup

_SCORED = 25_000  # up to this many rows, the whole blend scores each
_LEADS = 3000  # rows that each cheap guess puts on the short list


def short_list(setup: Setup, blend: Blend, code: int, askable: np.ndarray, count: int) -> np.ndarray:
    """The askable rows worth scoring: those that a cell, a neighbour, an entity or the slopes point to."""
    if len(askable) <= max(_SCORED, 4 * count):
        return askable
    whole, size = setup.whole, max(_LEADS, count)
    is_askable = np.zeros(len(whole.nodes), bool)
    is_askable[askable] = True
    found = blend.taught.rows[blend.taught.codes == code]
    near = np.zeros(len(whole.cells.cell), bool)
    near[whole.neighborhood.neighbors[whole.nodes[found[:size]]]] = True
    leads = [np.flatnonzero(near[whole.nodes] & is_askable)[:size]]

    by_cell = blend.probabilities(whole.cells.representatives)[:, code]
    leads.append(_best(askable, by_cell[whole.cell_of(slice(None))], size))
    view = blend.columns.view
    for name, expert in blend.experts.items():
        if isinstance(expert.model, Linear):
            slopes = expert.model.slopes[:-1, code]
            slopes = view.axes @ slopes if view.axes.ndim == 2 else view.axes * slopes
            guess = view.vectors @ slopes.astype(np.float32)
            leads.append(_best(askable, guess, size))
        elif isinstance(expert.model, Tally):
            entities = setup.entities[:, int(name.partition(".")[2])]
            known = np.unique(expert.model.entities[expert.model.codes == code])
            rows = np.flatnonzero(np.isin(entities, known) & is_askable)
            shares = expert.model.votes(known, blend.taught.classes)[:, code]
            ranked = np.argsort(-shares[np.searchsorted(known, entities[rows])], kind="stable")
            leads.append(rows[ranked[:size]])
    rows = np.concatenate(leads)
    return rows[first_of_each(rows)]


def _best(rows: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The first `size` of the rows with the highest values. A sample sets the bar, which spares a sort."""
    stride = 1 + len(rows) // (20 * size)
    bar = np.quantile(values[rows[::stride]], 1 - size / len(rows), method="lower")
    passed = rows[(values >= bar)[rows]]
    return passed[np.argsort(-values[passed], kind="stable")[:size]]
