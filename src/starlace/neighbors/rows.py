"""The stored rows and their ids.

A `Rows` never changes what it shows, so a search can go on using one while `add` and `remove` make the next.
"""

import copy
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from starlace.errors import InputError
from starlace.neighbors.vectors import Vectors, allocate

MAX_ROWS = (1 << 31) - 2
EVERY_ROW = np.zeros(0, bool)


class Subset(NamedTuple):
    """The rows that a search may return."""

    mask: np.ndarray  # bool (rows), or empty for all
    rows: np.ndarray  # their numbers, in order


@dataclass(frozen=True)
class Rows:
    vectors: Vectors
    ids: np.ndarray  # int64, or objects that are all str
    alive: np.ndarray  # bool (rows), or empty if no row has been removed
    count: int  # of live rows
    next_id: int
    ascending: bool  # the ids are integers in rising order, so they can be found by bisection
    # Shared with the tables that follow this one, which only append.
    _room: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)
    _places: dict[Any, int] = field(default_factory=dict)
    _latest: dict[str, tuple[Any, Subset]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, vectors: Vectors, ids: np.ndarray, next_id: int = 0, alive: np.ndarray = EVERY_ROW) -> Self:
        count = int(alive.sum()) if len(alive) else len(ids)
        return cls(vectors, ids, alive, count, max(next_id, _after(ids)), _ascending(ids))

    @cached_property
    def live(self) -> np.ndarray:
        """The numbers of the rows that have not been removed."""
        return np.flatnonzero(self.alive) if len(self.alive) else np.arange(len(self.ids))

    @cached_property
    def everything(self) -> Subset:
        return Subset(self.alive, self.live)

    def among(self, given: Any) -> Subset:
        """The live rows with these ids. The last answer is kept, since one filter often serves many calls."""
        asked, subset = self._latest.get("filter", (None, self.everything))
        if not _same(given, asked):
            places, mask = self.find(read_ids(given)), np.zeros(len(self.ids), bool)
            mask[places[places >= 0]] = True
            subset = Subset(mask, np.flatnonzero(mask))
            if isinstance(given, np.ndarray | list | set | tuple | range | frozenset):
                self._latest["filter"] = copy.copy(given), subset
        return subset

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The live row of each id, or -1."""
        if not len(ids) or not len(self.ids):
            return np.full(len(ids), -1)
        self._check_kind(ids)
        if self.ascending:
            rows = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
            rows[self.ids[rows] != ids] = -1
        else:
            if not self._places:
                self._places.update(dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True)))
            rows = np.array([self._places.get(key, -1) for key in ids.tolist()])
            rows[rows >= len(self.ids)] = -1
        return np.where(self.alive[rows], rows, -1) if len(self.alive) else rows

    def require(self, ids: np.ndarray) -> np.ndarray:
        rows = self.find(ids)
        if (rows < 0).any():
            raise InputError(
                f"The index has no id {ids.item(rows.argmin())!r} (item {rows.argmin()} of the ids)."
            )
        return rows

    def new_ids(self, given: Any, count: int) -> np.ndarray:
        """Check the ids of `count` new rows, or make some."""
        if len(self.ids) + count > MAX_ROWS:
            raise InputError(f"An index holds at most {MAX_ROWS:,} rows. Shard it with starlace.cluster.")
        if given is None:
            if count and self.ids.dtype == object:
                raise InputError("This index has text ids, so new rows need ids too.")
            if self.next_id + count > 1 << 63:
                raise InputError("Default ids would pass the largest 64-bit integer. Give ids.")
            return np.arange(self.next_id, self.next_id + count, dtype=np.int64)
        ids = read_ids(given)
        if len(ids) != count:
            raise InputError(f"There are {len(ids):,} ids for {count:,} rows. Give one id a row.")
        if not _ascending(ids):
            first: dict[Any, int] = {}
            for row, key in enumerate(ids.tolist()):
                if first.setdefault(key, row) != row:
                    raise InputError(
                        f"Row {row} repeats the id {key!r} of row {first[key]}. Ids must differ."
                    )
        for row in np.flatnonzero(self.find(ids) >= 0)[:1]:
            raise InputError(
                f"Row {row} has the id {ids.item(row)!r}, which is in the index. Remove it first."
            )
        return ids

    def added(self, vectors: Vectors, ids: np.ndarray) -> "Rows":
        """These rows and more. Call `publish` on the result once it is sure to be used."""
        if not len(self.ids):
            return Rows.of(vectors, ids.copy(), self.next_id)
        old = self.vectors if self.vectors.stored.dtype == vectors.stored.dtype else self.vectors.as_floats()
        room = self._room if old is self.vectors else {}
        stored = _extended(room, "vectors", old.stored, vectors.stored, old.folder)
        return replace(
            self,
            vectors=Vectors(stored, _extended(room, "scales", old.scales, vectors.scales), old.folder),
            ids=_extended(room, "ids", self.ids, ids),
            alive=np.concatenate([self.alive, np.ones(len(ids), bool)]) if len(self.alive) else self.alive,
            count=self.count + len(ids),
            next_id=max(self.next_id, _after(ids)),
            ascending=self.ascending and _ascending(ids) and bool(ids[0] > self.ids[-1]),
            _room=room,
            _places=self._places or {},  # a table not yet filled might be filled from the earlier rows alone
        )

    def publish(self, count: int) -> None:
        """Make the last `count` ids findable."""
        if self._places:
            start = len(self.ids) - count
            self._places.update(zip(self.ids[start:].tolist(), range(start, len(self.ids)), strict=True))

    def without(self, rows: np.ndarray) -> "Rows":
        alive = self.alive.copy() if len(self.alive) else np.ones(len(self.ids), bool)
        alive[rows] = False
        return replace(self, alive=alive, count=self.count - len(np.unique(rows)))

    def compacted(self) -> "Rows":
        """The live rows alone."""
        if not len(self.alive):
            return self
        return Rows.of(self.vectors.taken(self.live), self.ids[self.live], self.next_id)

    def _check_kind(self, ids: np.ndarray) -> None:
        if ids.dtype != self.ids.dtype:
            kind = "text" if self.ids.dtype == object else "integers"
            raise InputError(f"This index's ids are {kind}; got {ids.item(0)!r}.")


def _extended(
    rooms: dict[tuple[str, int], np.ndarray],
    name: str,
    old: np.ndarray,
    new: np.ndarray,
    folder: Path | None = None,
) -> np.ndarray:
    """Append within spare room, so that adding one row does not copy them all."""
    key, total = (name, os.getpid()), len(old) + len(new)  # after a fork, room in a file is still shared
    room = rooms.get(key)
    if room is None or len(room) < total:
        shape = (total + total // 4, *old.shape[1:])
        room = np.empty(shape, object) if old.dtype == object else allocate(shape, old.dtype, folder)
        room[: len(old)] = old
        rooms[key] = room
    room[len(old) : total] = new
    return room[:total]


def read_ids(given: Any) -> np.ndarray:
    """One id or several, as int64 or as an object array of str."""
    if hasattr(given, "__array__"):
        ids = np.atleast_1d(np.asarray(given))
    else:
        listed = (
            list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
        )
        ids = np.fromiter(listed, object, len(listed))
    if ids.ndim != 1:
        raise InputError(f"Ids must be a flat list; got shape {ids.shape}.")
    if not len(ids) or ids.dtype.kind == "i" or (ids.dtype.kind == "u" and ids.max() < 1 << 63):
        return ids.astype(np.int64)
    items = ids.tolist()
    if set(map(type, items)) == {int} and min(items) >= -(1 << 63) and max(items) < 1 << 63:
        return ids.astype(np.int64)
    text = isinstance(items[0], str)
    for place, item in enumerate(items):
        whole = isinstance(item, int | Integral) and not isinstance(item, bool)
        if not (isinstance(item, str) if text else whole and -(1 << 63) <= item < 1 << 63):
            raise InputError(f"Ids must be all text or all 64-bit integers; row {place} has {item!r}.")
    return np.array([str(item) for item in items], object) if text else np.array(items, np.int64)


def _same(ids: Any, others: Any) -> bool:
    if type(ids) is not type(others):
        return False
    if isinstance(ids, np.ndarray):
        return ids.dtype == others.dtype and ids.shape == others.shape and bool((ids == others).all())
    return ids == others


def _ascending(ids: np.ndarray) -> bool:
    return ids.dtype != object and bool((ids[1:] > ids[:-1]).all())


def _after(ids: np.ndarray) -> int:
    return int(ids.max()) + 1 if len(ids) and ids.dtype != object else 0
