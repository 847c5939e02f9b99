"""Properties that mix kinds of value, such as 10, 9 and "none". A graph holds them as text, where 10 < 9."""

from collections.abc import Collection

from starlace.cypher import syntax as s
from starlace.graphs import Graph
from starlace.matching.pattern import PatternError


def mixed_keys(graph: Graph) -> set[str]:
    """But for `id`, whose values are names."""
    columns = [*graph.node_attributes.items(), *graph.edge_attributes.items()]
    return {key for key, column in columns if column.mixed and key != "id"}


def check_mixed(statement: s.Statement, keys: Collection[str]) -> None:
    """Refuse to read such a property, unless it is converted, or tested for null or against some text."""
    harmless: list[s.Syntax] = []
    entries = (s.entry_terms(piece) for piece in statement.pieces if isinstance(piece, s.Node | s.Edge))
    for piece in s.walk((statement.parts, *map(tuple, entries))):
        match piece:
            case (
                s.Call("tostring" | "tofloat" | "tointeger", [own])
                | s.Operation("is null", [own])
                | s.Operation("=" | "<>", [own, s.Constant(str())])
            ):
                harmless.append(own)
            case s.Property(_, key) | s.Operation("index", [_, s.Constant(str() as key)]) if key in keys:
                if not any(piece is own for own in harmless):
                    problem = (
                        f"The property {key!r} mixes kinds of value, such as numbers and text. In a query,"
                        " read it through toFloat, which makes text null, or toString. Or give it one type."
                    )
                    raise PatternError(problem, statement.text, piece.position)
