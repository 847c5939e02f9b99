"""Subgraph matching."""

from typing import TYPE_CHECKING

from starlace import lazy

if TYPE_CHECKING:
    from starlace.matching.batch import Batch, Match
    from starlace.matching.matches import Matches
    from starlace.matching.pattern import PatternError
    from starlace.matching.tally import Count

__all__ = ["Batch", "Count", "Match", "Matches", "PatternError"]

# Each name is imported on first use, so that parsing a pattern loads no Numba.
__getattr__ = lazy.exports(
    __name__,
    Batch="batch",
    Count="tally",
    Match="batch",
    Matches="matches",
    PatternError="pattern",
)
