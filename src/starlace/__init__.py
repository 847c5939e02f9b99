"""Similar rows, link patterns, anomalies and labels for an unlabelled table."""

from typing import TYPE_CHECKING

from starlace import lazy

if TYPE_CHECKING:
    from starlace.anomalies import Detector
    from starlace.cypher import Matcher
    from starlace.errors import InputError
    from starlace.graphs import Graph
    from starlace.labeling import Labeler
    from starlace.neighbors import Index
    from starlace.web.page import serve
    from starlace.workspace import Workspace

__version__ = "0.1.0"
__all__ = ["Detector", "Graph", "Index", "InputError", "Labeler", "Matcher", "Workspace", "serve"]

# Each name is imported on first use, so that `import starlace` loads no Numba, scikit-learn or Polars.
__getattr__ = lazy.exports(
    __name__,
    Detector="anomalies",
    Graph="graphs",
    Index="neighbors",
    InputError="errors",
    Labeler="labeling",
    Matcher="cypher",
    Workspace="workspace",
    serve="web.page",
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
