"""From the ids at the ends of edges to node positions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.column import Column, name_of


class Ends(NamedTuple):
    ids: np.ndarray  # each one once
    codes: np.ndarray  # (2, edges): sources and targets as positions in `ids`, or -1 where there is no id


def ends_of_integers(pairs: np.ndarray) -> Ends:
    """`pairs` has the sources in one row and the targets in the other."""
    if pairs.size and pairs.min() >= 0 and pairs.max() < 4 * pairs.size:  # a table saves the sort
        used = np.zeros(int(pairs.max()) + 1, bool)
        used[pairs] = True
        return Ends(np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[pairs])
    ids, codes = np.unique(pairs, return_inverse=True)
    return Ends(ids, codes.reshape(pairs.shape))


def ends_of_pairs(pairs: Any) -> Ends:
    if isinstance(pairs, np.ndarray):
        if pairs.ndim == 2 and pairs.shape[1] == 2 and pairs.dtype.kind in "iu":
            return ends_of_integers(pairs.T)
        pairs = pairs.tolist()
    seen: dict[Any, int] = {}
    codes: list[int] = []
    for number, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise InputError(f"Edge {number} is {pair!r}, not a pair of ids. Give attributes in a frame.")
        codes += [-1 if end is None or end != end else seen.setdefault(end, len(seen)) for end in pair]
    return Ends(id_array(list(seen)), np.array(codes, np.int32).reshape(-1, 2).T)


def id_array(ids: Any) -> np.ndarray:
    """Ids as the user gave them: whole numbers stay numbers, and tuples stay tuples."""
    if hasattr(ids, "dtype"):
        return np.asarray(ids)
    if all(isinstance(item, int | np.signedinteger) and abs(int(item)) < 2**63 for item in ids):
        return np.fromiter(ids, np.int64, len(ids))
    return np.fromiter(ids, object, len(ids))


def positions_by_name(ids: np.ndarray) -> dict[str, int]:
    """Files spell every id as text, so 7, 7.0 and " 7" name the same node, and "007" another."""
    positions: dict[str, int] = {}
    for position, item in enumerate(ids.tolist()):
        if item is None or item != item:
            raise InputError(f"Node {position + 1:,} has no id. Give every node one.")
        if (first := positions.setdefault(name_of(item).strip(), position)) != position:
            raise InputError(f"Nodes {first + 1:,} and {position + 1:,} both have the id {item!r}.")
    return positions


def joining(
    ends: Ends, ids: np.ndarray | None, attributes: dict[str, Column], types: Column | None = None
) -> dict[str, Any]:
    """The arguments of `Graph` for the edges that join known nodes. Without `ids`, all are known."""
    placed = ends.codes
    if ids is not None:
        positions = positions_by_name(ids)
        found = [positions.get(name_of(item).strip(), -1) for item in ends.ids.tolist()]
        placed = np.array([*found, -1], np.int32)[ends.codes]

    def name(side: int, edge: int) -> Any:
        return None if (code := ends.codes[side, edge]) < 0 else ends.ids.item(code)

    like = "" if ids is None or not len(ids) else f", and node ids look like {ids.item(0)!r}"
    kept = kept_edges(placed < 0, name, f"two known nodes: {{}}{like}. Check the id, source and target.")
    return {
        "ids": ends.ids if ids is None else ids,
        "sources": placed[0, kept],
        "targets": placed[1, kept],
        "types": types and types.take(kept),
        "edge_attributes": {name: column.take(kept) for name, column in attributes.items()},
    }


def kept_edges(unknown: np.ndarray, name: Callable[[int, int], Any], refusal: str) -> Any:
    """An index of the edges with no `unknown` end, given as (2, edges). The others are reported.

    `name` gives the id at a side of an edge. In `refusal`, for when no edge is left, `{}` is the example.
    """
    if not (lost := unknown.any(axis=0)).any():
        return slice(None)
    edge = int(lost.argmax())
    id = name(int(unknown[:, edge].argmax()), edge)
    example = f"edge {edge + 1:,} " + ("lacks an end" if id is None else f"names {id!r}")
    if lost.all():
        raise InputError("No edge joins " + refusal.replace("{}", example, 1))
    progress.warn(f"Left out {lost.sum():,} of {lost.size:,} edges that name unknown ids: {example}.")
    return np.flatnonzero(~lost)
