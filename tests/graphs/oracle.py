"""Graphs as plain lists."""


def edges_of(graph, *attributes):
    """Each edge as (source id, target id, the named attributes...)."""
    columns = [graph.edge_attributes[name].to_list() for name in attributes]
    ends = graph.ids[graph.sources].tolist(), graph.ids[graph.targets].tolist()
    return list(zip(*ends, *columns, strict=True))
