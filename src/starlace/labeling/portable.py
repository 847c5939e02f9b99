"""The blend in a form that needs no table, for rows that are not in it.

The experts that read a row's values or entities are kept as they are. Those that need the row's place in a
graph are scored at some of the table's rows, the anchors, and a new row takes its nearest anchors' mean.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from starlace.kernels.copies import first_of_each
from starlace.labeling.blend import Blend
from starlace.labeling.calibration import Calibration
from starlace.labeling.experts import Constant, Gaussian, Linear, Model, Tally
from starlace.labeling.forest import Forest
from starlace.labeling.neighborhood import NEIGHBORS, Neighborhood, as_matrix
from starlace.labeling.panel import evidence, number_of
from starlace.labeling.setup import Setup
from starlace.labeling.views import Projected

_ANCHORS = 10_000
_MODELS: dict[str, Any] = {model.__name__: model for model in (Constant, Linear, Gaussian, Forest, Tally)}


class Anchors(NamedTuple):
    span: np.ndarray  # the first dimension that their lens sees, and the one after its last
    centre: np.ndarray
    axes: np.ndarray
    points: np.ndarray
    logits: np.ndarray

    def logits_of(self, vectors: np.ndarray) -> np.ndarray:
        from starlace.neighbors import exact_search

        points = Projected(vectors[:, slice(*self.span)], self.centre, self.axes)[:]
        near = Neighborhood(*exact_search(self.points, points, NEIGHBORS, threads=1))
        # Dividing by the squared distance gives a copy of an anchor just that anchor's logits.
        weights = near.weights() / (near.distances / (near.distances[:, -1:] + 1e-30) + 1e-6) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        return as_matrix(near.neighbors, weights, len(self.points)) @ self.logits


class Portable(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray
    shares: np.ndarray
    models: dict[str, Model]
    weights: dict[str, float]
    anchors: list[Anchors]
    calibration: Calibration

    @classmethod
    def of(cls, setup: Setup, blend: Blend) -> Self:
        models = {
            name: expert.model
            for name, expert in blend.panel.experts.items()
            if expert.model is not None and blend.weights[name] and name not in setup.link_views
        }
        others = np.random.default_rng([setup.seed, 30]).permutation(len(setup.whole.nodes))[: 2 * _ANCHORS]
        anchors = []
        for number, (lens, span) in enumerate(zip(setup.lenses, setup.spans, strict=True)):
            rows = np.concatenate([lens.cells.representatives, blend.panel.taught.rows[:_ANCHORS], others])
            rows = rows[first_of_each(lens.nodes[rows])][:_ANCHORS]
            names = [f"graph.{number}", f"neighbors.{number}", *([] if number else setup.link_views)]
            ends, own = np.array([span.start, span.stop]), lens.own
            anchors.append(
                Anchors(
                    ends,
                    own.centre,
                    own.axes,
                    own[rows],
                    blend.logits(rows, {name: blend.weights[name] for name in names}),
                )
            )
        view, weights = blend.panel.columns.view, {name: blend.weights[name] for name in models}
        return cls(view.centre, view.axes, blend.panel.shares, models, weights, anchors, blend.calibration)

    def probabilities(self, vectors: np.ndarray, entities: np.ndarray) -> np.ndarray:
        """`entities` has a column for each entity expert, or none at all if they are not known."""
        points = Projected(vectors, self.centre, self.axes)[slice(None)]
        logits = sum(anchors.logits_of(vectors) for anchors in self.anchors)
        for name, model in self.models.items():
            if isinstance(model, Tally) and not entities.shape[1]:
                continue
            seen = entities[:, number_of(name)] if isinstance(model, Tally) else points
            logits += self.weights[name] * evidence(name, model.votes(seen, len(self.shares)), self.shares)
        return self.calibration.probabilities(np.asarray(logits))

    @property
    def entity_columns(self) -> int:
        return sum(isinstance(model, Tally) for model in self.models.values())

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {"centre": self.centre, "axes": self.axes, "shares": self.shares}
        parts = self.models | {f"anchors.{number}": anchors for number, anchors in enumerate(self.anchors)}
        for name, part in parts.items():
            arrays |= {f"{name}.{field}": array for field, array in part._asdict().items()}
        experts = {name: [type(model).__name__, self.weights[name]] for name, model in self.models.items()}
        return arrays, {
            "experts": experts,
            "lenses": len(self.anchors),
            "calibration": list(self.calibration),
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        """Raises KeyError, TypeError or ValueError if they are not what `state` gave."""

        def part(kind: Any, name: str) -> Any:
            return kind(*(arrays[f"{name}.{field}"] for field in kind._fields))

        models = {name: part(_MODELS[kind], name) for name, (kind, _) in settings["experts"].items()}
        weights = {name: weight for name, (_, weight) in settings["experts"].items()}
        anchors = [part(Anchors, f"anchors.{number}") for number in range(settings["lenses"])]
        centre, axes, shares = arrays["centre"], arrays["axes"], arrays["shares"]
        forests = [model for model in models.values() if isinstance(model, Forest)]
        if not all(forest.is_whole(axes.shape[-1], len(shares)) for forest in forests):
            raise ValueError("A tree leads out of its arrays.")
        return cls(centre, axes, shares, models, weights, anchors, Calibration(*settings["calibration"]))
