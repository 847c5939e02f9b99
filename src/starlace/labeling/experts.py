"""The models that the default method blends.

Each scores rows for each class, near 1 for yes and near 0 for no. Each also says how it would have scored a
taught row if that one row had not been taught.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from starlace.labeling.answers import Taught
from starlace.labeling.forest import Forest
from starlace.labeling.lens import Lens
from starlace.labeling.neighborhood import as_matrix
from starlace.labeling.ridge import inverse_root, kernel_ridge
from starlace.labeling.views import View, gaussian, squared_distances

MOST_LABELS = 20_000  # that the linear expert and the forest learn from
WIDTH = 0.5  # of the Gaussian kernel
_GRAPH_RIDGE = 0.05


class Expert(NamedTuple):
    scores: Callable[[np.ndarray], np.ndarray]  # of rows
    held_out: Callable[[np.ndarray], np.ndarray]  # of positions among the taught rows
    model: "Model | None" = None  # if it can score a row that is not in the table


class Constant(NamedTuple):
    shares: np.ndarray

    def votes(self, points: np.ndarray, classes: int) -> np.ndarray:
        return np.tile(self.shares, (len(points), 1))


class Linear(NamedTuple):
    slopes: np.ndarray  # the last row is the constant

    def votes(self, points: np.ndarray, classes: int) -> np.ndarray:
        return points @ self.slopes[:-1] + self.slopes[-1]


class Gaussian(NamedTuple):
    centres: np.ndarray
    weights: np.ndarray

    def votes(self, points: np.ndarray, classes: int) -> np.ndarray:
        return gaussian(points, self.centres, WIDTH) @ self.weights


class Tally(NamedTuple):
    """The labels of each entity in one column, sorted by entity."""

    entities: np.ndarray
    codes: np.ndarray
    counts: np.ndarray

    def totals(self, entities: np.ndarray, classes: int) -> np.ndarray:
        starts, stops = (np.searchsorted(self.entities, entities, side) for side in ("left", "right"))
        sizes = stops - starts
        places = np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)
        totals = np.zeros((len(entities), classes), np.float32)
        totals[np.repeat(np.arange(len(entities)), sizes), self.codes[places]] = self.counts[places]
        return totals

    def votes(self, entities: np.ndarray, classes: int) -> np.ndarray:
        return _shares(self.totals(entities, classes))


Model = Constant | Linear | Gaussian | Forest | Tally


def graph_expert(lens: Lens, taught: Taught) -> Expert:
    """Kernel ridge regression on the PageRank kernel. Pooling each cell's labels changes nothing."""
    kernel = lens.cells.kernel
    used, at = np.unique(lens.cell_of(taught.rows), return_inverse=True)
    counts, reach = class_counts(at, len(used), taught), kernel[used]
    votes, unused = counts.toarray(), np.setdiff1d(np.arange(len(kernel)), used)
    sizes = votes.sum(axis=1, keepdims=True)
    noise = _GRAPH_RIDGE / sizes.astype(np.float64)
    dual, precision = kernel_ridge(reach.take(used, axis=1), noise[:, 0], counts.multiply(1 / sizes))
    by_cell = np.empty((len(kernel), taught.classes), np.float32)
    by_cell[used] = votes / sizes - noise.astype(np.float32) * dual  # the fit, without a product
    by_cell[unused] = reach.take(unused, axis=1).T @ dual

    def scores(rows: np.ndarray) -> np.ndarray:
        nodes = lens.nodes[rows]
        return as_matrix(lens.near_cells[nodes], lens.near_shares[nodes], len(kernel)) @ by_cell

    def held_out(places: np.ndarray) -> np.ndarray:
        """What the other cells say of a row's cell, and how surely; then add the cell's other labels."""
        cell = at[places]
        mean = votes[cell] / sizes[cell] - dual[cell] / precision[cell]
        weight = (_GRAPH_RIDGE / np.maximum(1 / precision[cell] - noise[cell], 1e-9)).astype(np.float32)
        return (weight * mean + votes[cell] - targets(taught, places)) / (weight + (sizes[cell] - 1))

    return Expert(scores, held_out)


def neighbor_expert(lens: Lens, taught: Taught) -> Expert:
    """The vote of taught copies and neighbours, which sees finer than the cells once labels are many."""
    count = len(lens.cells.cell)
    votes = class_counts(lens.nodes[taught.rows], count, taught)

    def tally(rows: np.ndarray) -> np.ndarray:
        nodes = lens.nodes[rows]
        weights = np.sqrt(lens.neighborhood.weights(nodes))
        return (
            as_matrix(lens.neighborhood.neighbors[nodes], weights, count) @ votes + votes[nodes]
        ).toarray()

    return Expert(
        lambda rows: _shares(tally(rows)),
        lambda places: _shares(tally(taught.rows[places]) - targets(taught, places)),
    )


