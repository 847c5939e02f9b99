"""The short way for a call with one query, whose walk takes little longer than the usual checks would."""

from collections.abc import Callable

import numpy as np

from starlace.neighbors.contents import Contents
from starlace.neighbors.inputs import Intake
from starlace.neighbors.probes import NO_NODES
from starlace.neighbors.search import ROWS_ONLY, Caller
from starlace.neighbors.vectors import MAX_LENGTH

Shortcut = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray] | None]


def shortcut(intake: Intake, contents: Contents, k: int, recall: float, pool: int | None) -> Shortcut:
    """A search with these options. It returns `None` for all that it cannot answer, bad queries included."""
    plan = contents.plan(k, recall, pool, contents.rows.count) if k <= contents.rows.count else None
    if plan is None or contents.graph is None or intake.origin is not None or intake.encoder is not None:
        return lambda query: None
    ids, text = contents.rows.ids, contents.rows.ids.dtype == object
    caller = Caller(True, intake.metric == "cosine", ROWS_ONLY.ids if text else ids)
    fill = contents.graph.filler(plan[0], contents.rows.alive, plan[1], caller)
    shape, flat, answers = (1, intake.dimensions), (intake.dimensions,), (1, k)
    floats, integers = np.dtype(np.float32), np.dtype(np.int64)

    def search(query: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        single = query.shape == flat
        if not (single or query.shape == shape):
            return None
        if query.dtype is not floats and (
            query.dtype.kind not in "fiu" or (query.itemsize > 4 and not np.abs(query).max() < MAX_LENGTH)
        ):
            return None
        found, distances = np.empty(answers, integers), np.empty(answers, floats)
        if fill(np.ascontiguousarray(query[None] if single else query, floats), NO_NODES, found, distances):
            return None
        if text:
            found = ids[found]
        return (found[0], distances[0]) if single else (found, distances)

    return search
