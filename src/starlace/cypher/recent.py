"""A cache whose values are made by the caller."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Generic, TypeVar

Kept = TypeVar("Kept")


class Recent(Generic[Kept]):
    """Keeps the values of the latest keys. Threads may share it, and it is pickled empty."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._slot: Callable[[Hashable], list[Kept]] = lru_cache(size)(lambda _: [])

    def get(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if not (slot := self._slot(key)):
            slot.append(make())
        return slot[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Recent, (self._size,)
