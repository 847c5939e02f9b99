"""`starlace match`."""

import json
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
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
    Parameters,
    PatternText,
    Threads,
    Timeout,
    Undirected,
    Unique,
)
from starlace.cli.output import Format, stream
from starlace.errors import InputError
from starlace.tables.columns import counted

if TYPE_CHECKING:
    import polars as pl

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
    unique: Unique = False,
    parameters: Parameters = None,
    nodes: Nodes = None,
    undirected: Undirected = False,
    method: Annotated[
        Literal["auto", "ssmgnn"], typer.Option(help="ssmgnn is the published method.")
    ] = "auto",
    threads: Threads = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Find a pattern of links. A Cypher query gives its rows; text without RETURN, each occurrence."""
    options: dict[str, Any] = {"limit": limit, "timeout": timeout, "induced": induced, "threads": threads}
    options["parameters"] = dict(map(read_parameter, parameters or ()))
    ask: Any
    if data.is_dir():
        if nodes or undirected:
            raise InputError("--nodes and --undirected are for graph files, and this is a workspace.")
        from starlace.workspace import Workspace

        workspace = Workspace.open(data, threads=threads)
        wanted = read_pattern(pattern, workspace.directed)
        ask = partial(workspace.count if count else workspace.match, method=method)
    else:
        from starlace.cypher import Matcher
        from starlace.graphs import Graph

        graph = Graph.read(data, nodes, directed=False if undirected else None)
        matcher, wanted = Matcher(graph, method), read_pattern(pattern, graph.directed)
        ask = partial(matcher.count if count else matcher.find)
    result = ask(wanted, unique=is_unique(wanted, unique, mappings), **options)
    noun = "row" if not is_shape(wanted) else "mapping" if mappings else "occurrence"
    if count:
        show_count(result, format)
        total = result.value
    else:
        from starlace.cypher.rows import frames_of

        frames = result.frames() if data.is_dir() else frames_of(result)
        first = next(frames)
        if first.is_empty() and not result.complete and not is_shape(wanted):
            raise TimeoutError("The query reached its time-out before it had an answer. Allow more time.")
        heights: list[int] = []
        stream(_measured(chain([first], frames), heights), format)
        total = sum(heights)
    if not result.complete:
        progress.notice("The search stopped at its limit or time-out, so there may be more.")
    elif format == Format.TABLE and sys.stdout.isatty():
        progress.notice(counted(total, noun))


def _measured(frames: Iterable["pl.DataFrame"], heights: list[int]) -> Iterator["pl.DataFrame"]:
    for frame in frames:
        heights.append(frame.height)
        yield frame


def is_shape(pattern: "str | Graph") -> bool:
    from starlace.cypher.parsing import parse

    return not isinstance(pattern, str) or parse(pattern).is_shape


def is_unique(pattern: "str | Graph", unique: bool, mappings: bool) -> bool:
    if unique and mappings:
        raise InputError("Give --unique or --mappings, not both.")
    return unique or (is_shape(pattern) and not mappings)


def read_parameter(given: str) -> tuple[str, Any]:
    from starlace.cypher.parsing import read_value

    name, equals, value = given.partition("=")
    if not equals or not name.strip():
        raise InputError(f"--param takes NAME=VALUE, such as least=9000; got {given!r}.")
    return name.strip().removeprefix("$"), read_value(value)


def read_pattern(text: str, directed: bool) -> "str | Graph":
    if ("(" in text or "return" in text.lower().split()) and (len(text) > 200 or not Path(text).is_file()):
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
