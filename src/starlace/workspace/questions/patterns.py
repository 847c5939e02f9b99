"""Where does this pattern of linked rows occur?"""

from typing import TYPE_CHECKING, Any

from starlace.workspace.core import Core

if TYPE_CHECKING:
    import polars as pl

    from starlace.matching import Count
    from starlace.workspace.questions.found import Found
    from starlace.workspace.questions.matchers import Asked, Matchers


class Patterns(Core):
    """The methods of `Workspace` that match patterns."""

    def query(self, text: str, parameters: dict[str, Any] | None = None, **options: Any) -> "pl.DataFrame":
        """Answer a Cypher query. Rows are nodes, their columns are properties, and links are edges.

        Args:
            text: The query. Text without RETURN gives the ids of each occurrence of that shape.
            parameters: The value of each `$name` in the text.
            **options: Those of `Matcher.query`, such as `timeout` and `cancel`, and `method`.

        Returns:
            The whole answer, with the columns of RETURN. A node is its id, and an edge its number.

        Raises:
            TimeoutError: If the time-out or a cancel came first.
        """
        return self._matchers().query(text, parameters=parameters, **{"threads": self._threads, **options})

    def count(self, pattern: "Asked", *, unique: bool | None = None, **options: Any) -> "Count":
        """Count the occurrences of a shape, or the rows of a query.

        A shape is a `Graph`, or Cypher text without RETURN. An occurrence is a place where it is found: a
        triangle is one, though there are six ways, or mappings, to name its corners.

        Args:
            pattern: Cypher text or a `Graph`.
            unique: False counts every mapping of a shape. True reads the MATCH of a query as a shape.
            **options: Those of `Matcher.count`, such as `parameters` and `cancel`, and `method`.

        Returns:
            The count, which is a lower bound unless it is `complete`.
        """
        return self._matchers().count(pattern, unique=unique, **{"threads": self._threads, **options})

    def match(self, pattern: "Asked", *, unique: bool | None = None, **options: Any) -> "Found":
        """List the occurrences of a shape, or the rows of a query.

        Args:
            pattern: Cypher text or a `Graph`.
            unique: False lists every mapping of a shape. True reads the MATCH of a query as a shape.
            **options: Those of `Matcher.find`, such as `parameters` and `limit`, and `method`.

        Returns:
            A stream, which searches as it is read.
        """
        return self._matchers().find(pattern, unique=unique, **{"threads": self._threads, **options})

    def _matchers(self) -> "Matchers":
        from starlace.workspace.questions.matchers import Matchers

        return self._now().kept(Matchers)
