"""Subgraph matching."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlace.matching.batch import Batch, Match
    from starlace.matching.matcher import Matcher
    from starlace.matching.matches import Matches
    from starlace.matching.pattern import PatternError
    from starlace.matching.tally import Count

__all__ = ["Batch", "Count", "Match", "Matcher", "Matches", "PatternError"]

# Each name is imported on first use, so that parsing a pattern loads no Numba.
_HOMES = dict(zip(__all__, ["batch", "tally", "batch", "matcher", "matches", "pattern"], strict=True))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'starlace.matching' has no attribute {name!r}")
    return getattr(import_module(f"starlace.matching.{_HOMES[name]}"), name)
