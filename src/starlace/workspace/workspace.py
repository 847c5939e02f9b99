"""`Workspace`, the one public class here: the core, and the methods of each question."""

from starlace.workspace.questions.anomalies import Anomalies
from starlace.workspace.questions.cases import Cases
from starlace.workspace.questions.classes import Classes
from starlace.workspace.questions.duplicates import Duplicates
from starlace.workspace.questions.entities import Entities
from starlace.workspace.questions.findings import Findings
from starlace.workspace.questions.links import LinkAnomalies
from starlace.workspace.questions.patterns import Patterns
from starlace.workspace.questions.saved import SavedQueries
from starlace.workspace.questions.similar import SimilarRows


class Workspace(
    SimilarRows,
    Duplicates,
    Anomalies,
    Findings,
    LinkAnomalies,
    Entities,
    Patterns,
    SavedQueries,
    Classes,
    Cases,
):
    """A table, its links, the models fitted to them and its labels, kept in a folder.

    Threads may share one object, and processes one folder: each call sees the latest build and every answer
    so far. Frames are Polars frames. Ids are the table's text or whole numbers, or else row numbers.

    Examples:
        >>> import tempfile
        >>> import polars as pl
        >>> pets = pl.DataFrame({"pet": ["cat", "dog", "rat", "cow"], "kilos": [4.0, 9.0, 0.3, 700.0]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     workspace = Workspace.create(folder, pets, id="pet")
        ...     workspace.similar("cow", k=1)["id"].to_list()
        ['dog']
    """
