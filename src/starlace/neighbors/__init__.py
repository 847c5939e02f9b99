"""Nearest neighbours on a satellite system graph (Fu, Wang and Cai, arXiv 1907.06146)."""

from typing import TYPE_CHECKING, Any

from starlace.neighbors.functions import exact_search, kmeans
from starlace.neighbors.index import Index

if TYPE_CHECKING:
    from starlace.neighbors.transformer import NeighborsTransformer

__all__ = ["Index", "NeighborsTransformer", "exact_search", "kmeans"]


def __getattr__(name: str) -> Any:
    if name != "NeighborsTransformer":
        raise AttributeError(f"module 'starlace.neighbors' has no attribute {name!r}")
    from starlace.neighbors.transformer import NeighborsTransformer  # it loads scikit-learn

    return NeighborsTransformer
