"""Weighing the experts by how well they predict labels that they have not seen."""

from collections.abc import Callable, Iterable

import numpy as np

from starlace.labeling import experts
from starlace.labeling.answers import Taught
from starlace.labeling.calibration import Calibration
from starlace.labeling.experts import Expert
from starlace.labeling.selection import place_in_group
from starlace.labeling.setup import Setup
from starlace.labeling.weights import Probes, fit_weights, softmax

# Each expert's weight before there is any evidence: if the classes are clusters, and if they overlap.
_PRIOR = {
    "graph": (6.0, 0.3),
    "neighbors": (1.0, 0.1),
    "linear": (0.1, 0.2),
    "sharp": (0.1, 0.1),
    "broad": (0.1, 3.0),
    "forest": (0.05, 0.3),
    "surroundings": (2.0, 2.0),
    "smoothed": (3.0, 1.0),
    "position": (1.0, 1.0),
    "entity": (0.5, 0.5),
    "common": (0.02, 0.02),
}
_RIDGE = {"linear": 0.1, "sharp": 0.01, "broad": 1.0, "surroundings": 1.5, "smoothed": 0.3, "position": 0.3}
_RATES = (0.2, 1.0)  # of the gamma priors; the higher, the more evidence it takes to move a weight
_CLUSTERED, _CODED = 4.0, 16.0  # log odds of clusters, and how far they fall if all columns are categories
_PROBES = (600, 12_000)  # labels that the weights are fitted to: at least, and for all classes together
_RIVALS = 16  # classes that a probe's own is weighed against
_FOREST_CLASSES = 20


