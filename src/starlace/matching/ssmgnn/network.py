"""The attention network whose vectors filter candidates. It loses no match, whatever its weights.

    h'(v) = σ(W₀ h(v) + Σ a(class v, class w) · W₁ h(w) + b),  summed over the neighbours w of v

The inputs, W₀, W₁ and a are non-negative, and σ never falls. A match f keeps labels and maps the neighbours
of u one to one into those of f(u), so h(u) ≤ h(f(u)) in every position, by induction over the layers.
Inference is in integers that round down and saturate, which keeps that order exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from starlace.errors import DamagedFileError, InputError
from starlace.graphs import Graph
from starlace.kernels.jit import kernel
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath

MAX_DEPTH = 8
MAX_WIDTH = 1024
STEEPNESS = 4.0  # σ(x) = log(1 + 4x) / log 5 from 0 up: concave, so that a hub does not outweigh everything
VECTOR_ONE = 4096  # the integer that stands for 1 in a vector
WEIGHT_ONE = 256  # and in a weight, a bias or an argument of σ
_SATURATION = 1024 * WEIGHT_ONE
_KIND, _VERSION = "network", 1


class Weights(NamedTuple):
    """Unsigned types hold the proof's premise."""

    inputs: np.ndarray  # (classes, width) uint16
    own: np.ndarray  # W₀: (depth, width, width) uint16
    passed: np.ndarray  # W₁: (depth, width, width) uint16
    attention: np.ndarray  # a: (depth, classes, classes) uint16
    bias: np.ndarray  # b: (depth, width) int32


@dataclass(frozen=True, eq=False)
class Network:
    """The neural filter of SSMGNN, which `train` makes.

    Each of `labels` is a class, and all other nodes share one more. So it is safe on any graph.
    """

    labels: tuple[str, ...]
    weights: Weights

    def __post_init__(self) -> None:
        classes, (depth, width) = len(self.labels) + 1, self.weights.bias.shape
        square = (depth, width, width)
        shapes = [(classes, width), square, square, (depth, classes, classes), (depth, width)]
        expected = list(zip(shapes, [np.uint16] * 4 + [np.int32], strict=True))
        in_range = 1 <= depth <= MAX_DEPTH and 1 <= width <= MAX_WIDTH
        if not in_range or [(array.shape, array.dtype) for array in self.weights] != expected:
            raise InputError("These weights do not have the shapes and types of a network.")

    def save(self, path: StrPath) -> None:
        """Write the network to one file.

        Args:
            path: The file to write. One that is there is replaced only when the new one is whole.
        """
        write_arrays(path, _KIND, _VERSION, self.weights._asdict(), {"labels": self.labels})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a network that `save` wrote.

        Args:
            path: The file to read.
        """
        stored = read_arrays(path, _KIND, _VERSION)
        try:
            return cls(tuple(map(str, stored.settings["labels"])), Weights(**stored.arrays))
        except (KeyError, TypeError, ValueError):
            raise DamagedFileError(f"{path} does not hold a whole network. Train it again.") from None

    def embed_graph(self, links: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
        """A vector for each node: the outputs of all layers, side by side.

        Args:
            links: Which nodes are joined.
            classes: Each node's class.
        """
        structure = links.indptr, links.indices, np.arange(len(classes) + 1), classes
        return self.embed(*(np.ascontiguousarray(array, np.int64) for array in structure))

    def embed(
        self, offsets: np.ndarray, neighbors: np.ndarray, starts: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        """The same for a pattern. A node that may take several classes gets their least input and attention.

        Args:
            offsets: Where each node's neighbours start.
            neighbors: The neighbours of one node after another.
            starts: Where each node's classes start.
            classes: The classes of one node after another.
        """
        inputs, _, _, attention, bias = self.weights
        return _forward(
            offsets, neighbors, starts, classes, inputs, self._matrices, attention, bias, _sigma()
        )

    @cached_property
    def _matrices(self) -> np.ndarray:
        """W₀ and W₁ of each layer, side by side. Floats are exact here, since the sums need 42 bits."""
        return np.concatenate([self.weights.own, self.weights.passed], axis=2) / VECTOR_ONE


def node_classes(graph: Graph, labels: Sequence[str]) -> np.ndarray:
    """Each node's position in `labels`, or their number if its label is missing or is not among them."""
    if graph.labels is None:
        return np.full(graph.node_count, len(labels))
    return label_classes(graph.labels.names, labels)[graph.labels.values]


def label_classes(names: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """The class of each name, and last that of a node with none."""
    positions = {name: position for position, name in enumerate(labels)}
    return np.array([positions.get(name, len(labels)) for name in names] + [len(labels)])


@kernel
def _forward(
    offsets: np.ndarray,
    neighbors: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    inputs: np.ndarray,
    matrices: np.ndarray,
    attention: np.ndarray,
    bias: np.ndarray,
    sigma: np.ndarray,
) -> np.ndarray:
    size, (depth, width) = len(starts) - 1, bias.shape
    vectors, outputs = np.full((size, width), 0xFFFF, np.uint16), np.empty((size, depth * width), np.uint16)
    products, sums, gathered = (
        np.empty((size, 2 * width), np.int32),
        np.empty(2 * width),
        np.empty(width, np.int64),
    )
    for v in range(size):
        for own in classes[starts[v] : starts[v + 1]]:
            for i in range(width):
                vectors[v, i] = min(vectors[v, i], inputs[own, i])
    for layer in range(depth):
        for v in range(size):
            sums[:] = 0
            for i in range(width):
                value, row = float(vectors[v, i]), matrices[layer, i]
                for j in range(2 * width if value else 0):
                    sums[j] += value * row[j]
            for j in range(2 * width):
                products[v, j] = min(int(sums[j]), _SATURATION)
        for v in range(size):
            gathered[:] = 0
            for w in neighbors[offsets[v] : offsets[v + 1]]:
                least, passed = 0xFFFF, products[w, width:]
                for here in range(starts[v], starts[v + 1]):
                    for there in range(starts[w], starts[w + 1]):
                        least = min(least, attention[layer, classes[here], classes[there]])
                for i in range(width):
                    gathered[i] += least * passed[i]
            for i in range(width):
                total = products[v, i] + gathered[i] // WEIGHT_ONE + bias[layer, i]
                vectors[v, i] = outputs[v, layer * width + i] = sigma[min(max(total, 0), _SATURATION)]
    return outputs


@cache
def _sigma() -> np.ndarray:
    curve = np.log1p(np.arange(_SATURATION + 1) * (STEEPNESS / WEIGHT_ONE)) / np.log1p(STEEPNESS)
    return np.maximum.accumulate((curve * VECTOR_ONE).astype(np.uint16))
