"""Graphs, their file formats and link features."""

from starlace.graphs.column import Column
from starlace.graphs.features import link_features
from starlace.graphs.graph import Graph

__all__ = ["Column", "Graph", "link_features"]
