"""Sets and relations of nodes as decision diagrams.

A node's code fills one of three blocks of variables, Z above X above Y, highest bit first. The blocks are
numbered from the bottom. Nodes are never freed one by one: a search cuts its store back to an earlier size.
"""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from starlace.matching.ssmgnn import operations
from starlace.matching.ssmgnn.operations import FALSE, FIRST_NODE, SLOTS, TABLE, TOP, WORD_BITS

Diagram = int
Y, X, Z = range(3)

_FEWEST_SLOTS = 1 << 16
_MOST_WORDS = 1 << 25  # of nodes, since a diagram has 31 bits


class TooLarge(Exception):
    """The store would pass its `limit`."""


class Space:
    """The variables for codes of so many `bits`, and a store of diagrams over them, for one thread.

    It starts with the diagrams that another has `kept`.
    """

    def __init__(self, bits: int, kept: np.ndarray | None = None) -> None:
        self.bits = max(bits, WORD_BITS)
        self.store = np.array([0, -1, FIRST_NODE, 0, 0], np.int64) if kept is None else kept.copy()
        self.base = self.size
        self.limit: int | None = None  # on `size`
        self.cut_to(self.base)

    @property
    def size(self) -> int:
        return self.store.item(TOP)

    def kept(self) -> np.ndarray:
        return self.store[: self.size].copy()

    def cut_to(self, size: int) -> None:
        """Forget the diagrams that were made since the store had this size."""
        self.store[TOP] = size
        self._lay_out(max(_FEWEST_SLOTS, 4 << (size - self.base).bit_length()))

    def _lay_out(self, slots: int) -> None:
        table = self.base + slots // 2
        if table > _MOST_WORDS:
            raise MemoryError("The decision diagram of one region is too large. Use the default method.")
        if len(self.store) < table + 2 * slots:
            store, self.store = self.store[: self.size], np.empty(table + 2 * slots, np.int64)
            self.store[: len(store)] = store
        self.store[TABLE], self.store[SLOTS] = table, slots
        operations.index_nodes(self.store, self.base)

    def _run(self, operation: Callable[..., int], *arguments: object) -> Diagram:
        while True:
            result = operation(self.store, *arguments)
            if result >= 0:
                return result
            if self.limit is not None and self.size >= self.limit:
                raise TooLarge
            self._lay_out(2 * self.store.item(SLOTS))

    def relation(self, block: int, *columns: np.ndarray) -> Diagram:
        """The set of some sorted rows, with a column of codes for `block` and for each next one down."""
        last = self.bits * (block + 1 - len(columns))
        keys = reduce(lambda high, low: high << self.bits | low, columns[1:], columns[0].astype(np.int64))
        return self._run(operations.build, keys << last, self.bits * (block + 1) - 1, last)

    def both(self, one: Diagram, other: Diagram) -> Diagram:
        return self._run(operations.apply, one, other, False)

    def union(self, parts: Iterable[Diagram]) -> Diagram:
        union = FALSE
        for part in parts:
            union = self._run(operations.apply, union, part, True) if union else part
        return union

    def exists(self, block: int, diagram: Diagram, blocks: int = 1) -> Diagram:
        """Drop so many blocks, from `block` up."""
        return self._run(operations.exists, diagram, block * self.bits, blocks * self.bits)

    def y_as_x(self, diagram: Diagram) -> Diagram:
        return self._run(operations.raise_block, diagram, self.bits)

    def at(self, diagram: Diagram, block: int, code: int) -> Diagram:
        """What is related to one code of the diagram's top block."""
        return operations.cofactor(self.store, diagram, block * self.bits, code)

    def codes(self, diagram: Diagram, block: int) -> np.ndarray:
        """The members of a set over one block."""
        codes, last = np.empty(1 << self.bits, np.int64), block * self.bits
        return codes[: operations.list_keys(self.store, diagram, last + self.bits - 1, last, codes)]

    def count(self, diagram: Diagram) -> int:
        """The number of rows of a relation over all three blocks."""
        return operations.list_keys(self.store, diagram, 3 * self.bits - 1, 0, np.empty(0, np.int64))
