"""The default method: a blend of experts to predict, and doubt-weighted coverage to ask."""

from functools import cached_property

import numpy as np
from scipy import sparse

from starlace.kernels.copies import first_of_each
from starlace.labeling.answers import Taught
from starlace.labeling.blend import Blend
from starlace.labeling.experts import WIDTH, class_counts
from starlace.labeling.finding import chances_of, short_list
from starlace.labeling.portable import Portable
from starlace.labeling.selection import Coverage, Goal, Variance, choose
from starlace.labeling.setup import Setup
from starlace.labeling.views import gaussian, squared_distances

_SAMPLED = 1000  # random rows that are candidates beside the representatives, drawn afresh for each answer
_RECALLED = 600  # rows asked about that a Gaussian kernel takes into account
_TARGETS = 400  # rows whose variance a question is to lower
_MODEL_VOTE = 0.5  # what the blend counts for against the labels of a row's copies
_OPENING = 10  # the number of labels at which PageRank has lost half its say, unless classes are many
_MANY_CLASSES = 20  # past which most rows are on some border, and a row's own doubt counts for less
_EXPLORE_AFTER, _EXPLORE_EVERY = 4, 6  # labels a class, and questions
_LEAST_TRUST = 0.03  # below it, a view is not worth its time
_COVERAGE_WIDTH = 0.7  # of the Gaussian similarity in a link view
_FEW_SKIPS = 50
_SCOUT_EVERY = 3  # questions of a search, of which one may go to a new kind of row
_SCOUT_BELOW, _PLENTY = (
    0.3,
    100,
)  # it does below this chance, or one time in 4 after so many finds


class Default:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.nodes = setup, setup.whole.nodes
        self.linked = bool(setup.link_views or setup.entities.size)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.setup.arrays()

    def fit(self, taught: Taught) -> "DefaultFit":
        return DefaultFit(self, taught)

    @cached_property
    def masses(self) -> list[np.ndarray]:
        """For each lens, the share of the rows in each cell."""
        return [np.bincount(lens.cell_of(slice(None))) / len(self.nodes) for lens in self.setup.lenses]

    @cached_property
    def closeness(self) -> np.ndarray:
        """Negated squared distances between representatives."""
        points = self.setup.whole.own[self.setup.whole.cells.representatives]
        return -squared_distances(points, points).astype(np.float32)