def entity_expert(entities: np.ndarray, taught: Taught) -> Expert:
    """The vote of the taught rows that have the same entity in one column. -1 is no entity."""
    theirs = entities[taught.rows].astype(np.int64)
    pairs, counts = np.unique((theirs * taught.classes + taught.codes)[theirs >= 0], return_counts=True)
    model = Tally(*np.divmod(pairs, taught.classes), counts)

    def held_out(places: np.ndarray) -> np.ndarray:
        totals = model.totals(theirs[places], taught.classes)
        return _shares(np.maximum(totals - targets(taught, places), 0))

    return Expert(lambda rows: model.votes(entities[rows], taught.classes), held_out, model)


def linear_expert(view: View, taught: Taught, ridge: float) -> Expert:
    """Ridge regression on a view's coordinates and a constant."""
    count = min(len(taught.rows), MOST_LABELS)
    points = np.hstack([view[taught.rows[:count]], np.ones((count, 1))])
    root = inverse_root(points.T @ points, ridge)
    sums = as_matrix(taught.codes[:count, None], np.ones(count), taught.classes).T @ points
    model = Linear((root.T @ (root @ sums.T)).astype(np.float32))

    def left_out(places: np.ndarray) -> np.ndarray:
        leverage, wanted = (
            np.square(points[places] @ root.T).sum(axis=1, keepdims=True),
            targets(taught, places),
        )
        fitted = model.votes(points[places, :-1].astype(np.float32), taught.classes)
        return wanted - (wanted - fitted) / np.maximum(1 - leverage, 1e-9)

    return _learnt_from_first(count, model, view, taught, left_out)


def gaussian_expert(view: View, taught: Taught, ridge: float) -> Expert:
    """Kernel ridge regression on a view, from the first few hundred labels."""
    count = centre_count(taught)
    centres, wanted = view[taught.rows[:count]].astype(np.float32), targets(taught, slice(count))
    dual, precision = kernel_ridge(np.exp(-WIDTH * squared_distances(centres, centres)), ridge, wanted)
    model = Gaussian(centres, dual)
    return _learnt_from_first(count, model, view, taught, lambda at: wanted[at] - dual[at] / precision[at])


def forest_expert(view: View, taught: Taught, odds: np.ndarray, seed: int) -> Expert:
    """The vote of random trees. A taught row is held out by asking only the trees that did not see it."""
    count = min(len(taught.rows), MOST_LABELS)
    points = view[taught.rows[:count]]
    model, bags = Forest.grow(points, taught.codes[:count], odds, seed)
    return _learnt_from_first(
        count, model, view, taught, lambda places: model.votes(points[places], taught.classes, bags[places])
    )


def constant_expert(shares: np.ndarray) -> Expert:
    """The classes' shares of the labels, which the experts that take as many of each class do not know."""
    scores = partial(Constant(shares).votes, classes=len(shares))
    return Expert(scores, scores, Constant(shares))


def centre_count(taught: Taught) -> int:
    """How many labels a kernel is solved for, at a cost of their number cubed."""
    return min(len(taught.rows), int(np.clip(12 * taught.classes, 600, 1000)))


def class_counts(groups: np.ndarray, count: int, taught: Taught) -> sparse.csr_array:
    """How many taught rows of each class are in each of `count` groups, given each taught row's group."""
    ones = np.ones(len(groups), np.float32)
    return sparse.csr_array((ones, (groups, taught.codes)), shape=(count, taught.classes))


def targets(taught: Taught, places: np.ndarray | slice) -> np.ndarray:
    return (taught.codes[places, None] == np.arange(taught.classes)).astype(np.float32)


def _learnt_from_first(
    count: int, model: Model, view: View, taught: Taught, left_out: Callable[[np.ndarray], np.ndarray]
) -> Expert:
    """The expert of a model that saw the first `count` taught rows, and so holds out the rest as it is."""

    def scores(rows: np.ndarray) -> np.ndarray:
        return model.votes(view[rows], taught.classes)

    def held_out(places: np.ndarray) -> np.ndarray:
        found, seen = np.empty((len(places), taught.classes), np.float32), places < count
        found[seen], found[~seen] = left_out(places[seen]), scores(taught.rows[places[~seen]])
        return found

    return Expert(scores, held_out, model)


def _shares(tallies: np.ndarray) -> np.ndarray:
    return tallies / (tallies.sum(axis=1, keepdims=True) + 1)
