"""Fits the network to one graph. Training changes how much it prunes, never which matches are found."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from starlace import progress
from starlace.errors import InputError
from starlace.graphs import Graph
from starlace.kernels.pool import single_blas
from starlace.matching.ssmgnn.network import MAX_DEPTH, VECTOR_ONE, WEIGHT_ONE, Network, Weights, node_classes
from starlace.matching.ssmgnn.samples import Batch, Part, Sampler, bounded_part
from starlace.matching.ssmgnn.skeleton import graph_skeleton

MAX_LABELS = 255
_WIDTHS = (16, 64)
_MAX_NODES, _MAX_ARCS = 5000, 200_000
_STEPS, _NODES_A_STEP = 100, 20
_BATCH_NODES, _BATCH_PAIRS = 1000, 8000
_RATE = 0.05
_CHECK_EVERY = 25


def train(graph: Graph, depth: int = 2, steps: int | None = None, seed: int = 0) -> Network:
    """Train a network for `Matcher(graph, method="ssmgnn", network=...)`.

    Args:
        graph: Subgraphs to train on are sampled from this.
        depth: How many layers the network has.
        steps: By default 100, or fewer on a graph under 2,000 nodes. With 0, the network is untrained.
        seed: Equal seeds give equal results.
    """
    if not isinstance(depth, Integral) or not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"depth must be a whole number from 1 to {MAX_DEPTH}; got {depth!r}.")
    steps = min(_STEPS, graph.node_count // _NODES_A_STEP) if steps is None else steps
    if not isinstance(steps, Integral) or steps < 0:
        raise InputError(f"steps must be a whole number from 0 up; got {steps!r}.")
    labels = _commonest_labels(graph)
    start = _first_weights(len(labels) + 1, depth)
    networks = [Network(labels, _rounded(start))]
    data = bounded_part(Part(graph_skeleton(graph), node_classes(graph, labels)), _MAX_NODES, _MAX_ARCS, seed)
    if not steps or not data.links.nnz:
        return networks[0]
    sampler = Sampler(data, seed)
    held_out = sampler.batch(4 * _BATCH_NODES, 10 * _BATCH_PAIRS)
    with single_blas():
        networks += [Network(labels, _rounded(weights)) for weights in _descend(start, sampler, steps)]
        return min(networks, key=lambda network: _survivors(network, data, held_out))


def _commonest_labels(graph: Graph) -> tuple[str, ...]:
    if graph.labels is None:
        return ()
    counts = np.bincount(graph.labels.values[~graph.labels.missing])
    return tuple(graph.labels.names[code] for code in np.argsort(-counts, kind="stable")[:MAX_LABELS])


def _first_weights(classes: int, depth: int) -> Weights:
    """Layer k starts by counting walks of k steps to each class; spare positions get rising thresholds."""
    width = int(np.clip(classes, *_WIDTHS))
    period = min(classes, width)
    inputs = np.arange(classes)[:, None] % period == np.arange(width) % period
    bias = -(np.arange(width) // period)
    layers = [np.zeros((width, width)), np.eye(width), np.ones((classes, classes)), bias]
    stacked = [np.stack([array] * depth) for array in layers]
    return Weights(*(array.astype(np.float32) for array in [inputs, *stacked]))


def _descend(weights: Weights, sampler: Sampler, steps: int) -> Iterator[Weights]:
    """Adam at a falling rate, with weights held non-negative. Yields the weights now and then."""
    from starlace.matching.ssmgnn.gradients import gradient, groups_of  # loads autograd

    data = groups_of(sampler.data, len(weights.inputs))
    weights, means, squares = (Weights(*(array * scale for array in weights)) for scale in (1, 0, 0))
    with progress.task("Training the network", steps) as advance:
        for step in range(1, steps + 1):
            slopes = gradient(weights, data, sampler.batch(_BATCH_NODES, _BATCH_PAIRS))
            rate = _RATE * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for array, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                array -= rate * mean / (np.sqrt(square) + 1e-8)
                if array is not weights.bias:
                    np.maximum(array, 0, out=array)
            advance(1)
            if step % _CHECK_EVERY == 0 or step == steps:
                yield weights


def _rounded(weights: Weights) -> Weights:
    def unsigned(array: np.ndarray, one: int) -> np.ndarray:
        return np.minimum(np.rint(array * one), np.iinfo(np.uint16).max).astype(np.uint16)

    inputs, *matrices, bias = weights
    own, passed, attention = (unsigned(matrix, WEIGHT_ONE) for matrix in matrices)
    return Weights(
        unsigned(inputs, VECTOR_ONE), own, passed, attention, np.rint(bias * WEIGHT_ONE).astype(np.int32)
    )


def _survivors(network: Network, data: Part, batch: Batch) -> int:
    ours, theirs = network.embed_graph(*batch.patterns), network.embed_graph(*data)
    return int((ours[batch.pattern_nodes] <= theirs[batch.data_nodes]).all(axis=1).sum())
