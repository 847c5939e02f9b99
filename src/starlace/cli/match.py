"""`starlace match`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from starlace import progress
from starlace.cli.options import (
    Induced,
    Limit,
    Mappings,
    Nodes,
    OutputFormat,
    PatternText,
    Threads,
    Timeout,
    Undirected,
)
from starlace.cli.output import Format, stream
from starlace.errors import InputError

if TYPE_CHECKING:
    from starlace.graphs import Graph
    from starlace.matching import Count


def match(
    data: Annotated[
        Path,
        typer.Argument(metavar="DIR|GRAPH", help="A workspace, a .graph or GraphML file, or an edge table."),
    ],
    pattern: PatternText,
    count: Annotated[bool, typer.Option("--count", help="Print only how many there are.")] = False,
    limit: Limit = None,
    timeout: Timeout = None,
    induced: Induced = False,
    mappings: Mappings = False,
    nodes: Nodes = None,
    undirected: Undirected = False,
    method: Annotated[
        Literal["auto", "ssmgnn"], typer.Option(help="ssmgnn is the published method.")
    ] = "auto",
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Find where a pattern of linked rows occurs."""
    options: dict[str, Any] = {"limit": limit, "timeout": timeout, "induced": induced, "unique": not mappings}
    options["threads"] = threads
    result: Any
    if data.is_dir():
        if nodes or undirected:
            raise InputError("--nodes and --undirected are for graph files, and this is a workspace.")
        from starlace.workspace import Workspace

        workspace = Workspace.open(data, threads=threads)
        wanted = read_pattern(pattern, workspace.directed)
        result = (workspace.count if count else workspace.match)(wanted, method=method, **options)
    else:
        from starlace.graphs import Graph
        from starlace.matching import Matcher

        graph = Graph.read(data, nodes, directed=False if undirected else None)
        matcher, wanted = Matcher(graph, method), read_pattern(pattern, graph.directed)
        result = (matcher.count if count else matcher.find)(wanted, **options)
    if count:
        show_count(result, format)
    else:
        from starlace.workspace.questions.found import frames

        stream(result.frames() if data.is_dir() else frames(result), format)
    if not result.complete:
        progress.notice("The search stopped at its limit or time-out, so there may be more.")


def read_pattern(text: str, directed: bool) -> "str | Graph":
    if "(" in text and (len(text) > 200 or not Path(text).is_file()):
        return text
    if not Path(text).is_file():
        raise InputError(f'{text!r} is neither a file nor a pattern, such as "MATCH (a)-->(b)-->(c)-->(a)".')
    if Path(text).suffix.lower() in (".cypher", ".cql"):
        return Path(text).read_text("utf-8-sig", "replace")
    from starlace.graphs import Graph

    return Graph.read(text, directed=None if directed else False)


def show_count(count: "Count", format: Format) -> None:
    if format == Format.JSON:
        print(json.dumps([{"count": count.value, "complete": count.complete}]))
    elif format == Format.CSV:
        print(f"count,complete\n{count.value},{str(count.complete).lower()}")
    else:
        print(count.value if count.complete else f"at least {count.value}")
