"""The symmetries of a pattern and its conditions.

The pattern is drawn as a coloured graph, with further vertices for the expressions of its conditions, and
that graph's automorphisms are found by colour refinement and backtracking. They are never listed, as a star
of 63 leaves has 63! of them. Instead nodes are fixed one at a time. The number of symmetries is the product
of the nodes' orbits, and exactly one of each set of symmetric mappings gives every node the lowest image in
its orbit. Named edges are fixed after the nodes, in the same way, since parallel ones may still swap.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from math import prod

from starlace.matching.conditions.canonical import UNORDERED, Form, form_of
from starlace.matching.masks import mask_of, members, merged
from starlace.matching.query import Query

Colours = list[int]


def orbits(query: Query, order: Iterable[int], fixed: Collection[int] = ()) -> dict[int, int]:
    """For each variable in `order`, the mask of where it can go while earlier ones and `fixed` nodes stay.

    Those that no such symmetry moves are left out.
    """
    drawing = _Drawing(query, fixed)
    levels = []
    colours = drawing.refined(drawing.colours)
    variables = [*range(query.size), *query.named_edges]  # these are the drawing's first vertices
    movable = range(len(variables))
    for node in map(variables.index, order):
        if colours.count(colours[node]) > 1:
            levels.append((node, colours, colours := drawing.singled_out(colours, node)))
    found = {}
    groups = [1 << node for node in movable]
    for node, before, after in reversed(levels):  # a later node's symmetries serve the earlier ones too
        orbit = next(group for group in groups if group >> node & 1)
        for other in movable:
            if before[other] == before[node] and not orbit >> other & 1:
                images = drawing.mapping(after, drawing.singled_out(before, other))
                if images is not None:
                    groups = merged([*groups, *(1 << u | 1 << images[u] for u in movable)])
                    orbit = next(group for group in groups if group >> node & 1)
        if orbit != 1 << node:
            found[variables[node]] = mask_of(variables[vertex] for vertex in members(orbit))
    return found


def symmetry_count(query: Query) -> int:
    found = orbits(query, [*range(query.size), *query.named_edges])
    return prod(orbit.bit_count() for orbit in found.values())


class _Drawing:
    def __init__(self, query: Query, fixed: Collection[int]) -> None:
        self.codes: dict[Hashable, int] = {}
        self.colours: Colours = []
        self.arcs: list[list[tuple[int, int]]] = []  # from each vertex: a role, and another vertex
        self.vertices: dict[str | Form, int] = {}
        for i, node in enumerate(query.pattern.nodes):
            self.vertices[node.name] = self.add(("node", query.kinds[i], i in fixed and node.name))
        read = {variable for _, variables in query.joint for variable in variables}
        for i, edge in sorted(enumerate(query.pattern.edges, query.size), key=lambda pair: not pair[1].named):
            kind = query.kinds[i], edge.named, edge.layer
            if edge.named or i in read:
                vertex = self.vertices[edge.name] = self.add(("edge", kind))
                self.join(vertex, edge.source, "source" if edge.directed else "end")
                self.join(vertex, edge.target, "target" if edge.directed else "end")
            else:
                self.join(edge.source, edge.target, kind, edge.directed)
        if query.joint:
            self.draw(Form("where", operands=tuple({form_of(test): 0 for test, _ in query.joint})))

    def code(self, meaning: Hashable) -> int:
        return self.codes.setdefault(meaning, len(self.codes))

    def add(self, colour: Hashable) -> int:
        self.colours.append(self.code(colour))
        self.arcs.append([])
        return len(self.arcs) - 1

    def join(self, source: int, target: int, role: Hashable, directed: bool = True) -> None:
        self.arcs[source].append((self.code((role, 1 if directed else 0)), target))
        self.arcs[target].append((self.code((role, 2 if directed else 0)), source))

    def draw(self, form: Form) -> int:
        if form not in self.vertices:
            vertex = self.vertices[form] = self.add((form.operator, form.detail))
            if form.operator == "property":
                self.join(vertex, self.vertices[form.variable], "of")
            ordered = form.operator not in UNORDERED and form.operator != "where"
            for place, operand in enumerate(form.operands):
                self.join(vertex, self.draw(operand), place * ordered)
        return self.vertices[form]

    def refined(self, colours: Colours) -> Colours:
        """Split colours by what surrounds them. The result does not depend on how vertices are numbered."""
        while (count := len(set(colours))) < len(colours):
            views = [
                (colour, *sorted([(role, colours[other]) for role, other in arcs]))
                for colour, arcs in zip(colours, self.arcs, strict=True)
            ]
            ranks = {view: rank for rank, view in enumerate(sorted(set(views)))}
            colours = [ranks[view] for view in views]
            if len(ranks) == count:
                break
        return colours

    def singled_out(self, colours: Colours, vertex: int) -> Colours:
        return self.refined([*colours[:vertex], max(colours) + 1, *colours[vertex + 1 :]])

    def mapping(self, left: Colours, right: Colours) -> list[int] | None:
        """An automorphism that takes one colouring to the other."""
        if sorted(left) != sorted(right):
            return None
        images = list(range(len(left)))  # first try to move as little as possible
        moved = [vertex for vertex in images if left[vertex] != right[vertex]]
        sources, targets = sorted(moved, key=left.__getitem__), sorted(moved, key=right.__getitem__)
        for vertex, image in zip(sources, targets, strict=True):
            images[vertex] = image
        if all(self.keeps(vertex, images) for vertex in moved):
            return images
        colour = next((colour for colour, size in Counter(left).items() if size > 1), None)
        if colour is not None:
            narrowed = self.singled_out(left, left.index(colour))
            for image in (vertex for vertex, other in enumerate(right) if other == colour):
                if found := self.mapping(narrowed, self.singled_out(right, image)):
                    return found
        return None

    def keeps(self, vertex: int, images: list[int]) -> bool:
        arcs = sorted((role, images[other]) for role, other in self.arcs[vertex])
        return self.colours[vertex] == self.colours[images[vertex]] and arcs == sorted(
            self.arcs[images[vertex]]
        )
