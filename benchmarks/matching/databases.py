"""Times Cypher queries against DuckDB and LadybugDB, each on one thread, and compares the rows."""

import importlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from benchmarks.matching.measure import show, timed
from starlace import Graph, Matcher

PATIENCE = 5  # seconds for one query of LadybugDB's

Runner = Callable[[str], list[tuple[Any, ...]] | None]  # None after a time-out


class Times(NamedTuple):
    """In seconds."""

    first: float  # on a new matcher, which has sorted nothing yet
    new: float  # a text that the matcher has not seen, so it parses, plans and filters
    again: float  # the same text, whose plan it has kept
    duckdb: float
    ladybug: float

    @property
    def peer(self) -> float:
        return min(self.duckdb, self.ladybug)


def read_queries(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def duckdb_with(tables: Mapping[str, pl.DataFrame]) -> Runner:
    database = importlib.import_module("duckdb").connect(config={"threads": 1})
    for name, frame in tables.items():
        database.register("given", frame)
        database.execute(f"CREATE TABLE {name} AS FROM given")
    database.execute("ANALYZE")
    return lambda sql: database.execute(sql).fetchall()


def ladybug_with(schema: Sequence[str], tables: Sequence[tuple[str, str, pl.DataFrame]]) -> Runner:
    """Each table comes with its name and the options of its COPY."""
    ladybug = importlib.import_module("ladybug")
    connection = ladybug.Connection(ladybug.Database(":memory:", buffer_pool_size=3 << 30), num_threads=1)
    for statement in schema:
        connection.execute(statement)
    with TemporaryDirectory() as folder:
        for number, (name, options, frame) in enumerate(tables):
            frame.write_parquet(path := Path(folder, f"{number}.parquet"))
            connection.execute(f"COPY {name} FROM '{path}' {options}")
    connection.set_query_timeout(1000 * PATIENCE)

    def run(text: str) -> list[tuple[Any, ...]] | None:
        try:
            return [tuple(row) for row in connection.execute(text).get_all()]
        except RuntimeError as error:
            if "Interrupted" in str(error) or "buffer pool is full" in str(error):
                return None
            raise

    return run


def _best(run: Runner, texts: Sequence[str], expected: list[tuple[Any, ...]]) -> float:
    """The best of up to fifteen runs of each wording, or of fewer if they take over half a second."""
    best = math.inf
    for text in texts:
        times: list[float] = []
        while len(times) < 15 and sum(times) < 0.5:
            rows, seconds = timed(run, text)
            if rows is None:
                break
            if rows != expected:
                raise SystemExit(f"{text}\ngave {rows}, not {expected}")
            times.append(seconds)
        best = min([best, *times])
    return best


def compare(
    graph: Graph,
    query: dict[str, Any],
    duckdb: tuple[Runner, Sequence[str]],
    ladybug: tuple[Runner, Sequence[str]],
) -> Times:
    """Prints a line of the table."""
    text, runs = query["query"], count()
    rows = Matcher(graph).query(text, threads=1).rows()  # compiles
    if rows != [tuple(row) for row in query.get("rows", rows)]:
        raise SystemExit(f"{query['name']} gave {rows}")
    matcher = Matcher(graph)

    def ours(text: str) -> list[tuple[Any, ...]]:
        return matcher.query(text, threads=1).rows()

    first = timed(ours, text)[1]
    new, again = _best(lambda text: ours(f"{text} // {next(runs)}"), [text], rows), _best(ours, [text], rows)
    times = Times(first, new, again, _best(*duckdb, rows), _best(*ladybug, rows))
    cells = (1000 * seconds if seconds < math.inf else "none" for seconds in times)
    show(query["name"], *cells, times.peer / new, times.peer / again)
    return times


def show_heading() -> None:
    show("Query", "First, ms", "New text", "Same text", "DuckDB", "LadybugDB", "Ratio, new", "Ratio, same")


def show_means(which: str, times: Sequence[Times]) -> None:
    for run in "first", "new", "again":
        ratios = [own.peer / getattr(own, run) for own in times]
        print(
            f"{len(times)} {which}, {run}: {geometric_mean(ratios):.2f} times the faster peer, at least "
            f"{min(ratios):.2f}"
        )
