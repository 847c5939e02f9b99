"""Queries that are kept in the workspace under a name."""

from starlace.errors import InputError
from starlace.workspace.core import Core
from starlace.workspace.store.queries import SavedQuery, changing_queries, read_queries

_LONGEST_NAME = 100


class SavedQueries(Core):
    """The methods of `Workspace` that keep queries. Builds and appends leave these as they are."""

    def saved_queries(self) -> dict[str, SavedQuery]:
        """Each saved query's `text` and `induced`, by its name, oldest first."""
        return read_queries(self._folder.queries)

    def save_query(self, name: str, text: str, *, induced: bool = False, replace: bool = False) -> None:
        """Keep a query, which the page then offers.

        Args:
            name: What to call it, in up to 100 characters.
            text: Its Cypher. Text with a mistake of syntax is refused.
            induced: Whether it is to be run with `induced=True`.
            replace: Let it take the place of another query of this name.
        """
        from starlace.cypher.parsing import parse

        name, query = name.strip(), SavedQuery(text, bool(induced))
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"A query's name has 1 to {_LONGEST_NAME} characters; got {len(name):,}.")
        parse(text)
        with changing_queries(self._folder.queries) as queries:
            if queries.get(name, query) != query and not replace:
                raise InputError(f"Another query is saved as {name!r}. Choose another name, or replace it.")
            queries[name] = query

    def delete_query(self, name: str) -> None:
        """Forget a saved query.

        Args:
            name: What it is called.
        """
        with changing_queries(self._folder.queries) as queries:
            if queries.pop(name.strip(), None) is None:
                raise InputError(f"No query is saved as {name!r}.")
