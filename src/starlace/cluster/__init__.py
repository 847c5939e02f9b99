"""Search, matching and anomaly scores spread over a Dask cluster."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if not all(map(find_spec, ("distributed", "pyarrow"))):
    raise ModuleNotFoundError(
        "This needs Dask, which is in the 'cluster' extra: pip install 'starlace[cluster]'", name=__name__
    )

if TYPE_CHECKING:
    from starlace.cluster.index import ShardedIndex
    from starlace.cluster.matcher import ClusterMatcher
    from starlace.cluster.scores import score_samples

__all__ = ["ClusterMatcher", "ShardedIndex", "score_samples"]

# Each name is imported on first use, so that a worker loads only the engine that its tasks need.
_HOMES = dict(zip(__all__, ["matcher", "index", "scores"], strict=True))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'starlace.cluster' has no attribute {name!r}")
    return getattr(import_module(f"starlace.cluster.{_HOMES[name]}"), name)
