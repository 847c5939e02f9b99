"""The short way for a call with one query, whose walk takes little longer than the usual checks would."""

from collections.abc import Callable

import numpy as np

from starlace.neighbors.contents import Contents
from starlace.neighbors.inputs import MAX_LENGTH, Intake, check_rows
from starlace.neighbors.probes import NO_NODES
from starlace.neighbors.vectors import NO_SCALES

Shortcut = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray] | None]


def shortcut(intake: Intake, contents: Contents, k: int, recall: float, pool: int | None) -> Shortcut:
    """A search with these options. It returns `None` for all that it cannot answer, bad queries included."""
    plan = contents.plan(k, recall, pool, contents.rows.count) if k <= contents.rows.count else None
    if plan is None or contents.graph is None or intake.origin is not None or intake.encoder is not None:
        return lambda query: None
    fill, ids = contents.graph.filler(plan[0], contents.rows.alive, plan[1]), contents.rows.ids
    shape, unit, distances = (1, intake.dimensions), intake.metric == "cosine", intake.distances
    flat, answers, as_float32 = shape[1:], (1, k), np.dtype(np.float32)

    def search(query: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        single = query.shape == flat
        if not (single or query.shape == shape) or query.dtype.kind not in "fiu":
            return None
        if query.itemsize > 4 and not np.abs(query).max() < MAX_LENGTH:
            return None
        vector = (query[None] if single else query).astype(as_float32, "C")
        found, scores = np.empty(answers, np.int64), np.empty(answers, as_float32)
        if check_rows(vector, unit, NO_SCALES) >= 0 or fill(vector, NO_NODES, found, scores):
            return None
        return (ids[found[0]], distances(scores[0])) if single else (ids[found], distances(scores))

    return search
