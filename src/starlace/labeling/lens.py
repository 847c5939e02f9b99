"""A lens: the neighbour graph over some of the columns, with its cells and their PageRank kernel."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from starlace.kernels.copies import merge_copies
from starlace.kernels.pool import run_chunks
from starlace.labeling.diffusion import diffuse
from starlace.labeling.neighborhood import Neighborhood, completed, from_graph, unknown
from starlace.labeling.representatives import Cells, build_cells
from starlace.labeling.views import Projected

_SAMPLE = 200_000
_CHUNK = 2**14


class Lens(NamedTuple):
    nodes: np.ndarray  # a node a row; copies share one
    neighborhood: Neighborhood
    cells: Cells
    near_cells: np.ndarray  # for each node, the cells that it takes its graph scores from
    near_shares: np.ndarray  # and how much from each
    own: Projected

    @classmethod
    def build(
        cls,
        vectors: np.ndarray,
        known: sparse.csr_array | Neighborhood | None,
        seed: int,
        threads: int | None,
    ) -> Self:
        """`known` is a neighbour graph over all rows, or the lists from before some rows were appended."""
        packed = np.ascontiguousarray(vectors)
        nodes, firsts = merge_copies(packed, threads)
        if not isinstance(known, Neighborhood):
            known = unknown(0) if known is None else from_graph(known, nodes, firsts)
        neighborhood = completed(known, packed, firsts, seed, threads)
        own = Projected.fit(vectors, seed=seed)
        cells = build_cells(own, firsts, neighborhood, seed, threads)
        near = diffuse(cells.cell, neighborhood.neighbors, neighborhood.weights(), threads)
        return cls(nodes, neighborhood, cells, *near, own)

    @classmethod
    def sampled(cls, vectors: np.ndarray, seed: int, threads: int | None) -> Self:
        """A large table's graph is of a sample, and each other row counts as its nearest representative."""
        from starlace.neighbors import exact_search

        if len(vectors) <= _SAMPLE:
            return cls.build(vectors, None, seed, threads)
        rows = np.sort(np.random.default_rng([seed, 40]).choice(len(vectors), _SAMPLE, replace=False))
        lens = cls.build(vectors[rows], None, seed, threads)
        own, chosen = lens.own._replace(vectors=vectors), lens.cells.representatives
        points = lens.own[chosen]

        def nearest(start: int, stop: int) -> np.ndarray:
            return exact_search(points, own[start:stop], 1, threads=1)[0][:, 0]

        nodes = lens.nodes[chosen][np.concatenate(run_chunks(nearest, len(vectors), _CHUNK, threads))]
        nodes[rows] = lens.nodes
        return lens._replace(nodes=nodes, cells=lens.cells._replace(representatives=rows[chosen]), own=own)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vectors: np.ndarray) -> Self:
        return cls(
            arrays["nodes"],
            Neighborhood(*(arrays[name] for name in Neighborhood._fields)),
            Cells(*(arrays[name] for name in Cells._fields)),
            arrays["near_cells"],
            arrays["near_shares"],
            Projected(vectors, arrays["centre"], arrays["axes"]),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "nodes": self.nodes,
            **self.neighborhood._asdict(),
            **self.cells._asdict(),
            "near_cells": self.near_cells,
            "near_shares": self.near_shares,
            "centre": self.own.centre,
            "axes": self.own.axes,
        }

    def cell_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.cells.cell[self.nodes[rows]]
