"""The query language. Text is parsed and planned; `matching` finds the matches, and Polars does the rest."""

from typing import TYPE_CHECKING

from starlace import lazy

if TYPE_CHECKING:
    from starlace.cypher.matcher import Matcher
    from starlace.cypher.rows import Rows

__all__ = ["Matcher", "Rows"]

# Each name is imported on first use, so that parsing loads neither Numba nor Polars.
__getattr__ = lazy.exports(__name__, Matcher="matcher", Rows="rows")
