"""GML, Pajek and edge lists through NetworkX, and Matrix Market through SciPy."""

import io
import re
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from starlace.errors import InputError
from starlace.graphs.formats.listing import Listing
from starlace.tables.importing.networks import COMMENT

MAX_UNLISTED = 10_000_000  # nodes that a file may count without holding as many characters

_GML_TEXT = r'"[^"]*"|#.*'
_NUMPY_VALUE = re.compile(r"\bnp\.\w+\(([^()]*)\)")


def read_gml(text: str) -> dict[str, Any]:
    said = re.findall(rf"{_GML_TEXT}|\bdirected\s+(\d)", text)
    # NetworkX refuses parallel edges unless told of them, turns undirected ones round, and splits 1e-05.
    edits = {"graph": "graph [ multigraph 1 directed 1 ", "number": r"\g<number>.0"}
    text = re.sub(
        rf"{_GML_TEXT}|(?P<graph>\bgraph\s*\[)|(?<![\w.])(?P<number>\d+)(?=[eE][-+]?\d)",
        lambda found: found.expand(edits[found.lastgroup]) if found.lastgroup else found[0],
        text,
    )
    graph, listing = nx.parse_gml(text, label=None), Listing()
    for id, record in graph.nodes(data=True):
        listing.add_node(id, **record)
    for source, target, record in graph.edges(data=True):
        listing.add_edge(source, target, **record | {"directed": None})
    listing.name_by_label()
    return listing.parts({flag != "0" for flag in said if flag} or {False})


def read_pajek(text: str) -> dict[str, Any]:
    """NetworkX gets a line at a time, or it would merge namesakes and take a heading for an edge."""
    listing, directions = Listing(), set()
    section, relation = "", {}
    for number, line in _lines(text):
        words = line.split()
        try:
            if line.startswith("*"):
                section = words[0].lower()
                relation = {"type": line.partition('"')[2].rstrip('"')}  # as in: *Arcs :1 "likes"
                if section == "*vertices" and not listing.ids:
                    for id in range(_checked_count(int(words[1]), text)):
                        listing.add_node(id + 1)
                elif section not in ("*network", "*arcs", "*edges", "*arcslist", "*edgeslist"):
                    raise InputError(
                        f"Line {number:,} starts a {words[0]} section. Keep one network, as *Arcs or *Edges"
                    )
            elif section == "*vertices":
                record = listing.node_records[listing.ids[int(words[0]) - 1] - 1]
                if len(words) > 1:
                    ((label, given),) = nx.parse_pajek(["*vertices 1", line]).nodes(data=True)
                    record |= given | dict.fromkeys(["id", "x", "y", "shape"]) | {"label": label}
            else:
                directions.add(section.startswith("*arcs"))
                pairs = [f"{words[0]} {word}" for word in words[1:]] if section.endswith("list") else [line]
                for pair in pairs:
                    ((*ends, record),) = nx.parse_pajek(["*vertices 0", "*arcs", pair]).edges(data=True)
                    if not all(1 <= int(end) <= len(listing.ids) for end in ends):
                        raise IndexError
                    listing.add_edge(int(ends[0]), int(ends[1]), **relation | record)
        except InputError:
            raise
        except (ValueError, IndexError):
            raise InputError(
                f"Line {number:,} does not fit {len(listing.ids):,} vertices: {line[:60]!r}"
            ) from None
    listing.name_by_label()
    return listing.parts(directions)


def read_edge_list(text: str) -> dict[str, Any]:
    """Lines such as `a b {'weight': 2}`."""
    listing, lines = Listing(), _lines(text)
    mark = lines[0][1].partition("{")[0][-1]
    for count, (number, line) in enumerate(lines, 1):
        ends, brace, rest = line.partition("{")
        pair = [end.strip() for end in ends.strip(mark + " ").split(None if mark == " " else mark)]
        try:
            cells = [*pair, brace + _NUMPY_VALUE.sub(r"\1", rest) or "{}"]
            nx.parse_edgelist(["\0".join(cells)], comments=None, delimiter="\0", create_using=listing)
        except TypeError:
            pass
        if len(pair) != 2 or len(listing.pairs) != count:
            raise InputError(
                f"Line {number:,} is not two names and a dictionary of plain values: {line[:80]!r}. "
                "If names hold spaces, write the list with another delimiter"
            )
    return listing.parts(set())


def read_matrix(text: str, directed: bool | None) -> dict[str, Any]:
    """Nodes count from 1, as in the file."""
    data = text.strip().encode() + b"\n"
    rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(data))
    if rows != columns or field == "complex":
        raise InputError(
            f"An adjacency matrix is square and real; this one is {rows:,} by {columns:,} and {field}"
        )
    if entries > len(data):
        raise InputError(f"It is too short for its {entries:,} entries")
    ids = np.arange(1, _checked_count(rows, text) + 1)
    matrix = sparse.coo_array(mmread(io.BytesIO(data)))
    mirrored = symmetry == "symmetric"
    kept = matrix.row >= matrix.col if mirrored and not directed else slice(None)
    return {
        "ids": ids,
        "sources": matrix.row[kept],
        "targets": matrix.col[kept],
        "directions": {not mirrored},
        "edge_attributes": {} if field == "pattern" else {"weight": matrix.data[kept]},
    }


def _lines(text: str) -> list[tuple[int, str]]:
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    return [(number, line) for number, line in numbered if line and not re.match(COMMENT, line)]


def _checked_count(nodes: int, text: str) -> int:
    if nodes > max(MAX_UNLISTED, len(text)):
        raise InputError(f"It counts {nodes:,} nodes; the limit for a file of its size is {MAX_UNLISTED:,}")
    return nodes
