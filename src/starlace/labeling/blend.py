"""Weighing the experts by how well they predict labels that they have not seen."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from starlace.labeling.answers import Taught
from starlace.labeling.calibration import Calibration, Survey, Trial, novelty
from starlace.labeling.experts import Expert, gaussian_expert
from starlace.labeling.panel import Panel, in_turn, kind_of, number_of
from starlace.labeling.setup import Setup
from starlace.labeling.views import Joined
from starlace.labeling.weights import Probes, fit_weights

# Each expert's weight before there is any evidence: if the classes are clusters, if they overlap, and in a
# search for one class.
_PRIOR = {
    "graph": (6.0, 0.3, 1.0),
    "neighbors": (1.0, 0.1, 0.3),
    "linear": (0.1, 0.2, 0.6),
    "sharp": (0.1, 0.1, 0.0),
    "broad": (0.1, 3.0, 3.0),
    "forest": (0.05, 0.3, 0.3),
    "surroundings": (2.0, 2.0, 4.0),
    "smoothed": (3.0, 2.0, 2.0),
    "position": (1.0, 1.0, 3.0),
    "entity": (0.3, 0.3, 0.1),
    "common": (0.02, 0.02, 0.0),
}
_RATES = (0.3, 1.0)  # of the gamma priors; the higher, the more evidence it takes to move a weight
_CLUSTERED = 4.0  # the log odds that two classes are clusters; each further class adds 1
_CODED = (40.0, 8.0)  # how fast they fall with the share of categories, whose clusters mean little; how far
_PROBES = (600, 12_000)  # labels that the weights are fitted to: at least, and times the number of classes
_RIVALS = 16  # classes that a probe's own is weighed against
_SAMPLE = 400  # random rows whose mean confidence is calibrated
_SEARCHED = 1000  # labels at which the fitted weights have half the say in a search
_PLACED = (12.0, 0.6)  # the weight and the ridge of an expert that only a search along links has
_LOG_LABELS, _LOG_CLASS, _EARLY = 2000, 20, 0.7  # labels; of each class on each side; the share before
_STEADY = 5.0  # what the linear expert's weight is raised by in a log
_COSTLY, _FAINT = ("linear", "sharp", "broad", "forest"), 0.01  # not asked, with less of the total weight


class Blend:
    """Class probabilities: the softmax of the experts' weighted evidence.

    `overlap` is the chance that the classes overlap, and are not clusters.
    """

    def __init__(self, setup: Setup, taught: Taught) -> None:
        self._setup, self.panel = setup, Panel(setup, taught)
        panel, taught = self.panel, self.panel.taught
        places, later = np.arange(_probe_count(taught)), self._later()
        self._probes = later or _Tested(panel.held_out(places), taught.codes[places], panel.sizes)
        self.weights, self.overlap = _weighed(self._probes, setup.columns.coded)
        if later:
            self.weights = _steadied(self.weights, later)
        least = _FAINT * sum(self.weights.values())
        self.weights |= {name: 0.0 for name in _COSTLY if self.weights.get(name, least) < least}

    def logits(self, rows: np.ndarray, weights: Mapping[str, float] | None = None) -> np.ndarray:
        """The experts' evidence, summed with these weights or else the fitted ones."""
        return _summed(weights or self.weights, lambda name: self.panel.evidence(name, rows))

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.fit(*self.examined())

    def examined(self) -> tuple[Trial, Survey]:
        """The blend on held-out labels and on random open rows. If few are open, the labels stand in."""
        (held_out, codes, sizes), panel, total = self._probes, self.panel, len(self._setup.entities)
        logits = _summed(self.weights, held_out.__getitem__)
        trial = Trial(logits, codes, self._probes.counts, sizes[codes] == 1)
        rows = np.random.default_rng([self._setup.seed, 21]).choice(total, min(total, _SAMPLE), replace=False)
        rows = rows[~np.isin(rows, panel.taught.rows)]
        name = max((name for name in self.weights if kind_of(name) == "graph"), key=self.weights.__getitem__)
        graph, lens = panel.experts[name], self._setup.lenses[number_of(name)]
        if len(rows) < min(_SAMPLE // 10, max(len(codes), 2)):
            return trial, Survey(logits, graph.held_out(np.arange(len(codes))), 0.0)
        cells = lens.cell_of(rows)
        reach = np.square(lens.cells.kernel[cells], dtype=np.float64)
        to_labels = reach[:, lens.cell_of(panel.taught.rows[: _PROBES[0]])]
        return trial, Survey(self.logits(rows), graph.scores(rows), novelty(to_labels, reach[:, cells]))

    def search_logits(self, rows: np.ndarray) -> np.ndarray:
        """The logits for finding a class. Rows picked for their high scores make any expert look useless when
        they are held out, so fixed weights keep most of the say until the labels are many."""
        trust = len(self.panel.taught.rows) / (len(self.panel.taught.rows) + _SEARCHED)
        fixed = dict(zip(self.weights, (1 - trust) * _priors(self.weights)[2], strict=True))
        logits = self.logits(rows, {name: trust * it + fixed[name] for name, it in self.weights.items()})
        if self._setup.link_views:
            logits += (1 - trust) * _PLACED[0] * self._placed.scores(rows)
        return logits

    @cached_property
    def _placed(self) -> Expert:
        """A search does best among rows that are like its finds both in values and in community."""
        view = Joined(self.panel.columns.view, self._setup.link_views["position"])
        return gaussian_expert(view, self.panel.taught, _PLACED[1])

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.calibration.probabilities(self.logits(rows))

    def held_out(self, places: np.ndarray) -> np.ndarray:
        """The probabilities that these of the panel's taught rows would each have had without their label."""
        return self.calibration.probabilities(_summed(self.weights, self.panel.held_out(places).__getitem__))

    def doubt(self, rows: np.ndarray) -> np.ndarray:
        """1 less the best class's lead in raw score, which is high both far from labels and on borders."""
        total = sum(self.weights.values())
        shares = {name: weight / total for name, weight in self.weights.items() if weight > 0.01 * total}
        scores = _summed(shares, lambda name: self.panel.experts[name].scores(rows))
        best = (np.arange(len(rows)), scores.argmax(axis=1))
        lead, scores[best] = scores[best], 0
        return np.clip(1 - (lead - scores.max(axis=1)), 1e-3, 1)

    def _later(self) -> "_Tested | None":
        """In a log, a held-out event is given away by the others of its burst, and tomorrow's will not be.

        So with times and many labels, experts taught the earlier rows are tested on the later ones.
        """
        rows, codes, classes = self.panel.taught
        if self._setup.times is None or len(rows) < _LOG_LABELS:
            return None
        times = np.nan_to_num(self._setup.times[rows], nan=-np.inf)
        early = times < np.quantile(times, _EARLY, method="lower")
        sizes = np.bincount(codes[~early], minlength=classes)
        if min(sizes.min(), np.bincount(codes[early], minlength=classes).min()) < _LOG_CLASS:
            return None
        panel = Panel(self._setup, Taught(rows[early], codes[early], classes))
        rows, codes, _ = later = in_turn(Taught(rows[~early], codes[~early], classes))
        count = _probe_count(later)
        return _Tested(
            {name: panel.evidence(name, rows[:count]) for name in panel.experts}, codes[:count], sizes
        )


class _Tested(NamedTuple):
    """Each expert's evidence for some labels that it had not seen, drawn from classes of these sizes."""

    evidence: dict[str, np.ndarray]
    codes: np.ndarray
    sizes: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """How many labels each stands for."""
        return self.sizes[self.codes] / np.bincount(self.codes)[self.codes]


def _weighed(tested: _Tested, coded: float) -> tuple[dict[str, float], float]:
    """Fit weights from both priors, and average the fits by how well each explains the labels."""
    evidence, codes, sizes = tested
    priors = _priors(evidence)[:2]
    # The only label of a class cannot be predicted without itself, and so is no evidence.
    telling = np.flatnonzero(sizes[codes] > 1)
    rough = _summed(
        dict(zip(evidence, priors.sum(axis=0), strict=True)), lambda name: evidence[name][telling]
    )
    rivals = _rivals(rough, codes[telling])
    scores = np.stack([found[telling[:, None], rivals] for found in evidence.values()], axis=-1)
    probes = Probes(scores.astype(np.float64), tested.counts[telling])
    fits, losses = zip(*map(partial(fit_weights, probes), priors, _RATES), strict=True)
    odds = _CLUSTERED + len(sizes) - 2 - min(_CODED[0] * coded, _CODED[1])
    overlap = float(expit(losses[0] - losses[1] - odds))
    return dict(zip(evidence, ((1 - overlap) * fits[0] + overlap * fits[1]).tolist(), strict=True)), overlap


def _steadied(weights: dict[str, float], later: _Tested) -> dict[str, float]:
    """Give the linear expert more say than the past calls for, and fit the sum's scale again.

    Only it keeps ranking events that lie beyond all labelled ones. If it knows nothing, its scores are level.
    """
    weights = weights | {"linear": weights["linear"] + _STEADY}
    logits = _summed(weights, later.evidence.__getitem__).astype(np.float64)
    scores = np.take_along_axis(logits, _rivals(logits.copy(), later.codes), axis=1)
    (scale,), _ = fit_weights(Probes(scores[..., None], later.counts), np.ones(1), 1)
    return {name: float(scale * weight) for name, weight in weights.items()}


def _priors(names: Iterable[str]) -> np.ndarray:
    """A row for each column of `_PRIOR`. The lenses share the weights that one would have."""
    kinds = [kind_of(name) for name in names]
    shares = [kinds.count(kind) if kind in ("graph", "neighbors") else 1 for kind in kinds]
    return np.array([_PRIOR[kind] for kind in kinds]).T / shares


def _probe_count(taught: Taught) -> int:
    return min(len(taught.rows), max(_PROBES[0], _PROBES[1] // taught.classes))


def _summed(weights: Mapping[str, float], of: Callable[[str], np.ndarray]) -> np.ndarray:
    terms = (np.float32(weight) * of(name) for name, weight in weights.items() if weight)
    total = next(terms).astype(np.float32, copy=False)
    for term in terms:
        total += term
    return total


def _rivals(logits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each probe, its own class and then the likeliest others."""
    logits[np.arange(len(codes)), codes] = -np.inf
    count = min(_RIVALS, logits.shape[1] - 1)
    return np.column_stack([codes, np.argpartition(-logits, count, axis=1)[:, :count]])
