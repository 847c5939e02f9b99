"""The .graph and .igraph files of subgraph-matching benchmarks.

t NODES EDGES           or    t GRAPH_ID NODES
v ID LABEL [DEGREE]
e U V [LABEL]
"""

import io
from array import array
from typing import Any

import numpy as np

from starlace.errors import InputError
from starlace.graphs.column import Column

MAX_LINE = 1000

_SHAPES = "'t NODES EDGES' once, 'v ID LABEL [DEGREE]' or 'e U V [LABEL]', with whole numbers as ids"


def read_dotgraph(text: str, name: str) -> dict[str, Any]:
    """No library reads these."""
    lines = io.StringIO(text)
    header: list[str] = []
    positions: dict[int, int] = {}
    ends, labels, types = array("i"), array("i"), array("i")
    label_codes: dict[str, int] = {}
    type_codes: dict[str, int] = {}
    for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE + 2), ""), 1):
        if len(line) > MAX_LINE + 1:
            raise InputError(f"{name}, line {number:,}, is longer than {MAX_LINE:,} characters.")
        fields = line.split()
        tag = fields[0].lower() if fields else "#"
        try:
            if tag == "e" and 3 <= len(fields) <= 4:
                ends.append(positions[int(fields[1])])
                ends.append(positions[int(fields[2])])
                types.append(type_codes.setdefault(fields[3], len(type_codes)) if len(fields) == 4 else -1)
            elif tag == "v" and 3 <= len(fields) <= 5 and int(fields[1]) not in positions:
                # The degree is not needed, and one published query has a stray letter after it.
                positions[int(fields[1])] = len(labels)
                labels.append(label_codes.setdefault(fields[2], len(label_codes)))
            elif tag == "t" and not header and not positions:
                header = fields
            elif not tag.startswith("#") and fields != ["t", "#", "-1"]:
                raise ValueError
        except KeyError as error:
            raise InputError(f"{name}, line {number:,}: no line above declares the node {error}.") from None
        except ValueError:
            repeated = tag == "v" and fields[1:2] and fields[1] in map(str, positions)
            problem = f"the node {fields[1]} is declared twice" if repeated else f"expected {_SHAPES}"
            raise InputError(f"{name}, line {number:,}: {problem}; got {line.strip()[:60]!r}.") from None
    if not header and not positions:
        raise InputError(f"{name} is empty.")
    _check_counts(name, header, len(labels), len(types), bool(type_codes))
    pairs = np.array(ends, np.int32).reshape(-1, 2)
    return {
        "ids": list(positions),
        "sources": pairs[:, 0],
        "targets": pairs[:, 1],
        "directions": {False},
        "labels": Column.from_codes(np.array(labels, np.int32), list(label_codes)),
        "types": Column.from_codes(np.array(types, np.int32), list(type_codes)) if type_codes else None,
    }


def _check_counts(name: str, header: list[str], nodes: int, edges: int, typed: bool) -> None:
    if len(header) != 3 or not (header[1] + header[2]).isdecimal():
        return
    first, second = int(header[1]), int(header[2])
    could_be_igraph = second == nodes and (typed or first != nodes)
    if (first, second) != (nodes, edges) and not could_be_igraph:
        raise InputError(
            f"{name} has {nodes:,} nodes and {edges:,} edges, but it starts with {' '.join(header)!r}. "
            "Is it cut short?"
        )
