"""From text to a syntax tree. The text is never run as code."""

from starlace.cypher.parsing.clauses import parse, read_value
from starlace.cypher.parsing.constants import plain_parameters, plain_value, with_constants

__all__ = ["parse", "plain_parameters", "plain_value", "read_value", "with_constants"]
