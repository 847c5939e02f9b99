"""The default method: a blend of experts to predict, and doubt-weighted coverage to ask."""

from functools import cached_property

import numpy as np
from scipy import sparse

from starlace.kernels.copies import first_of_each
from starlace.labeling.answers import Taught
from starlace.labeling.blend import Blend
from starlace.labeling.experts import PROBES, class_counts, gaussian
from starlace.labeling.selection import Coverage, choose
from starlace.labeling.setup import Setup
from starlace.labeling.views import squared_distances

_SAMPLED = 1000  # random rows that are candidates beside the representatives, drawn afresh for each answer
_MODEL_VOTE = 0.5  # what the blend counts for against the labels of a row's copies
_OPENING = 10  # the number of labels at which PageRank has lost half its say
_EXPLORE_AFTER, _EXPLORE_EVERY = 4, 6  # labels a class, and questions
_LEAST_TRUST = 0.03  # below it, a link view is not worth its time
_COVERAGE_WIDTH = 0.7  # of the Gaussian similarity in a link view


class Default:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.nodes, self.linked = setup, setup.nodes, bool(setup.link_views)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.setup.arrays()

    def fit(self, taught: Taught) -> "DefaultFit":
        return DefaultFit(self, taught)

    @cached_property
    def mass(self) -> np.ndarray:
        """The share of the rows in each cell."""
        return np.bincount(self.setup.cell_of(slice(None))) / len(self.nodes)

    @cached_property
    def closeness(self) -> np.ndarray:
        """Negated squared distances between representatives."""
        points = self.setup.own[self.setup.cells.representatives]
        return -squared_distances(points, points).astype(np.float32)


class DefaultFit:
    def __init__(self, method: Default, taught: Taught) -> None:
        self._method, self._setup, self._taught = method, method.setup, taught
        self.blend = Blend(method.setup, taught) if taught.classes else None

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        assert self.blend is not None
        chances = self.blend.probabilities(rows)
        if self._method.linked:
            return chances
        votes = self._votes[self._setup.nodes[rows]].toarray() + _MODEL_VOTE * chances
        return votes / votes.sum(axis=1, keepdims=True)

    def suggest(self, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        setup, representatives = self._setup, self._setup.cells.representatives
        asked = np.concatenate([self._taught.rows, skipped])
        sample = self._sample(askable, max(_SAMPLED, 3 * count), len(asked))
        is_askable = np.zeros(len(setup.nodes), bool)
        is_askable[askable] = True
        candidates = np.concatenate([representatives[is_askable[representatives]], sample])
        candidates = candidates[first_of_each(candidates)]
        doubt, cells = self._doubt(candidates), setup.cell_of(candidates)
        asked_cells = np.flatnonzero(np.bincount(setup.cell_of(asked)))

        trust = self._trust()
        coverages = [self._graph_coverage(trust["graph"], cells, asked_cells)]
        if self._method.linked:
            coverages += self._link_coverages(trust, candidates, askable[:_SAMPLED], asked)
        exploring = self._exploring(count, len(asked))
        spread = self._spread(cells, asked_cells) if exploring else None
        return candidates[choose(count, doubt, setup.nodes[candidates], cells, coverages, spread, exploring)]

    @cached_property
    def _votes(self) -> sparse.csr_array:
        return class_counts(self._setup.nodes[self._taught.rows], len(self._setup.cells.cell), self._taught)

    def _sample(self, askable: np.ndarray, size: int, turn: int) -> np.ndarray:
        start = turn * _SAMPLED % len(askable)
        return askable.take(np.arange(start, start + min(size, len(askable))), mode="wrap")

    def _doubt(self, rows: np.ndarray) -> np.ndarray:
        if self.blend is None:
            return np.ones(len(rows), np.float32)
        return np.concatenate(
            [self.blend.doubt(part) for part in np.array_split(rows, 1 + len(rows) // 4096)]
        )

    def _trust(self) -> dict[str, float]:
        """The share of the choice that the graph and each link view get."""
        names = ["graph", *self._setup.link_views]
        weights = np.array([self.blend.weights[name] if self.blend else 1 for name in names], float)
        return dict(zip(names, weights / weights.sum(), strict=True))

    def _graph_coverage(self, trust: float, cells: np.ndarray, asked_cells: np.ndarray) -> Coverage:
        """The first questions favour the typical rows, of high PageRank; later every row counts the same."""
        table = self._setup.cells
        typicality = table.rank ** (1 / (1 + (len(self._taught.rows) / _OPENING) ** 2))
        weights = trust * self._method.mass * typicality * self._doubt(table.representatives)
        return Coverage(table.kernel, cells, weights, table.kernel[asked_cells].max(axis=0, initial=0))

    def _exploring(self, count: int, asked: int) -> range:
        """Which picks of this batch look for a class not yet seen."""
        start = max(asked, _EXPLORE_AFTER * max(self._taught.classes, 3))
        return range(start + (-1 - start) % _EXPLORE_EVERY - asked, count, _EXPLORE_EVERY)

    def _spread(self, cells: np.ndarray, asked_cells: np.ndarray) -> Coverage:
        """The fall in k-means' cost. The graph forgets how far away a small group is, and this does not."""
        closeness = self._method.closeness
        covered = closeness[asked_cells].max(axis=0, initial=closeness.min())
        return Coverage(closeness, cells, self._method.mass, covered)

    def _link_coverages(
        self, trust: dict[str, float], candidates: np.ndarray, targets: np.ndarray, asked: np.ndarray
    ) -> list[Coverage]:
        doubt, coverages = self._doubt(targets) / len(targets), []
        for name, view in self._setup.link_views.items():
            if trust[name] > _LEAST_TRUST:
                points = view[targets]
                covered = gaussian(points, view[asked[-PROBES:]], _COVERAGE_WIDTH).max(axis=1, initial=0)
                similarity = gaussian(points, view[candidates], _COVERAGE_WIDTH)
                coverages.append(
                    Coverage(similarity, np.arange(len(candidates)), trust[name] * doubt, covered)
                )
        return coverages
