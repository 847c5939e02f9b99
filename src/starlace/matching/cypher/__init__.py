"""Patterns written in a subset of Cypher. The text is parsed into a `Pattern`, and never run as code."""

from starlace.matching.cypher.literals import quote_name, quote_value
from starlace.matching.cypher.parser import parse

__all__ = ["parse", "quote_name", "quote_value"]
