"""`starlace cluster build`, `search` and `count`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from starlace import progress
from starlace.cli.match import is_unique, read_pattern, show_count
from starlace.cli.options import (
    Induced,
    Limit,
    Mappings,
    Nodes,
    OutputFormat,
    PatternText,
    Timeout,
    Undirected,
)
from starlace.cli.output import Format, show
from starlace.errors import InputError
from starlace.tables.columns import counted

if TYPE_CHECKING:
    from distributed import Client

app = typer.Typer(help="Build, search and count on a Dask cluster.", rich_markup_mode=None)

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://host:8786. By default, work here."),
]
Column = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of vectors, if there are several.")
]


@app.command()
def build(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Parquet or .npy files, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder that every worker has at this path.")],
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The ids. By default, row numbers.")
    ] = None,
    column: Column = None,
    metric: Annotated[str, typer.Option(help="l2, cosine or ip.")] = "l2",
    shards: Annotated[
        int | None, typer.Option(min=1, help="By default, to suit the workers' memory.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Equal seeds give equal indexes.")] = 0,
    scheduler: Scheduler = None,
) -> None:
    """Build an index in parts, called shards. A build that was stopped resumes."""
    with _connected(scheduler) as client:
        from starlace.cluster import ShardedIndex

        index = ShardedIndex.build(
            sources,
            out,
            client,
            metric=metric.lower(),
            ids=id,
            column=column,
            shards=shards,
            seed=seed,
            preload=False,
        )
        progress.notice(
            f"Indexed {counted(len(index), 'row')} in {counted(len(index.shards), 'shard')} at {out}."
        )


@app.command()
def search(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sharded index.")],
    queries: Annotated[Path, typer.Option(metavar="FILE", help="Vectors: a .npy file, or a table.")],
    k: Annotated[int, typer.Option("-k", min=1, help="How many rows to list for each.")] = 10,
    recall: Annotated[float, typer.Option(help="The share of the true nearest to find.")] = 0.95,
    column: Column = None,
    scheduler: Scheduler = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """List the rows nearest to each query. Queries are numbered from 0."""
    with _connected(scheduler) as client:
        import numpy as np
        import polars as pl

        from starlace.cluster import ShardedIndex
        from starlace.tables import read_vectors

        index = ShardedIndex.open(folder, client, preload=False)
        ids, distances = index.search(read_vectors(queries, column), k, recall)
    found = pl.Series(ids.ravel().tolist(), dtype=pl.String if ids.dtype == object else pl.Int64)
    numbers = np.arange(len(ids)).repeat(ids.shape[1])
    show(pl.DataFrame({"query": numbers, "id": found, "distance": distances.ravel()}), format)


@app.command()
def count(
    graph: Annotated[Path, typer.Argument(help="A .graph or GraphML file, or an edge table.")],
    pattern: PatternText,
    limit: Limit = None,
    timeout: Timeout = None,
    induced: Induced = False,
    mappings: Mappings = False,
    nodes: Nodes = None,
    undirected: Undirected = False,
    scheduler: Scheduler = None,
    format: OutputFormat = Format.TABLE,
) -> None:
    """Count a pattern's occurrences. The result is that of 'starlace match --count'."""
    with _connected(scheduler) as client:
        from starlace.cluster import ClusterMatcher
        from starlace.graphs import Graph

        data = Graph.read(graph, nodes, directed=False if undirected else None)
        wanted = read_pattern(pattern, data.directed)
        unique = is_unique(wanted, False, mappings)
        show_count(ClusterMatcher(data, client).count(wanted, limit, timeout, induced, unique), format)


@contextmanager
def _connected(scheduler: str | None) -> Iterator["Client | None"]:
    """A client for the scheduler, if one is named. What goes wrong with Dask becomes a message."""
    try:
        import starlace.cluster  # noqa: F401
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    if scheduler is None:
        yield None
        return
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with 'dask scheduler'."
        ) from None
    with client:
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "Workers kept dying on one task, most likely for lack of memory. See their logs; give them "
                "more memory, or build with more --shards."
            ) from None
        except CancelledError:
            raise InputError(f"The scheduler at {scheduler} was lost, or it cancelled the work.") from None
