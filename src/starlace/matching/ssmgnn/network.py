"""The attention network whose vectors filter candidates. It loses no match, whatever its weights.

    h'(v) = σ(W₀ h(v) + Σ a(class v, class w) · W₁ h(w) + b),  summed over the neighbours w of v

The inputs, W₀, W₁ and a are non-negative, and σ never falls. A match f keeps labels and maps the neighbours
of u one to one into those of f(u), so h(u) ≤ h(f(u)) in every position, by induction over the layers.
Inference is in integers that round down and saturate, which keeps that order exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from starlace.errors import DamagedFileError, InputError
from starlace.graphs import Graph
from starlace.matching.ssmgnn.skeleton import arcs_of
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
        here, there = (classes[end] for end in arcs_of(links))
        attentions = (
            sparse.csr_array((table[here, there].astype(np.int64), links.indices, links.indptr), links.shape)
            for table in self.weights.attention
        )
        return self._embed(self.weights.inputs[classes], attentions)

    def embed_pattern(self, links: np.ndarray, allowed: Sequence[np.ndarray]) -> np.ndarray:
        """A node that may take several classes gets the least input and attention of them all.

        Args:
            links: Which of the pattern's nodes are joined.
            allowed: The classes that each may take.
        """
        classes, starts = np.concatenate(allowed), np.cumsum([0, *map(len, allowed[:-1])])

        def least(array: np.ndarray, axis: int) -> np.ndarray:
            return np.minimum.reduceat(array.take(classes, axis), starts, axis)

        attentions = least(least(self.weights.attention, 1), 2).astype(np.int64) * links
        return self._embed(least(self.weights.inputs, 0), attentions)

    def _embed(self, vectors: np.ndarray, attentions: Any) -> np.ndarray:
        outputs = []
        for layer, attention in enumerate(attentions):
            gathered = attention @ _times(vectors, self.weights.passed[layer]) // WEIGHT_ONE
            total = _times(vectors, self.weights.own[layer]) + gathered + self.weights.bias[layer]
            vectors = _sigma().take(total, mode="clip")
            outputs.append(vectors)
        return np.hstack(outputs)


def node_classes(graph: Graph, labels: Sequence[str]) -> np.ndarray:
    """Each node's position in `labels`, or their number if its label is missing or is not among them."""
    if graph.labels is None:
        return np.full(graph.node_count, len(labels))
    positions = {name: position for position, name in enumerate(labels)}
    return np.array([positions.get(name, len(labels)) for name in graph.labels.names] + [len(labels)])[
        graph.labels.values
    ]


def _times(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    product = vectors.astype(float) @ matrix.astype(float)  # for BLAS; exact, since the sums stay under 2⁴²
    return np.minimum(product.astype(np.int64) // VECTOR_ONE, _SATURATION)


@cache
def _sigma() -> np.ndarray:
    curve = np.log1p(np.arange(_SATURATION + 1) * (STEEPNESS / WEIGHT_ONE)) / np.log1p(STEEPNESS)
    return np.maximum.accumulate((curve * VECTOR_ONE).astype(np.uint16))
