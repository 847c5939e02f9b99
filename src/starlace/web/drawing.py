"""What to ask of a pattern so that each of its matches can be drawn."""

from dataclasses import replace

from pydantic import BaseModel, Field

from starlace.matching.pattern import Column, Pattern, properties


class Caption(BaseModel):
    key: str
    place: int


class DrawnNode(BaseModel):
    name: str | None
    place: int = Field(description="Of the node's id in a match's row.")
    captions: list[Caption]


class DrawnEdge(BaseModel):
    source: int
    target: int
    directed: bool
    types: list[str]
    captions: list[Caption]


class Drawing(BaseModel):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    whole: bool = Field(
        description="False where RETURN leaves nodes out or counts, so that a row is no match."
    )
    id_places: list[int] = Field(description="The cells of a row that hold ids.")


def spelt_out(pattern: Pattern) -> Pattern:
    """Without RETURN, return every node and each property that the conditions read."""
    if pattern.columns:
        return pattern
    read = dict.fromkeys(found for condition in pattern.conditions for found in properties(condition))
    columns = [Column(node.name, node.name) for node in pattern.nodes]
    columns += [Column(f"{p.variable}.{p.key}", p.variable, p.key, p.position) for p in read]
    return replace(pattern, columns=tuple(columns), distinct=False)


def with_node_ids(pattern: Pattern) -> Pattern:
    """Add the ids that RETURN lacks as last columns, where that changes no row."""
    returned = {column.variable for column in pattern.columns}
    if pattern.distinct or None in returned or not returned.issuperset(node.name for node in pattern.nodes):
        return pattern
    bare = {column.variable for column in pattern.columns if column.key is None}
    prefix = "_" * max(len(column.name) for column in pattern.columns)  # longer than any name that is taken
    added = [Column(prefix + node.name, node.name) for node in pattern.nodes if node.name not in bare]
    return replace(pattern, columns=(*pattern.columns, *added))


def drawing_of(pattern: Pattern, directed: bool, id_column: str) -> Drawing:
    nodes = {node.name for node in pattern.nodes}
    bare = [(at, c.variable) for at, c in enumerate(pattern.columns) if c.key is None and c.variable in nodes]
    places = {variable: at for at, variable in bare}
    id_places = [at for at, _ in bare]
    if len(places) < len(nodes) or any(column.variable is None for column in pattern.columns):
        return Drawing(nodes=[], edges=[], whole=False, id_places=id_places)

    def captions(variable: str) -> list[Caption]:
        return [
            Caption(key=column.key, place=at)
            for at, column in enumerate(pattern.columns)
            if column.variable == variable
            and column.key
            and not (variable in nodes and column.key == id_column)
        ]

    return Drawing(
        nodes=[
            DrawnNode(
                name=node.name if node.named else None, place=places[node.name], captions=captions(node.name)
            )
            for node in pattern.nodes
        ],
        edges=[
            DrawnEdge(
                source=edge.source,
                target=edge.target,
                directed=edge.directed and directed,
                types=list(edge.types),
                captions=captions(edge.name),
            )
            for edge in pattern.edges
        ],
        whole=True,
        id_places=id_places,
    )
