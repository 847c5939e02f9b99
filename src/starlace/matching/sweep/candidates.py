"""The graph among a pattern's candidates, whose twins grow more numerous as the sweep goes on."""

from typing import NamedTuple

import numpy as np

from starlace.matching.bitset.memory import Classes
from starlace.matching.twins import twin_numbers


class Merger(NamedTuple):
    """Classes that the future cannot tell apart, each known by the lowest."""

    lowest: np.ndarray  # by class; 0 if it is of no more use
    sizes: np.ndarray  # in data nodes


class Candidates:
    """Classes of twins are numbered from 1, label by label. Class 0 stands for none, and is joined to all.

    `survivors` are the bitset search's, and `neighbors` has a mask for each pattern node.
    """

    def __init__(self, graph: Classes, survivors: np.ndarray, neighbors: np.ndarray) -> None:
        self.neighbors = neighbors
        # Two members of a class show whether they are joined, and the first counts for all.
        twins = graph.classes[survivors["twins"]]
        owners, second = np.column_stack((twins["size"] > 0, twins["size"] > 1)).nonzero()
        nodes = graph.members[twins["first"][owners] + second]
        self._masks, self._sizes = survivors["nodes"][owners], twins["size"][owners] * (1 - second)
        numbers, degrees = np.full(len(graph.members), -1, np.int32), twins["degree"][owners]
        numbers[nodes] = np.arange(len(nodes))
        heads = np.arange(len(nodes)).repeat(degrees)
        places = (graph.offsets[nodes + 1] - degrees.cumsum())[heads] + np.arange(len(heads))
        tails = numbers[graph.neighbors[places]]
        self._heads, self._tails = heads[tails >= 0], tails[tails >= 0]

        lowest = self._twins(-1, -1)
        self._firsts = np.flatnonzero(lowest == np.arange(len(nodes)))
        self._classes = self._firsts.searchsorted(lowest) + 1
        self.masks = np.append(0, self._masks[self._firsts])  # by class, the pattern nodes that may take it
        self.sizes = np.bincount(self._classes, self._sizes)
        self.domains = self.bits(self.masks).T.copy()
        self.joined = np.zeros((len(self.masks),) * 2, bool)
        self.joined[0] = self.joined[self._classes[self._heads], self._classes[self._tails]] = True

    def bits(self, masks: np.ndarray) -> np.ndarray:
        return masks[:, None] >> np.arange(len(self.neighbors)) & 1 != 0

    def arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """The joined pairs of classes, in order."""
        return np.divmod(np.flatnonzero(self.joined), len(self.masks))

    def merge(self, boundary: int, future: int) -> Merger:
        """Call this with ever less future. It gives a class a loop once it is joined to a twin."""
        lowest = self._twins(boundary, future)
        looped = self._classes[self._heads[lowest[self._heads] == lowest[self._tails]]]
        self.joined[looped, looped] = True
        classes = self._classes[lowest] * (self._masks & (boundary | future) != 0)
        sizes = np.bincount(classes, self._sizes, len(self.masks)).astype(np.int64)
        return Merger(np.append(0, classes[self._firsts]), sizes)

    def _twins(self, boundary: int, future: int) -> np.ndarray:
        """Drop the edges that no pattern edge into the future could take, and find the twins without them."""
        kinds, labels = np.unique(self._masks & (boundary | future), return_inverse=True)
        ties = self.neighbors & np.where(self.bits(np.array([future]))[0], -1, future)
        wanted = np.bitwise_or.reduce(self.bits(kinds) * ties, axis=1)[labels]
        useful = wanted[self._heads] & kinds[labels][self._tails] != 0
        self._heads, self._tails = self._heads[useful], self._tails[useful]
        offsets = self._heads.searchsorted(np.arange(len(labels) + 1))
        return twin_numbers(offsets[None], self._tails, labels.astype(np.int32))
