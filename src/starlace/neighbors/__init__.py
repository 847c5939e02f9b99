"""Nearest neighbours on a satellite system graph (Fu, Wang and Cai, arXiv 1907.06146)."""

from typing import TYPE_CHECKING

from starlace import lazy
from starlace.neighbors.index import Index
from starlace.neighbors.standalone import exact_search, kmeans

if TYPE_CHECKING:
    from starlace.neighbors.transformer import NeighborsTransformer

__all__ = ["Index", "NeighborsTransformer", "exact_search", "kmeans"]

# The transformer is imported on first use, since it loads scikit-learn.
__getattr__ = lazy.exports(__name__, NeighborsTransformer="transformer")
