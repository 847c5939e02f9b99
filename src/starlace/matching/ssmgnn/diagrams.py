"""Sets and relations of nodes as decision diagrams.

A node's code fills one of three blocks of variables, Z above X above Y, highest bit first. Nodes are never
freed one by one: a search cuts its store back to an earlier size.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from starlace.matching.ssmgnn.operations import FIRST_NODE, SLOTS, TABLE, TOP, WORD_BITS, index_nodes

Diagram = int

_FEWEST_SLOTS = 1 << 16
_KEPT_SLOTS = 1 << 20  # for the next diagram; more would be slow to clear
_MOST_WORDS = 1 << 25  # of nodes, since a diagram has 31 bits


class Space:
    """The variables for codes of so many `bits`, and a store of diagrams over them, for one thread.

    It starts with the diagrams that another has `kept`.
    """

    def __init__(self, bits: int, kept: np.ndarray | None = None) -> None:
        self.bits = max(bits, WORD_BITS)
        self.store = np.array([0, -1, FIRST_NODE, 0, 0], np.int64) if kept is None else kept.copy()
        self.base = self.size
        self.clear()

    @property
    def size(self) -> int:
        return self.store.item(TOP)

    @property
    def full(self) -> bool:
        """If so, the results of the latest operations mean nothing."""
        return self.size == self.store.item(TABLE)

    def kept(self) -> np.ndarray:
        return self.store[: self.size].copy()

    def run(self, operation: Callable[..., Any], *arguments: object) -> Any:
        """Call a kernel on the store, again and again until that is large enough."""
        while True:
            result = operation(self.store, *arguments)
            if not self.full:
                return result
            self.enlarge()

    def enlarge(self) -> None:
        self._lay_out(2 * self.store.item(SLOTS))

    def cut_to(self, size: int) -> None:
        """Forget the diagrams that were made since the store had this size."""
        self.store[TOP] = size
        self._lay_out(min(self.store.item(SLOTS), max(_KEPT_SLOTS, 4 << (size - self.base).bit_length())))

    def clear(self) -> None:
        self.store[TOP] = self.base
        self._lay_out(_FEWEST_SLOTS)

    def _lay_out(self, slots: int) -> None:
        table = self.base + slots // 2
        if table > _MOST_WORDS:
            raise MemoryError("The decision diagram of one region is too large. Use the default method.")
        if len(self.store) < table + 2 * slots:
            store, self.store = self.store[: self.size], np.empty(table + 2 * slots, np.int64)
            self.store[: len(store)] = store
        self.store[TABLE], self.store[SLOTS] = table, slots
        index_nodes(self.store, self.base)
