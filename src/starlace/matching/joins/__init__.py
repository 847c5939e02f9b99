"""Matching by Cypher's rules: every choice of edges is a row, and nodes may repeat."""

from starlace.matching.joins.engine import Joins
from starlace.matching.joins.spec import (
    EARLIER,
    LATER,
    MIRRORED,
    Comparison,
    Hop,
    Join,
    Keep,
    Rows,
    Trails,
    Value,
)
from starlace.matching.joins.weights import TooManyMatches

__all__ = [
    "EARLIER",
    "LATER",
    "MIRRORED",
    "Comparison",
    "Hop",
    "Join",
    "Joins",
    "Keep",
    "Rows",
    "TooManyMatches",
    "Trails",
    "Value",
]
