"""Sets and relations of nodes as binary decision diagrams, on OxiDD.

The paper's algebraic diagrams take only the values 0 and 1, so they are binary ones. A node's code fills one
of three blocks of variables, Z above X above Y, highest bit first.
"""

import os
from functools import reduce
from operator import and_

import numpy as np
from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator

Diagram = BDDFunction
Z, X, Y = range(3)

_NODE_BYTES, _CACHE_BYTES = 16, 20
_STACK_BYTES = 8 << 20  # OxiDD's thread would reserve 1 GB, but it recurses only once for each variable
_THREADS_BYTES = _STACK_BYTES + (4 << 20)


class Space:
    """The variables for codes under `size`, and the store of all diagrams over them."""

    def __init__(self, size: int, capacity: int, cache: int) -> None:
        self.bits = max(size - 1, 1).bit_length()
        os.environ.setdefault("OXIDD_STACK_SIZE", str(_STACK_BYTES))
        # OxiDD aborts the process where it cannot reserve its memory. This raises MemoryError first.
        np.empty(_NODE_BYTES * capacity + 2 * _CACHE_BYTES * cache + _THREADS_BYTES, np.uint8)
        self.manager = BDDManager(capacity, cache, 1)
        self.manager.add_vars(3 * self.bits)
        self.false, self.true = self.manager.false(), self.manager.true()
        self._numbers = [range(block * self.bits, (block + 1) * self.bits) for block in (Z, X, Y)]
        self._variables = [[self.manager.var(number) for number in block] for block in self._numbers]
        self._cubes = [reduce(and_, block) for block in self._variables]
        self._y_to_x = Diagram.make_substitution(zip(self._numbers[Y], self._variables[X], strict=True))

    def relation(self, blocks: tuple[int, ...], *columns: np.ndarray) -> Diagram:
        """The set of rows that has one column of codes for each of `blocks`. Built from the lowest bit up."""
        keys = np.unique(reduce(lambda high, low: high << self.bits | low, columns, np.zeros(1, np.int64)))
        if not len(keys):
            return self.false
        below, taken = [self.false, self.true], np.ones(len(keys), np.int64)
        for variable in reversed([variable for block in blocks for variable in self._variables[block]]):
            firsts = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
            children = np.add.reduceat(taken << 32 * (keys & 1), firsts)  # high child, then low, in one word
            distinct, taken = np.unique(children, return_inverse=True)
            made = [variable.ite(below[pair >> 32], below[pair & 0xFFFFFFFF]) for pair in distinct.tolist()]
            below, keys, taken = [self.false, *made], keys[firsts] >> 1, taken + 1
        return below[1]

    def exists(self, block: int, one: Diagram, other: Diagram | None = None) -> Diagram:
        """∃ block. one ∧ other"""
        if other is None:
            return one.exists(self._cubes[block])
        return one.apply_exists(BooleanOperator.AND, other, self._cubes[block])

    def count(self, diagram: Diagram) -> int:
        """The number of rows of a relation over all three blocks."""
        return int(diagram.sat_count_float(3 * self.bits))

    def y_as_x(self, diagram: Diagram) -> Diagram:
        return diagram.substitute(self._y_to_x)

    def at(self, diagram: Diagram, block: int, code: int) -> Diagram:
        """What is related to one code of the diagram's top block."""
        numbers = self._numbers[block]
        while (number := diagram.node_var()) is not None and number < numbers.stop:
            high = code >> (numbers.stop - 1 - number) & 1
            diagram = diagram.cofactor_true() if high else diagram.cofactor_false()  # type: ignore[assignment]
        return diagram

    def codes(self, diagram: Diagram, block: int, known: dict[Diagram, int]) -> np.ndarray:
        """The members of a set over one block. `known` saves work between sets that share parts."""
        numbers = self._numbers[block]

        def members(part: Diagram, number: int) -> int:
            """As the bits of an integer, for the variables from `number` on."""
            top = part.node_var()
            if top is None:
                top, bits = numbers.stop, int(part.valid())
            elif (bits := known.get(part, 0)) == 0:
                high, low = part.cofactors()  # type: ignore[misc]
                half = 1 << (numbers.stop - top - 1)
                bits = known[part] = members(low, top + 1) | members(high, top + 1) << half
            for skipped in range(top - 1, number - 1, -1) if bits else ():
                bits |= bits << (1 << (numbers.stop - skipped - 1))
            return bits

        packed = members(diagram, numbers.start).to_bytes((1 << self.bits) // 8 + 1, "little")
        return np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little"))
