"""GraphML and GEXF. NetworkX reads each element; what it would refuse of real files is put right first."""

import warnings
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement

from defusedxml import ElementTree, EntitiesForbidden
from networkx.readwrite.gexf import GEXFReader
from networkx.readwrite.graphml import GraphMLReader

from starlace.errors import InputError
from starlace.graphs.formats.listing import Listing, Record

MAX_DEPTH = 100
_DIRECTED = ("directed", "true", "1")


def read_graphml(text: bytes | str) -> dict[str, Any]:
    root, graph, space = _parsed(text)
    if graph.find(".//{*}hyperedge") is not None:
        raise InputError("Hyperedges are not supported. Make each one a node")
    reader, listing = GraphMLReader(), Listing()
    reader.NS_GRAPHML = space
    _declare_keys(root, space, reader.python_type)
    keys, defaults = reader.find_graphml_keys(root)
    default = graph.get("edgedefault", "directed").lower()
    edges = list(graph.iterfind(f".//{{{space}}}edge"))
    directions = {edge.attrib.pop("directed", default).lower() in _DIRECTED for edge in edges}
    nodes = list(graph.iterfind(f".//{{{space}}}node"))
    for node in nodes:
        node.attrib.pop("yfiles.foldertype", None)  # the nodes of a group are in the list already
    _read_each(nodes, ["id"], lambda node: reader.add_node(listing, node, keys, defaults))
    _read_each(edges, ["source", "target"], lambda edge: reader.add_edge(listing, edge, keys))
    wanted = {"label", *(key["name"] for key in keys.values())}  # of yEd's drawings, only the text
    for domain, records in ("node", listing.node_records), ("edge", listing.edge_records):
        given = {
            keys[id]["name"]: value
            for id, value in defaults.items()
            if keys[id]["for"] in (domain, "all", None)
        }
        records[:] = [given | {name: record[name] for name in record if name in wanted} for record in records]
    for record in listing.node_records:
        if "label" not in record and str(record.get("labels")).startswith(":"):  # as APOC writes
            record["label"] = record.pop("labels")[1:]
    return listing.parts(directions or {default in _DIRECTED})


def read_gexf(text: bytes | str) -> dict[str, Any]:
    _, graph, space = _parsed(text)
    reader, listing = GEXFReader(), Listing()
    reader.NS_GEXF, reader.NS_VIZ = space, "unread"
    reader.timeformat = "double" if graph.get("timeformat") in ("double", "integer") else "string"
    keys: dict[str, Record] = {
        "node": {},
        "edge": {"weight": {"title": "weight", "type": "double", "mode": None}},
    }
    defaults: dict[str, Record] = {"node": {}, "edge": {}}
    for attributes in graph.iterfind("{*}attributes"):
        for attribute in attributes:
            if attribute.get("type") not in reader.python_type:
                attribute.set("type", "string")
        declared, given = reader.find_gexf_attributes(attributes)
        keys[attributes.attrib["class"]] |= declared
        defaults[attributes.attrib["class"]] |= given
    default = graph.get("defaultedgetype", "undirected").lower()
    edges = graph.findall("{*}edges/{*}edge")
    directions = {edge.attrib.pop("type", default).lower() in _DIRECTED for edge in edges}
    for edge in edges:
        edge.attrib.pop("id", None)
    nodes = graph.findall("{*}nodes/{*}node")
    _read_each(nodes, ["id"], lambda node: reader.add_node(listing, node, keys["node"]))
    _read_each(edges, ["source", "target"], lambda edge: reader.add_edge(listing, edge, keys["edge"]))
    if all(
        record["label"] in (id, None) for id, record in zip(listing.ids, listing.node_records, strict=True)
    ):
        listing.node_records = [record | {"label": None} for record in listing.node_records]
    listing.node_records = [defaults["node"] | record for record in listing.node_records]
    listing.edge_records = [defaults["edge"] | record | {"key": None} for record in listing.edge_records]
    return listing.parts(directions or {default in _DIRECTED})


def _parsed(text: bytes | str) -> tuple[Element, Element, str]:
    """The root, its graph and their namespace. Without entities, a file cannot expand or fetch anything."""
    try:
        root = ElementTree.fromstring(text)
    except EntitiesForbidden as error:
        raise InputError(f"XML entities such as {error.name!r} are not read. Write their text out") from None
    except ParseError as error:
        raise InputError(f"It is not well-formed XML ({error})") from None
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise InputError(f"Elements are nested more than {MAX_DEPTH} deep")
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise InputError("It has a second graph. Keep one graph a file" if graphs else "It has no <graph>")
    return root, graphs[0], graphs[0].tag.rpartition("}")[0].lstrip("{")


def _declare_keys(root: Element, space: str, types: dict[str, Any]) -> None:
    """Give every key a name and a type. Gephi and APOC use keys that they never declare."""
    values = [*root.iterfind(".//{*}data"), *root.iterfind("{*}key/{*}default")]
    for value in values:
        value.text = (value.text or "").strip() or None
    declared = {key.get("id") for key in root.iterfind("{*}key")}
    for id in {value.get("key", "") for value in values} - declared - {""}:
        SubElement(root, f"{{{space}}}key" if space else "key", id=id)
    for key in root.iterfind("{*}key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        if key.get("attr.type") not in types:
            key.set("attr.type", "string")
        key[:] = [child for child in key if child.text]


def _read_each(elements: list[Element], needed: list[str], read: Callable[[Element], None]) -> None:
    with warnings.catch_warnings(action="ignore"):  # about ports, which only say where to draw an edge
        for number, element in enumerate(elements, 1):
            tag = element.tag.rpartition("}")[2]
            if lacking := [name for name in needed if name not in element.attrib]:
                raise InputError(f"<{tag}> lacks {lacking[0]!r}")
            try:
                read(element)
            except (ValueError, KeyError) as error:
                raise InputError(
                    f"A value of {tag} {number:,} is not of its declared type ({error})"
                ) from None
