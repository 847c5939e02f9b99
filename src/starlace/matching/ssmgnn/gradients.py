"""The network in floating point, with its loss, for autograd to differentiate."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.extend import defvjp, primitive
from scipy import sparse

from starlace.matching.ssmgnn.network import STEEPNESS, Weights
from starlace.matching.ssmgnn.samples import Batch, Part
from starlace.matching.ssmgnn.skeleton import arcs_of

MARGIN = 0.5


class Groups(NamedTuple):
    """A node's neighbours of one class share one attention weight, so they are summed first."""

    classes: np.ndarray  # of each node
    members: sparse.csr_array  # (groups, nodes)
    owners: np.ndarray  # the node whose neighbours a group holds, rising
    slots: np.ndarray  # a group's place in the flattened attention table


def groups_of(part: Part, class_count: int) -> Groups:
    sources, targets = arcs_of(part.links)
    keys, groups = np.unique(sources * class_count + part.classes[targets], return_inverse=True)
    owners, classes = np.divmod(keys, class_count)
    members = sparse.csr_array((_ones(groups), (groups, targets)), (len(keys), len(part.classes)))
    return Groups(part.classes, members, owners, part.classes[owners] * class_count + classes)


def loss(weights: Sequence[Any], data: Groups, batch: Batch) -> Any:
    """The order-embedding loss: a pattern node should exceed a rival by the margin, over all positions.

    The loss's usual other half, which pulls true pairs into order, is zero here by construction.
    """
    patterns = groups_of(batch.patterns, len(weights[0]))
    excess = sum(
        anp.sum(_relu(_rows(ours, batch.pattern_nodes) - _rows(theirs, batch.data_nodes)), axis=1)
        for ours, theirs in zip(layer_outputs(weights, patterns), layer_outputs(weights, data), strict=True)
    )
    return anp.mean(_relu(MARGIN - excess))


def gradient(weights: Weights, data: Groups, batch: Batch) -> Weights:
    return Weights(*grad(loss)(tuple(weights), data, batch))


def layer_outputs(weights: Sequence[Any], groups: Groups) -> list[Any]:
    inputs, own, passed, attention, bias = weights
    outputs = [_rows(inputs, groups.classes)]
    for layer in range(len(bias)):
        sums = _sparse_times(groups.members, outputs[-1] @ passed[layer])
        total = outputs[-1] @ own[layer] + _attend(attention[layer], sums, groups) + bias[layer]
        outputs.append(anp.log1p(_relu(total) * STEEPNESS) / float(np.log1p(STEEPNESS)))
    return outputs[1:]


def _rows(array: Any, rows: np.ndarray) -> Any:
    """`array[rows]`, whose gradient autograd would scatter far more slowly."""
    picker = sparse.csr_array((_ones(rows), rows, np.arange(len(rows) + 1)), (len(rows), len(array)))
    return _sparse_times(picker, array)


def _ones(like: np.ndarray) -> np.ndarray:
    return np.ones(len(like), np.float32)


@primitive
def _relu(array: np.ndarray) -> np.ndarray:
    return np.maximum(array, 0)


@primitive
def _sparse_times(matrix: sparse.csr_array, array: np.ndarray) -> np.ndarray:
    return matrix @ array


@primitive
def _attend(attention: np.ndarray, sums: np.ndarray, groups: Groups) -> np.ndarray:
    return _weighted(attention, groups) @ sums


def _weighted(attention: np.ndarray, groups: Groups) -> sparse.csr_array:
    starts = np.searchsorted(groups.owners, np.arange(len(groups.classes) + 1))
    entries = (attention.take(groups.slots), np.arange(len(groups.slots)), starts)
    return sparse.csr_array(entries, groups.members.shape[::-1])


def _by_attention(_: Any, attention: np.ndarray, sums: np.ndarray, groups: Groups) -> Callable[..., Any]:
    def pull(slope: np.ndarray) -> np.ndarray:
        each = np.einsum("ij,ij->i", slope[groups.owners], sums)
        return np.bincount(groups.slots, each, attention.size).reshape(attention.shape).astype(sums.dtype)

    return pull


defvjp(_relu, lambda _, array: lambda slope: slope * (array > 0))
defvjp(_sparse_times, None, lambda _, matrix, array: lambda slope: matrix.T @ slope)
defvjp(
    _attend, _by_attention, lambda _, table, sums, groups: lambda slope: _weighted(table, groups).T @ slope
)