class Blend:
    """Class probabilities: the softmax of the experts' weighted evidence."""

    def __init__(self, setup: Setup, taught: Taught) -> None:
        self.taught = taught = _classes_in_turn(taught)
        self.sizes = np.bincount(taught.codes)
        self.shares = (self.sizes / len(taught.rows)).astype(np.float32)
        first = slice(experts.centre_count(taught))
        self.columns = setup.columns.weighted(taught.rows[first], experts.targets(taught, first))
        self.experts = self._experts(setup)

        places = np.arange(min(len(taught.rows), max(_PROBES[0], _PROBES[1] // taught.classes)))
        codes = taught.codes[places]
        counts = self.sizes[codes] / np.bincount(codes)[codes]  # the labels that each probe stands for
        held_out = {
            name: evidence(name, it.held_out(places), self.shares) for name, it in self.experts.items()
        }
        self._weigh(held_out, codes, counts, setup.columns.coded)
        self.calibration = Calibration.fit(self._sum(held_out.__getitem__), codes, counts, self.sizes)

    def logits(self, rows: np.ndarray, names: Iterable[str] | None = None) -> np.ndarray:
        """The weighted evidence of these experts, by default all."""
        return self._sum(lambda name: evidence(name, self.experts[name].scores(rows), self.shares), names)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.calibration.probabilities(self.logits(rows))

    def held_out(self, places: np.ndarray) -> np.ndarray:
        """The probabilities that these of `taught`'s rows would each have had without their own label."""
        logits = self._sum(lambda name: evidence(name, self.experts[name].held_out(places), self.shares))
        return self.calibration.probabilities(logits)

    def doubt(self, rows: np.ndarray) -> np.ndarray:
        """1 less the best class's lead in raw score, which is high both far from labels and on borders."""
        total = sum(self.weights.values())
        names = [name for name, weight in self.weights.items() if weight > 0.01 * total]
        scores = self._sum(lambda name: self.experts[name].scores(rows), names) / total
        best = (np.arange(len(rows)), scores.argmax(axis=1))
        lead, scores[best] = scores[best], 0
        return np.clip(1 - (lead - scores.max(axis=1)), 1e-3, 1)

    def _sum(self, of: Callable[[str], np.ndarray], names: Iterable[str] | None = None) -> np.ndarray:
        terms = (
            np.float32(self.weights[name]) * of(name) for name in (self.weights if names is None else names)
        )
        total = next(terms).astype(np.float32, copy=False)
        for term in terms:
            total += term
        return total

    def _experts(self, setup: Setup) -> dict[str, Expert]:
        """A name is the expert's kind and, after a dot, the number of its lens or entity column."""
        taught, view, found = self.taught, self.columns.view, {}
        for number, lens in enumerate(setup.lenses):
            found[f"graph.{number}"] = experts.graph_expert(lens, taught)
            found[f"neighbors.{number}"] = experts.neighbor_expert(lens, taught)
        found["linear"] = experts.linear_expert(view, taught, _RIDGE["linear"])
        for name, seen in {"sharp": view, "broad": view, **setup.link_views}.items():
            found[name] = experts.gaussian_expert(seen, taught, _RIDGE[name])
        if 1 < taught.classes <= _FOREST_CLASSES:
            found["forest"] = experts.forest_expert(view, taught, self.columns.variances, setup.seed)
        for number, entities in enumerate(setup.entities.T):
            found[f"entity.{number}"] = experts.entity_expert(entities, taught)
        if len(taught.rows) > experts.centre_count(taught):
            found["common"] = experts.constant_expert(self.shares)
        return found

    def _weigh(
        self, held_out: dict[str, np.ndarray], codes: np.ndarray, counts: np.ndarray, coded: float
    ) -> None:
        """Fit the weights from both priors, and average the fits by how well each explains the labels."""
        priors = np.array([_PRIOR[kind_of(name)] for name in held_out]).T
        lensed = np.array([kind_of(name) in ("graph", "neighbors") for name in held_out])
        priors[:, lensed] /= lensed.sum() / 2
        # The only label of a class cannot be predicted without itself, and so is no evidence.
        telling = np.flatnonzero(self.sizes[codes] > 1)
        self.weights = dict(zip(held_out, priors.sum(axis=0).tolist(), strict=True))
        rivals = _rivals(self._sum(held_out.__getitem__)[telling], codes[telling])
        scores = np.stack([found[telling[:, None], rivals] for found in held_out.values()], axis=-1)
        probes = Probes(scores.astype(np.float64), counts[telling])
        fits = [fit_weights(probes, prior, rate) for prior, rate in zip(priors, _RATES, strict=True)]
        chances = softmax(np.array([[_CLUSTERED - _CODED * coded - fits[0][1], -fits[1][1]]]))[0]
        self.overlap = float(chances[1])
        self.weights = dict(zip(held_out, (chances @ [fit[0] for fit in fits]).tolist(), strict=True))


def kind_of(name: str) -> str:
    return name.partition(".")[0]


def evidence(name: str, scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """An expert's scores on the scale of log odds. `shares` are the classes' shares of the labels."""
    match kind_of(name):
        case "graph":  # these fade far from the labels but their order still tells, so half of that is undone
            scores = np.maximum(scores, 0)
            return scores / np.sqrt(scores.sum(axis=1, keepdims=True) + 1e-30)
        case "forest":
            return np.log1p(10 * scores)
        case "entity":
            return np.log(scores / shares + np.maximum(1 - scores.sum(axis=1, keepdims=True), 1e-6))
        case "common":
            return np.log(scores * len(shares))
    return scores


def _rivals(logits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each probe, its own class and then the likeliest others."""
    logits[np.arange(len(codes)), codes] = -np.inf
    count = min(_RIVALS, logits.shape[1] - 1)
    return np.column_stack([codes, np.argpartition(-logits, count, axis=1)[:, :count]])


def _classes_in_turn(taught: Taught) -> Taught:
    """Deal the classes out in turn, so that a rare one is among however many labels an expert takes."""
    order = np.argsort(place_in_group(taught.codes), kind="stable")
    return Taught(taught.rows[order], taught.codes[order], taught.classes)
