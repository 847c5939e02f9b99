"""Stand-ins for the queries that an index will be asked, and their true neighbours.

Rows that were held back are the easiest of queries: each lies among its neighbours, or beside its own near
copies. Real queries, such as a question put to passages of text, fall between the rows. *Blends* of rows do
too, and need about as long a search.
"""

from typing import NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.neighbors.scan import scan, split_keys
from starlace.neighbors.vectors import Vectors

NEIGHBOURS = 100
NO_NODES = np.zeros(0, np.uint32)
_NEARBY = 128  # rows this many times closer in the order than at random lie in about the same part
_SAME_LENGTH = 1e-3
_FEWEST_QUERIES, _MOST_QUERIES = 100, 1000

# Each kind of blend: its weights, and whether its rows come from one part of the data.
_BLENDS = (
    ((0.5, 0.5), False),  # between two subjects
    ((0.2,) * 5, False),  # far from all of them
    ((0.5, 0.5, 0.5, -0.5), True),  # a new item: these weights keep the part's mean and covariance
)


class Truth(NamedTuple):
    """Some queries, and the nearest rows to each."""

    queries: np.ndarray
    hidden: np.ndarray  # each query's own node, which its search must not use; or empty
    rows: np.ndarray  # (queries, neighbours)
    scores: np.ndarray


def blends(
    vectors: Vectors, ordered: np.ndarray, count: int, inner: bool, random: np.random.Generator
) -> list[np.ndarray]:
    """`count` queries of each kind, made from the `ordered` rows, among which near ones come together."""
    kinds = []
    for weights, nearby in _BLENDS:
        span = max(len(ordered) // _NEARBY, min(len(ordered), 64)) if nearby else len(ordered)
        firsts = random.integers(len(ordered) - span + 1, size=count)
        parts = [vectors[ordered[firsts + random.integers(span, size=count)]] for _ in weights]
        blend = np.sum([weight * part for weight, part in zip(weights, parts, strict=True)], axis=0)
        lengths = _lengths(parts[0])
        if count and np.ptp(lengths) < _SAME_LENGTH * lengths.max():  # rows on a sphere get queries on it
            blend = np.where(_lengths(blend) > _SAME_LENGTH * lengths, blend, parts[0])
            blend *= lengths / _lengths(blend)
        kinds.append(blend)
    if inner:  # products have no nearness to lean on, so a query may well point where no row does
        kinds.append(random.permuted(kinds[0] - kinds[1], axis=1))
    return kinds


def sample_of_queries(queries: np.ndarray) -> np.ndarray:
    """As many of a user's queries as a measurement needs."""
    if len(queries) < _FEWEST_QUERIES:
        raise InputError(
            f"It takes at least {_FEWEST_QUERIES} queries to measure recall; got {len(queries)}."
        )
    return np.random.default_rng(0).choice(queries, min(len(queries), _MOST_QUERIES), replace=False)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)


def truth_of_queries(
    vectors: Vectors, kinds: list[np.ndarray], among: np.ndarray, inner: bool, threads: int | None
) -> list[Truth]:
    """Search exactly `among` some rows for several arrays of queries, in one pass."""
    keys = scan(vectors, np.sort(among), np.concatenate(kinds), NEIGHBOURS, inner, threads, "Sampling rows")
    parts = np.split(keys, np.cumsum([*map(len, kinds)])[:-1])
    return [Truth(queries, NO_NODES, *split_keys(part)) for queries, part in zip(kinds, parts, strict=True)]


def truth_of_nodes(
    vectors: Vectors, rows: np.ndarray, nodes: np.ndarray, inner: bool, threads: int | None
) -> Truth:
    """Search exactly for some nodes among the others. `rows` has the first row of every node."""
    queries = vectors[rows[nodes]]
    keys = scan(vectors, np.sort(rows), queries, NEIGHBOURS + 1, inner, threads, "Sampling rows")
    return Truth(queries, nodes, *without_self(*split_keys(keys), rows[nodes]))


def without_self(found: np.ndarray, scores: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each query's own row from its answers or, where that is absent, its last answer."""
    others = found != own[:, None]
    others[others.all(axis=1), -1] = False
    shape = (len(found), found.shape[1] - 1)
    return found[others].reshape(shape), scores[others].reshape(shape)
