"""All of a table's features: numbers, then pairs, then categories."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from starlace.anomalies.features.categories import Categories, category_features, learn_categories
from starlace.anomalies.features.invariants import Invariants, learn_invariants
from starlace.anomalies.features.numbers import Numbers, learn_numbers, number_features
from starlace.anomalies.features.pairs import Pairs, learn_pairs, pair_features
from starlace.anomalies.variables import Variable
from starlace.tables.kinds import Kind

VIEWS = 2
_LANES = 8  # features are padded with zeros to a multiple of this
_PEER_INDICATOR = 0.6
_PEER_RARITY = 0.25
_PAIRING_ROWS = 4096


class Scaling(NamedTuple):
    numbers: Numbers
    pairs: Pairs
    categories: Categories
    invariants: Invariants

    @property
    def groups(self) -> list[slice]:
        """The features of numbers, of pairs and of categories."""
        categories = len(self.categories.indicator_variables) + len(self.categories.rarity_variables)
        sizes = [len(self.numbers.variables), self.pairs.members.shape[1], categories]
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    @property
    def width(self) -> int:
        return max(1, -(-self.groups[-1].stop // _LANES)) * _LANES


def learn_scaling(variables: list[Variable], values: np.ndarray) -> Scaling:
    """Fit the scaling to a sample of rows. A constant variable gets no feature."""
    seen = [np.sort(column[~np.isnan(column)]) for column in values.T]
    counts = {
        place: np.bincount(seen[place].astype(np.intp), minlength=len(variable.categories))
        for place, variable in enumerate(variables)
        if variable.kind == Kind.CATEGORY
    }
    cycles = {place: counts.pop(place) for place in list(counts) if variables[place].item}
    for place, count in cycles.items():
        if variables[place].item == "hour":  # summer time moves a habit by an hour
            cycles[place] = np.max([np.roll(count, shift) for shift in (-1, 0, 1)], axis=0)
    invariants = learn_invariants(seen, counts, len(values))
    # A column's first variable speaks for the others that are missing with it.
    own = np.array([variable.item is None for variable in variables], bool)
    gappy = np.flatnonzero(own & ~invariants.present & ~invariants.missing)
    invariants = invariants._replace(present=invariants.present & own, missing=invariants.missing & own)
    varying = [place for place in np.flatnonzero(np.isnan(invariants.constant)).tolist() if seen[place].size]
    numbers = learn_numbers(
        {
            place: seen[place]
            for place in varying
            if variables[place].kind != Kind.CATEGORY and seen[place][0] < seen[place][-1]
        }
    )
    pairs = learn_pairs(number_features(numbers, values[:_PAIRING_ROWS])[1])
    counts, cycles = ({place: some[place] for place in varying if place in some} for some in (counts, cycles))
    return Scaling(numbers, pairs, learn_categories(counts, cycles, gappy, len(values)), invariants)


def features(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """A float32 array [view, row, feature]. A missing number is at its median, and agrees with its pair."""
    out = np.zeros((VIEWS, len(values), scaling.width), np.float32)
    numbers, pairs, categories = scaling.groups
    plain, tamed = number_features(scaling.numbers, values)
    out[0, :, numbers], out[1, :, numbers] = plain, tamed
    out[1, :, pairs] = pair_features(scaling.pairs, tamed)
    out[:, :, categories] = category_features(scaling.categories, values)
    out[np.isnan(out)] = 0
    return out


def peer_features(scaling: Scaling, views: np.ndarray) -> np.ndarray:
    """[row, feature]: the mean of the views, weighted for the distance between two rows."""
    categories = scaling.groups[-1]
    factors = np.ones(scaling.width, np.float32)
    factors[categories] = _PEER_RARITY
    factors[categories][: len(scaling.categories.indicator_variables)] = _PEER_INDICATOR
    return views.mean(axis=0) * factors


def departures(scaling: Scaling, views: np.ndarray) -> np.ndarray:
    """[row, feature]: how unusual each number and category is by itself, growing only slowly."""
    numbers, _, categories = scaling.groups
    rarities = slice(categories.start + len(scaling.categories.indicator_variables), categories.stop)
    out = np.zeros_like(views[1])
    out[:, numbers], out[:, rarities] = np.log1p(np.square(views[1, :, numbers])), views[1, :, rarities]
    return np.maximum(out, 0)


def by_variable(scaling: Scaling, weights: np.ndarray) -> np.ndarray:
    """Sum [row, feature] weights into [row, variable]. The two of a pair take half each."""
    numbers, pairs, categories = (weights[:, group] for group in scaling.groups)
    sources = [
        scaling.numbers.variables,
        *scaling.numbers.variables[scaling.pairs.members],
        scaling.categories.indicator_variables,
        scaling.categories.rarity_variables,
    ]
    out = np.zeros((len(scaling.invariants.constant), len(weights)))
    np.add.at(out, np.concatenate(sources), np.hstack([numbers, pairs / 2, pairs / 2, categories]).T)
    return out.T
