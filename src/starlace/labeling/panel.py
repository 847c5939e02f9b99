"""All the experts, fitted to one set of labels."""

import numpy as np

from starlace.labeling import experts
from starlace.labeling.answers import Taught
from starlace.labeling.selection import place_in_group
from starlace.labeling.setup import Setup
from starlace.labeling.views import View

_RIDGE = {"linear": 0.1, "sharp": 0.01, "broad": 1.0, "surroundings": 1.5, "smoothed": 0.3, "position": 0.3}
_FOREST_CLASSES = 20


class Panel:
    """An expert's name is its kind and, after a dot, the number of its lens or entity column."""

    def __init__(self, setup: Setup, taught: Taught) -> None:
        self.taught = taught = in_turn(taught)
        self.sizes = np.bincount(taught.codes)
        self.shares = (self.sizes / len(taught.rows)).astype(np.float32)
        first = slice(experts.centre_count(taught))
        self.columns = setup.columns.weighted(taught.rows[first], experts.targets(taught, first))

        view, found = self.columns.view, {}
        for number, lens in enumerate(setup.lenses):
            found[f"graph.{number}"] = experts.graph_expert(lens, taught)
            found[f"neighbors.{number}"] = experts.neighbor_expert(lens, taught)
        found["linear"] = experts.linear_expert(view, taught, _RIDGE["linear"])
        views: dict[str, View] = {"sharp": view, "broad": view, **setup.link_views}
        for name, seen in views.items():
            found[name] = experts.gaussian_expert(seen, taught, _RIDGE[name])
        if 1 < taught.classes <= _FOREST_CLASSES:
            found["forest"] = experts.forest_expert(view, taught, self.columns.variances, setup.seed)
        for number, entities in enumerate(setup.entities.T):
            found[f"entity.{number}"] = experts.entity_expert(entities, taught)
        if len(taught.rows) > first.stop:
            found["common"] = experts.constant_expert(self.shares)
        self.experts = found

    def evidence(self, name: str, rows: np.ndarray) -> np.ndarray:
        return evidence(name, self.experts[name].scores(rows), self.shares)

    def held_out(self, places: np.ndarray) -> dict[str, np.ndarray]:
        """Each expert's evidence for these of `taught`'s rows, each without its own label."""
        return {name: evidence(name, it.held_out(places), self.shares) for name, it in self.experts.items()}


def kind_of(name: str) -> str:
    return name.partition(".")[0]


def number_of(name: str) -> int:
    return int(name.partition(".")[2])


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


def in_turn(taught: Taught) -> Taught:
    """Deal the classes out in turn, so that a rare one is among however many labels an expert takes."""
    order = np.argsort(place_in_group(taught.codes), kind="stable")
    return Taught(taught.rows[order], taught.codes[order], taught.classes)
