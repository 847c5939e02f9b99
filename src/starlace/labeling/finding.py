"""Finding the rows of one class, without scoring every row of a large table."""

import numpy as np
from scipy.special import expit

from starlace.kernels.copies import first_of_each
from starlace.labeling.blend import Blend
from starlace.labeling.experts import Linear, Tally
from starlace.labeling.panel import number_of
from starlace.labeling.setup import Setup
from starlace.labeling.weights import softmax

_SCORED = 25_000  # up to this many rows, the whole blend scores each
_LEADS = 3000  # rows that each cheap guess puts on the short list
_UNHINTED = 3
_CLASSES = 200  # that cost as much to score as all the rest of a row


def short_list(setup: Setup, blend: Blend, code: int, askable: np.ndarray, count: int) -> np.ndarray:
    """The askable rows worth scoring: those that a cell, a neighbour, an entity or the slopes point to."""
    effort = 1 + blend.panel.taught.classes // _CLASSES
    if len(askable) <= max(_SCORED // effort, 4 * count):
        return askable
    whole, size = setup.whole, max(_LEADS // effort, count)
    is_askable = np.zeros(len(whole.nodes), bool)
    is_askable[askable] = True
    found = blend.panel.taught.rows[blend.panel.taught.codes == code]
    near = np.zeros(len(whole.cells.cell), bool)
    near[whole.neighborhood.neighbors[whole.nodes[found[:size]]]] = True
    leads = [np.flatnonzero(near[whole.nodes] & is_askable)[:size]]

    cells = whole.cells.representatives
    by_cell = (
        blend.panel.evidence("graph.0", cells)[:, code] if effort > 1 else chances_of(blend, code, cells)
    )
    leads.append(_best(askable, by_cell[whole.cell_of(slice(None))], size))
    view = blend.panel.columns.view
    for name, expert in blend.panel.experts.items():
        if isinstance(expert.model, Linear):
            slopes = expert.model.slopes[:-1, code]
            slopes = view.axes @ slopes if view.axes.ndim == 2 else view.axes * slopes
            guess = view.vectors @ slopes.astype(np.float32)
            leads.append(_best(askable, guess, size))
        elif isinstance(expert.model, Tally):
            entities = setup.entities[:, number_of(name)]
            known = np.unique(expert.model.entities[expert.model.codes == code])
            rows = np.flatnonzero(np.isin(entities, known) & is_askable)
            shares = expert.model.votes(known, blend.panel.taught.classes)[:, code]
            ranked = np.argsort(-shares[np.searchsorted(known, entities[rows])], kind="stable")
            leads.append(rows[ranked[:size]])
    rows = np.concatenate(leads)
    return rows[first_of_each(rows)]


def chances_of(blend: Blend, code: int, rows: np.ndarray) -> np.ndarray:
    """The chance of one class among those seen. If it is alone, how near the rows are to its labels."""
    logits = blend.search_logits(rows).astype(np.float64)
    if logits.shape[1] == 1:
        return expit(logits[:, 0])
    return softmax(logits)[:, code]


def with_hints(
    rows: np.ndarray, hints: np.ndarray, askable: np.ndarray, nodes: np.ndarray, asked: int
) -> np.ndarray:
    """Put hints in place of these suggestions, but for every third question, in case the hints mislead."""
    is_askable = np.zeros(len(nodes), bool)
    is_askable[askable] = True
    hints = hints[is_askable[hints]][: 1000 * len(rows)]  # enough to get past copies
    hinted = (asked + 1 + np.arange(len(rows))) % _UNHINTED != 0
    hints = hints[first_of_each(nodes[hints])][: hinted.sum()]
    hinted &= hinted.cumsum() <= len(hints)
    others = rows[~np.isin(nodes[rows], nodes[hints])]
    rows[hinted], rows[~hinted] = hints, others[: len(rows) - len(hints)]
    return rows


def _best(rows: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The first `size` of the rows with the highest values. A sample sets the bar, which spares a sort."""
    stride = 1 + len(rows) // (20 * size)
    bar = np.quantile(values[rows[::stride]], 1 - size / len(rows), method="lower")
    passed = rows[(values >= bar)[rows]]
    return passed[np.argsort(-values[passed], kind="stable")[:size]]