class DefaultFit:
    def __init__(self, method: Default, taught: Taught) -> None:
        self._method, self.setup, self._taught = method, method.setup, taught
        self.blend = Blend(method.setup, taught) if taught.classes else None

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        assert self.blend is not None
        chances = self.blend.probabilities(rows)
        if self._method.linked:
            return chances
        votes = self._votes[self._method.nodes[rows]].toarray()
        return (votes + _MODEL_VOTE * chances) / (votes.sum(axis=1, keepdims=True) + _MODEL_VOTE)

    def suggest(
        self, count: int, askable: np.ndarray, skipped: np.ndarray, explore: bool = False
    ) -> np.ndarray:
        """With `explore`, every other pick looks for rows far from all those asked about."""
        setup, whole, trust = self.setup, self.setup.whole, self._trust()
        # A few skips steer the questions elsewhere. A great many only fence rows off.
        steering = skipped if len(skipped) <= max(_FEW_SKIPS, len(self._taught.rows)) else skipped[:0]
        asked = np.concatenate([self._taught.rows, steering])
        lenses = [n for n in range(len(setup.lenses)) if not n or trust[f"graph.{n}"] > _LEAST_TRUST]
        sample = self._sample(askable, max(_SAMPLED, 3 * count), len(self._taught.rows) + len(skipped))
        rows = np.concatenate([*(setup.lenses[n].cells.representatives for n in lenses), sample])
        rows = rows[first_of_each(rows)]
        doubt, is_askable = np.empty(len(whole.nodes), np.float32), np.zeros(len(whole.nodes), bool)
        doubt[rows], is_askable[askable] = self._doubt(rows), True
        candidates = rows[is_askable[rows]]

        coverages = [self._graph_coverage(n, trust[f"graph.{n}"], doubt, candidates, asked) for n in lenses]
        coverages += self._link_coverages(trust, doubt, candidates, sample[:_SAMPLED], asked)
        overlap = self.blend.overlap if self.blend else 0
        power = 2 if self._taught.classes <= _MANY_CLASSES else 1
        goals = [Goal(1 - overlap, coverages, doubt[candidates] ** power)]
        if overlap > _LEAST_TRUST:
            goals.append(self._learning(overlap, doubt, candidates, sample[:_TARGETS], asked))
        exploring = range(len(asked) % 2, count, 2) if explore else self._exploring(count, len(asked))
        spread = self._spread(candidates, asked) if exploring else None
        nodes, cells = whole.nodes[candidates], whole.cell_of(candidates)
        return candidates[choose(count, doubt[candidates], nodes, cells, goals, spread, exploring)]

    def find(self, code: int, count: int, askable: np.ndarray, skipped: np.ndarray) -> np.ndarray:
        """The likeliest rows of a class, with a few others among them that look for new kinds of it."""
        assert self.blend is not None
        rows = short_list(self.setup, self.blend, code, askable, count)
        chances = np.concatenate([chances_of(self.blend, code, part) for part in _parts(rows)])
        order = np.argsort(-chances, kind="stable")
        if not self._method.linked:
            order = order[first_of_each(self._method.nodes[rows[order]])]
        best = rows[order[:count]]
        chances = np.maximum(chances[order[:count]], self.blend.probabilities(best)[:, code])
        turns = len(self._taught.rows) + len(skipped) + 1 + np.arange(len(best))
        plenty = (self.blend.panel.sizes[code] > _PLENTY) & (turns % (4 * _SCOUT_EVERY) == 0)
        scouting = plenty | ((turns % _SCOUT_EVERY == 0) & (chances < _SCOUT_BELOW))
        if scouting.any():
            kept = best[: np.count_nonzero(~scouting)]
            nodes = self._method.nodes
            others = askable[~np.isin(nodes[askable], nodes[kept])]
            if len(others):
                scouts = self.suggest(int(scouting.sum()), others, skipped, explore=True)
                if len(scouts) == scouting.sum():
                    best[~scouting], best[scouting] = kept.copy(), scouts
        return best

    @cached_property
    def portable(self) -> Portable:
        assert self.blend is not None
        return Portable.of(self.setup, self.blend)

    @cached_property
    def _votes(self) -> sparse.csr_array:
        return class_counts(
            self._method.nodes[self._taught.rows], len(self.setup.whole.cells.cell), self._taught
        )

    def _sample(self, askable: np.ndarray, size: int, turn: int) -> np.ndarray:
        start = turn * _SAMPLED % len(askable)
        return askable.take(np.arange(start, start + min(size, len(askable))), mode="wrap")

    def _doubt(self, rows: np.ndarray) -> np.ndarray:
        if self.blend is None:
            return np.ones(len(rows), np.float32)
        return np.concatenate([self.blend.doubt(part) for part in _parts(rows)])

    def _trust(self) -> dict[str, float]:
        """The share of the choice that each lens's graph and each link view get."""
        names = [*(f"graph.{number}" for number in range(len(self.setup.lenses))), *self.setup.link_views]
        weights = np.array([self.blend.weights[name] if self.blend else 1 for name in names], float)
        return dict(zip(names, weights / weights.sum(), strict=True))

    def _graph_coverage(
        self, number: int, trust: float, doubt: np.ndarray, candidates: np.ndarray, asked: np.ndarray
    ) -> Coverage:
        """The first questions favour the typical rows, of high PageRank; later every row counts the same."""
        lens = self.setup.lenses[number]
        table, opening = lens.cells, max(_OPENING, 1.5 * self._taught.classes)
        typicality = table.rank ** (1 / (1 + (len(self._taught.rows) / opening) ** 2))
        weights = trust * self._method.masses[number] * typicality * doubt[table.representatives]
        covered = table.kernel[np.unique(lens.cell_of(asked))].max(axis=0, initial=0)
        return Coverage(table.kernel, lens.cell_of(candidates), weights, covered)

    def _learning(
        self, share: float, doubt: np.ndarray, candidates: np.ndarray, targets: np.ndarray, asked: np.ndarray
    ) -> Goal:
        """Where classes overlap, a border row teaches little. Ask what most narrows the broad expert down."""
        assert self.blend is not None
        view = self.blend.panel.columns.view
        variance = Variance(view[candidates], view[targets], view[asked[-_RECALLED:]], doubt[targets], WIDTH)
        return Goal(share, [variance], np.sqrt(doubt[candidates]))

    def _exploring(self, count: int, asked: int) -> range:
        """Which picks of this batch look for a class not yet seen."""
        start = max(asked, _EXPLORE_AFTER * max(self._taught.classes, 3))
        return range(start + (-1 - start) % _EXPLORE_EVERY - asked, count, _EXPLORE_EVERY)

    def _spread(self, candidates: np.ndarray, asked: np.ndarray) -> Coverage:
        """The fall in k-means' cost. The graph forgets how far away a small group is, and this does not."""
        closeness, whole = self._method.closeness, self.setup.whole
        covered = closeness[np.unique(whole.cell_of(asked))].max(axis=0, initial=closeness.min())
        return Coverage(closeness, whole.cell_of(candidates), self._method.masses[0], covered)

    def _link_coverages(
        self,
        trust: dict[str, float],
        doubt: np.ndarray,
        candidates: np.ndarray,
        targets: np.ndarray,
        asked: np.ndarray,
    ) -> list[Coverage]:
        coverages = []
        for name, view in self.setup.link_views.items():
            if trust[name] > _LEAST_TRUST:
                points, weights = view[targets], trust[name] * doubt[targets] / len(targets)
                covered = gaussian(points, view[asked[-_RECALLED:]], _COVERAGE_WIDTH).max(axis=1, initial=0)
                similarity = gaussian(points, view[candidates], _COVERAGE_WIDTH)
                coverages.append(Coverage(similarity, np.arange(len(candidates)), weights, covered))
        return coverages


def _parts(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) // 4096)
