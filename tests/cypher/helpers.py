from starlace.cypher.parsing import parse, with_constants
from starlace.cypher.shapes import shape_of


def shape(text):
    """The `Pattern` of the first MATCH of some text."""
    return shape_of(with_constants(parse(text), {}).parts[0][0], text)
