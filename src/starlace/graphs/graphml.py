"""GraphML, read as a stream. Entities are refused, so a file cannot expand or fetch anything."""

from collections.abc import Callable
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from starlace.errors import InputError
from starlace.graphs.column import Column
from starlace.graphs.ends import ends_of_pairs, id_array, kept_rows, place_ends

MAX_DEPTH = 100
MAX_VALUE = 1_000_000
_BLOCK = 1 << 20

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_READERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _TRUTHS[text.lower()],
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
}


class _Key(NamedTuple):
    name: str | None  # None for drawing data, as yEd writes
    domain: str
    kind: str


class _Elements:
    """The nodes or the edges read so far."""

    def __init__(self) -> None:
        self.items: list[Any] = []  # ids, or pairs of ids
        self.values: dict[str, dict[int, Any]] = {}
        self.defaults: dict[str, Any] = {}

    def columns(self) -> dict[str, Column]:
        rows = range(len(self.items))
        given: dict[str, dict[int, Any]] = {name: {} for name in self.defaults} | self.values
        return {
            name: Column.of([values.get(row, self.defaults.get(name)) for row in rows])
            for name, values in given.items()
        }


def read_graphml(file: IO[bytes], name: str) -> dict[str, Any]:
    """The arguments of `Graph` for one such file."""
    reader = _Reader()
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.characters
    parser.EntityDeclHandler = _refuse_entity
    try:
        while block := file.read(_BLOCK):
            parser.Parse(block, False)
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise InputError(f"{name}, line {parser.CurrentLineNumber:,}: {error}") from None
        raise InputError(f"{name} is not well-formed XML: {error}.") from None
    if not reader.graphs:
        raise InputError(f"{name} has no <graph>.")
    nodes, edges = reader.elements["node"], reader.elements["edge"]
    ids = id_array(nodes.items)
    (sources, targets), rows = place_ends(ends_of_pairs(edges.items), ids)
    return {
        "ids": ids,
        "sources": sources,
        "targets": targets,
        "directed": reader.directed_by_default if reader.directed is None else reader.directed,
        "node_attributes": nodes.columns(),
        "edge_attributes": kept_rows(edges.columns(), rows),
    }


def _refuse_entity(entity: str, *details: Any) -> None:
    raise InputError(f"XML entities such as {entity!r} are not read. Write their text out.")


class _Reader:
    """Nested graphs are flattened."""

    def __init__(self) -> None:
        self.elements = {"node": _Elements(), "edge": _Elements()}
        self.keys: dict[str, _Key] = {}
        self.open: list[tuple[str, Any]] = []  # each tag, with its row or its key
        self.text: list[str] = []
        self.length = 0
        self.graphs = 0
        self.directed_by_default = True
        self.directed: bool | None = None

    def start(self, name: str, fields: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if len(self.open) == MAX_DEPTH:
            raise InputError(f"Elements are nested more than {MAX_DEPTH} deep.")
        if self.open and self.open[-1][0] in ("data", "default", "foreign"):
            tag = "foreign"
        try:
            self.open.append((tag, self.begin(tag, fields)))
        except KeyError as error:
            raise InputError(f"<{tag}> lacks {error}.") from None

    def begin(self, tag: str, fields: dict[str, str]) -> Any:
        match tag:
            case "key":
                key = _Key(
                    fields.get("attr.name"), fields.get("for", "all"), fields.get("attr.type", "string")
                )
                self.keys[fields["id"]] = key
                return key
            case "graph" if len(self.open) <= 1:
                self.graphs += 1
                if self.graphs > 1:
                    raise InputError("A second graph starts here. Keep one graph a file.")
                self.directed_by_default = fields.get("edgedefault", "").lower() != "undirected"
            case "node" | "edge":
                items = self.elements[tag].items
                items.append(fields["id"] if tag == "node" else self.ends(fields))
                return len(items) - 1
            case "data" | "default":
                self.text, self.length = [], 0
                if tag == "data":  # Gephi leaves its keys undeclared
                    return self.keys.get(fields["key"], _Key(fields["key"], "all", "string"))
            case "hyperedge":
                raise InputError("Hyperedges are not supported. Make each one a node.")
        return None

    def ends(self, fields: dict[str, str]) -> tuple[str, str]:
        directed = _TRUTHS.get(fields.get("directed", "").lower(), self.directed_by_default)
        if self.directed not in (None, directed):
            raise InputError("Directed and undirected edges are mixed. A graph has one kind.")
        self.directed = directed
        return fields["source"], fields["target"]

    def characters(self, text: str) -> None:
        if self.open[-1][0] in ("data", "default"):
            self.text.append(text)
            self.length += len(text)
            if self.length > MAX_VALUE:
                raise InputError(f"A value is longer than {MAX_VALUE:,} characters.")

    def end(self, name: str) -> None:
        tag, key = self.open.pop()
        if not self.open:
            return
        parent, detail = self.open[-1]
        if tag == "data" and parent in self.elements and key.name is not None:
            self.elements[parent].values.setdefault(key.name, {})[detail] = self.value(key)
        elif tag == "default" and parent == "key" and detail.name is not None:
            for domain, elements in self.elements.items():
                if detail.domain in (domain, "all"):
                    elements.defaults[detail.name] = self.value(detail)

    def value(self, key: _Key) -> Any:
        text = "".join(self.text).strip()
        try:
            return _READERS.get(key.kind, str)(text) if text else None
        except (KeyError, ValueError):
            raise InputError(f"{key.name!r} is declared as {key.kind}, but holds {text[:40]!r}.") from None
