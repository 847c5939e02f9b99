"""Similar rows, link patterns, anomalies and labels for an unlabelled table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlace.anomalies import Detector
    from starlace.errors import InputError
    from starlace.graphs import Graph
    from starlace.labeling import Labeler
    from starlace.matching import Matcher
    from starlace.neighbors import Index
    from starlace.workspace import Workspace

__version__ = "0.1.0"
__all__ = ["Detector", "Graph", "Index", "InputError", "Labeler", "Matcher", "Workspace"]

# Each name is imported on first use, so that `import starlace` loads no Numba, scikit-learn or Polars.
_HOMES = {
    "Detector": "anomalies",
    "Graph": "graphs",
    "Index": "neighbors",
    "InputError": "errors",
    "Labeler": "labeling",
    "Matcher": "matching",
    "Workspace": "workspace",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'starlace' has no attribute {name!r}")
    return getattr(import_module(f"starlace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
