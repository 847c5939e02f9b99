"""All that the default method works out before it sees a label."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from starlace.kernels.copies import merge_copies
from starlace.labeling.diffusion import diffuse
from starlace.labeling.links import LINK_VIEWS, link_views
from starlace.labeling.neighborhood import Neighborhood, completed, from_graph, unknown
from starlace.labeling.representatives import Cells, build_cells
from starlace.labeling.views import Projected


class Setup(NamedTuple):
    nodes: np.ndarray  # a node a row; copies share one
    neighborhood: Neighborhood
    cells: Cells
    near_cells: np.ndarray  # for each node, the cells that it takes its graph scores from
    near_shares: np.ndarray  # and how much from each
    own: Projected
    link_views: dict[str, np.ndarray]

    @classmethod
    def build(
        cls,
        vectors: np.ndarray,
        links: np.ndarray | None,
        known: sparse.csr_array | Neighborhood | None,
        seed: int,
        threads: int | None,
    ) -> Self:
        """`known` is a neighbour graph over all rows, or the lists from before some rows were appended."""
        nodes, firsts = merge_copies(vectors, threads)
        if not isinstance(known, Neighborhood):
            known = unknown(0) if known is None else from_graph(known, nodes, firsts)
        neighborhood = completed(known, vectors, firsts, seed, threads)
        own = Projected.fit(vectors, seed=seed)
        cells = build_cells(own, firsts, neighborhood, seed, threads)
        near = diffuse(cells.cell, neighborhood.neighbors, neighborhood.weights(), threads)
        views = {} if links is None else link_views(vectors, links, seed, threads)
        return cls(nodes, neighborhood, cells, *near, own, views)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], vectors: np.ndarray) -> Self:
        return cls(
            arrays["nodes"],
            Neighborhood(*(arrays[name] for name in Neighborhood._fields)),
            Cells(*(arrays[name] for name in Cells._fields)),
            arrays["near_cells"],
            arrays["near_shares"],
            Projected(vectors, arrays["centre"], arrays["axes"]),
            {name: arrays[name] for name in LINK_VIEWS if name in arrays},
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
            **self.link_views,
        }

    def cell_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.cells.cell[self.nodes[rows]]
