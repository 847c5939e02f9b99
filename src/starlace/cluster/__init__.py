"""Search, matching and anomaly scores spread over a Dask cluster."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from starlace import lazy

if not find_spec("distributed"):
    raise ModuleNotFoundError(
        "This needs Dask, which is in the 'cluster' extra: pip install '.[cluster]' in the checkout",
        name=__name__,
    )

if TYPE_CHECKING:
    from starlace.cluster.index import ShardedIndex
    from starlace.cluster.matcher import ClusterMatcher
    from starlace.cluster.scores import score_samples

__all__ = ["ClusterMatcher", "ShardedIndex", "score_samples"]

# Each name is imported on first use, so that a worker loads only the engine that its tasks need.
__getattr__ = lazy.exports(__name__, ClusterMatcher="matcher", ShardedIndex="index", score_samples="scores")
