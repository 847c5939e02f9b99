"""Files that hold a whole graph.

Each reader returns the arguments of `Graph`, but with `directions` in place of `directed`: the set of
what the file's edges say, which has both values where they are mixed.
"""

import os
from typing import Any

from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.tables.importing.networks import content, text_of


def read_graph(path: StrPath, format: str, directed: bool | None, encoding: str | None) -> dict[str, Any]:
    """Read a file in one of the formats of `networks.GRAPHS`."""
    name = os.fspath(path)
    if format == "APOC export":
        from starlace.graphs.formats.apoc import read_apoc

        return read_apoc(name, encoding)
    data = content(path)
    if format == ".graph":
        from starlace.graphs.formats.dotgraph import read_dotgraph

        return read_dotgraph(text_of(name, data, encoding), name)

    from networkx import NetworkXError

    from starlace.graphs.formats import markup, plain

    # XML names its own encoding.
    text: Any = data if format in ("GraphML", "GEXF") and not encoding else text_of(name, data, encoding)
    readers = {
        "GraphML": markup.read_graphml,
        "GEXF": markup.read_gexf,
        "GML": plain.read_gml,
        "Pajek": plain.read_pajek,
        "Matrix Market": lambda text: plain.read_matrix(text, directed),
        "networkx edge list": plain.read_edge_list,
    }
    try:
        return readers[format](text)
    except KeyError as error:
        raise InputError(f"{name} cannot be read as {format}: {error} is not a known value.") from None
    # The libraries report a faulty file with whatever error it happens to cause.
    except (
        NetworkXError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RuntimeError,
        OverflowError,
    ) as error:
        raise InputError(f"{name} cannot be read as {format}: {str(error)[:300].rstrip('.')}.") from None
