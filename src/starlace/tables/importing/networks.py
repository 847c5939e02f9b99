"""Which format a file of links is in. Imports no Polars, which a .graph file does not need."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from starlace.errors import InputError
from starlace.tables.importing import unpack

# These hold a whole graph. The other formats are tables of edges.
GRAPHS = ("GraphML", "GEXF", "GML", "Pajek", "Matrix Market", ".graph", "networkx edge list", "APOC export")
SPACED = "spaced"  # cells are divided by white space
NAMED = "named"  # the format stores the names of the columns
GRID = "grid"  # CSV or a sheet, whose first row may be a header

COMMENT = r"\s*[#%]"

_HEAD_BYTES = 1 << 16
_REMARKS = r"(?:\s*+(?:[#%]|//).*+)*+\s*+"
_STARTS = {
    "GraphML": r"\s*(?=<)(?s:.*?)<(\w+:)?graphml[\s>]",
    "GEXF": r"\s*(?=<)(?s:.*?)<gexf[\s>]",
    "Matrix Market": r"\s*%%?MatrixMarket\s",
    "GML": _REMARKS + r'(\w+\s+("[^"]*"|[\d.]+)\s+)*+graph\s*\[',
    "Pajek": _REMARKS + r"\*(network|vertices)\s",
    ".graph": _REMARKS + r"t[ \t]+[#\d].*\s+v[ \t]+\d+[ \t]",
    "networkx edge list": _REMARKS + r"""[^{}\n"\[]+[ \t,;|]\{('.*)?\}\s*?(\n|$)""",
    "APOC export": r'"?_id"?,"?_labels"?,.*\b_start"?,"?_end\b',
    "Graphviz DOT": _REMARKS + r'(/\*(?s:.*?)\*/\s*)?(strict\s+)?(di)?graph\b\s*("[^"]*"|\w+)?\s*\{',
    "DIMACS": r"(c\b.*\s+)*+p \w+ \d+ \d+",
    "UCINET DL": r"\s*dl[\s,]+(n|nr|format)\s*=",
    "LEDA": _REMARKS + r"LEDA\.GRAPH",
    "Tulip": r"\s*\(tlp\s",
    "GDF": r"\s*nodedef>",
    "VNA": r"\s*\*(node|tie) data",
    "RDF": _REMARKS + r"(@prefix\s|<\w+:\S+>\s+<)",
    "node-link JSON": r'\s*(?=\{)(?s:.*?)"nodes"\s*:\s*\[\s*\{',
    NAMED: r"PAR1|ARROW1|#separator|\s*(\[\s*)?\{|" + _REMARKS + r"@relation\s",
    GRID: r"PK\x03\x04|\x11\u0871\x1a|\s*<[!?]|\"?sep=",
}
_SUFFIXES = {
    ".graphml": "GraphML",
    ".gexf": "GEXF",
    ".gml": "GML",
    ".graph": ".graph",
    ".igraph": ".graph",
    ".mtx": "Matrix Market",
    ".adjlist": "adjacency list",
    ".sif": "SIF",
    ".lgl": "LGL",
    ".g6": "graph6",
    ".s6": "sparse6",
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], NAMED),
}
_UNDIRECTED = re.compile(r"^(# *undirected graph|% *sym\s)", re.IGNORECASE | re.MULTILINE)  # SNAP, KONECT


class Format(NamedTuple):
    name: str
    undirected: bool = False  # a comment above the edges says so
    two_sided: bool = False  # or that each end has its own ids


def format_of(source: Any) -> Format:
    """Go by the content, and then by the name. What cannot be opened is left to the table reader."""
    if not isinstance(source, str | os.PathLike) or Path(source).is_dir():
        return Format(NAMED)
    path = Path(source)
    if not path.is_file() or not os.access(path, os.R_OK):  # a pipe can be read only once
        return Format(GRID)
    suffixes = [suffix.lower() for suffix in path.suffixes]
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if start.startswith(b"\x1f\x8b") or {*suffixes} & {*unpack.PACKED_SUFFIXES}:  # .graphmlz is gzip too
        start = content(path, _HEAD_BYTES)
    # Every mark of a format is ASCII, so what is left of the text without its other bytes will do.
    head = start[:_HEAD_BYTES].replace(b"\0", b"").decode("utf-8-sig", "ignore").replace("\r", "\n")
    suffix = next((suffix for suffix in reversed(suffixes) if suffix not in unpack.PACKED_SUFFIXES), "")
    found = (name for name, pattern in _STARTS.items() if re.match(pattern, head, re.IGNORECASE))
    name = next(found, GRID)
    if name == GRID:
        name = _SUFFIXES.get(suffix, GRID)
    if name == GRID and not re.match(_STARTS[GRID], head) and _is_spaced(head):
        name = SPACED
    return Format(name, bool(_UNDIRECTED.search(head)), bool(re.match(r"% *bip\s", head)))


def check_readable(source: Any, format: str) -> None:
    if format not in (*GRAPHS, SPACED, NAMED, GRID):
        raise InputError(
            f"{source} is in the {format} format, which is not read. "
            "Save the graph as GraphML, or as CSV with a source and a target column."
        )


def content(path: str | os.PathLike[str], most: int = -1) -> bytes:
    return unpack.unpacked(str(path), Path(path).read_bytes(), most)


def text_of(origin: str, data: bytes, encoding: str | None) -> str:
    return unpack.as_utf8(origin, data, encoding).decode().replace("\r\n", "\n").replace("\r", "\n")


def _is_spaced(head: str) -> bool:
    lines = [line.strip() for line in head.split("\n") if line.strip() and not re.match(COMMENT, line)]
    return 2 * sum(" " in line and not re.search(r"[,;|\t]", line) for line in lines) > len(lines)
