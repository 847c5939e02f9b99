"""Patterns to start from, made of a workspace's own columns and values."""

from collections.abc import Iterator
from itertools import islice, permutations

import polars as pl
from pydantic import BaseModel

from starlace.matching.cypher import quote_name, quote_value
from starlace.tables import Kind
from starlace.web.values import clipped
from starlace.workspace import Workspace


class Example(BaseModel):
    title: str
    pattern: str


def examples(workspace: Workspace) -> list[Example]:
    links = _of_links(workspace) if workspace.link_count else ()
    found = [*links, *_of_entities(workspace), *_of_rows(workspace)]
    return [Example(title=clipped(title, 60), pattern=pattern) for title, pattern in found]


def _of_links(workspace: Workspace) -> Iterator[tuple[str, str]]:
    links, head = workspace.links(), ">" if workspace.directed else ""
    ring = f"MATCH (a)-[x]-{head}(b)-[y]-{head}(c)-[z]-{head}(a)"
    rings = "Cycles of three" if head else "Triangles"
    yield rings, f"MATCH (a)--{head}(b)--{head}(c)--{head}(a)"
    own = [column for column in links[:, 2:] if column.count()]
    for number in islice((column for column in own if column.dtype.is_numeric()), 1):
        key, high = quote_name(number.name), _high(number, 0.95)
        tests = " AND ".join(f"{edge}.{key} >= {high}" for edge in "xyz")
        yield f"{rings}, high in {number.name}", f"{ring}\nWHERE {tests}"
    for date in islice((column for column in own if column.dtype.is_temporal()), 1):
        key = quote_name(date.name)
        yield f"{rings} in rising {date.name}", f"{ring}\nWHERE x.{key} < y.{key} AND y.{key} < z.{key}"
    hub = _commonest(links["source"])
    start = f"(a {{{quote_name(workspace.names.id)}: {quote_value(hub)}}})"
    yield f"Two steps from {hub}", f"MATCH {start}--{head}(b)--{head}(c)"
    flag = quote_name(workspace.names.anomaly_flag)
    yield (
        f"Shortest paths from {hub} to anomalies",
        f"MATCH p = shortestPath({start}-[*..4]-{head}(b {{{flag}: true}}))\nRETURN p, length(p) AS steps",
    )
    yield "Most linked", "MATCH (a)--(b)\nRETURN a, count(DISTINCT b) AS linked ORDER BY linked DESC"
    yield "Linked anomalies", f"MATCH (a)--{head}(b)\nWHERE a.{flag} = true AND b.{flag} = true"
    for category in islice(_columns(workspace, Kind.CATEGORY), 1):
        key, value = quote_name(category.name), quote_value(_commonest(category))
        tests = f"a.{key} = {value} AND b.{key} <> a.{key}"
        yield f"Links across {category.name}", f"MATCH (a)--{head}(b)\nWHERE {tests}"


def _of_entities(workspace: Workspace) -> Iterator[tuple[str, str]]:
    columns, flag = list(workspace.entity_columns), quote_name(workspace.names.anomaly_flag)
    for name in columns[:1]:
        edge = f"[:{quote_name(name)}]"
        yield (
            f"Anomalies that share {name}",
            f"MATCH (a)-{edge}->(x)<-{edge}-(b)\nWHERE a.{flag} = true AND b.{flag} = true",
        )
    for name, other in islice(permutations(columns, 2), 2):
        yield (
            f"{name} with the most of {other}",
            f"MATCH (x)<-[:{quote_name(name)}]-()-[:{quote_name(other)}]->(y)\n"
            "RETURN x, count(DISTINCT y) AS different, count(*) AS events ORDER BY different DESC",
        )


def _of_rows(workspace: Workspace) -> Iterator[tuple[str, str]]:
    names, alike = workspace.names, "MATCH (a)-[:SIMILAR]->(b)"
    flag = quote_name(names.anomaly_flag)
    yield "Look-alikes of anomalies", f"{alike}\nWHERE a.{flag} = true AND b.{flag} = false"
    categories = (column.name for column in _columns(workspace, Kind.CATEGORY))
    if name := names.predicted_label if len(workspace.classes) > 1 else next(categories, None):
        yield (
            f"Look-alikes that differ in {name}",
            f"{alike}\nWHERE a.{quote_name(name)} <> b.{quote_name(name)}",
        )
    for column in islice(_columns(workspace, Kind.NUMBER), 1):
        key, high = quote_name(column.name), _high(column, 0.99)
        yield (
            f"Look-alikes, both high in {column.name}",
            f"{alike}\nWHERE a.{key} >= {high} AND b.{key} >= {high}",
        )


def _columns(workspace: Workspace, kind: Kind) -> Iterator[pl.Series]:
    """The columns of this kind that vary, but for the results."""
    for name, own in workspace.columns.items():
        if own == kind and name not in workspace.names:
            column = workspace.frame([name], view="parsed").to_series()
            if column.drop_nulls().n_unique() > 1:
                yield column


def _commonest(column: pl.Series) -> object:
    return column.drop_nulls().mode().min()


def _high(column: pl.Series, quantile: float) -> str:
    """This quantile, rounded if some values then still lie on each side."""
    value = float(column.quantile(quantile) or 0)
    rounded = float(f"{value:.2g}")
    if (column >= rounded).any() and (column < rounded).any():
        value = rounded
    return quote_value(int(value) if value.is_integer() and abs(value) < 1e15 else value)
