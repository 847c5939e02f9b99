"""`starlace match`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from starlace import progress
from starlace.cli.options import OutputFormat, Threads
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
    pattern: Annotated[str, typer.Argument(help="Cypher text, a .cypher file of it, or a graph file.")],
    count: Annotated[bool, typer.Option("--count", help="Print only how many there are.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after this long.")
    ] = None,
    induced: Annotated[bool, typer.Option("--induced", help="Allow no edges but the pattern's.")] = False,
    mappings: Annotated[
        bool, typer.Option("--mappings", help="Count an occurrence once for each symmetry of the pattern.")
    ] = False,
    nodes: Annotated[Path | None, typer.Option(metavar="FILE", help="The nodes of an edge table.")] = None,
    undirected: Annotated[
        bool, typer.Option("--undirected", help="The graph's edges have no direction.")
    ] = False,
    method: Annotated[str, typer.Option(help="For a graph file: auto, or ssmgnn.")] = "auto",
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Find where a pattern of linked rows occurs."""
    options: dict[str, Any] = {"limit": limit, "timeout": timeout, "induced": induced, "unique": not mappings}
    options["threads"] = threads
    if data.is_dir():
        if nodes or undirected or method != "auto":
            raise InputError(
                "--nodes, --undirected and --method are for graph files, and this is a workspace."
            )
        from starlace.workspace import Workspace

        workspace = Workspace.open(data, threads=threads)
        wanted = _pattern(pattern, workspace.directed)
        result = (workspace.count if count else workspace.match)(wanted, **options)
    else:
        from starlace.graphs import Graph
        from starlace.matching import Matcher

        graph = Graph.read(data, nodes, directed=False if undirected else None)
        matcher, wanted = Matcher(graph, method), _pattern(pattern, graph.directed)
        result = (matcher.count if count else matcher.find)(wanted, **options)
    if count:
        _show_count(result, format)
    else:
        from starlace.workspace.found import frames

        stream(result.frames() if data.is_dir() else frames(result), format)
    if not result.complete:
        progress.notice("The search stopped at its limit or time-out, so there may be more.")


def _pattern(text: str, directed: bool) -> "str | Graph":
    if "(" in text and (len(text) > 200 or not Path(text).is_file()):
        return text
    if not Path(text).is_file():
        raise InputError(f'{text!r} is neither a file nor a pattern, such as "MATCH (a)-->(b)-->(c)-->(a)".')
    if Path(text).suffix.lower() in (".cypher", ".cql"):
        return Path(text).read_text("utf-8-sig", "replace")
    from starlace.graphs import Graph

    return Graph.read(text, directed=None if directed else False)


def _show_count(count: "Count", format: Format) -> None:
    if format == Format.JSON:
        print(json.dumps([{"count": count.value, "complete": count.complete}]))
    elif format == Format.CSV:
        print(f"count,complete\n{count.value},{str(count.complete).lower()}")
    else:
        print(count.value if count.complete else f"at least {count.value}")
