"""Labelled queries on the protein graphs yeast, human and HPRD, and on WordNet."""

import csv
import math
import re
import tarfile
from argparse import Namespace
from collections import Counter
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.matching.measure import (
    LIMIT,
    Case,
    Pair,
    against_daf,
    check,
    prepared,
    show,
    show_pairs,
    timed,
)
from benchmarks.matching.peers import LISTERS, Lister
from starlace import Graph, Matcher

GRAPHS = ("yeast", "human")


def paper_cases(folder: Path, name: str) -> list[Case]:
    """The 200 queries on one graph, smallest first."""
    with (folder / "queries" / "expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["graph"] == name]
    cases = []
    for row in rows:
        query, count = Graph.read(folder / "queries" / name / row["query"]), row["count"]
        cell = f"{name} {row['query'].rpartition('_')[0].replace('_', ' ').capitalize()}"
        cases.append(
            Case(cell, query, int(count) if count.isdigit() else None, LIMIT * count.startswith(">="))
        )
    return sorted(cases, key=lambda case: case.query.node_count)


def published_cases(folder: Path, name: str) -> list[Case]:
    """The queries on yeast or HPRD for which other projects have published totals."""
    (counts,) = (folder / "published").glob(f"{name}_counts.*")
    totals = re.findall(r"^(\w+).*[ :](\d+)$", counts.read_text(), re.MULTILINE)
    with (
        TemporaryDirectory() as place,
        tarfile.open(folder / "published" / f"{name}_queries.tar.gz") as archive,
    ):
        archive.extractall(place, filter="data")
        return [
            Case(f"{name}, published", Graph.read(Path(place, "query_graph", f"{query}.graph")), int(total))
            for query, total in totals
        ]


def _matcher(folder: Path, name: str, cases: list[Case]) -> Matcher:
    return prepared(name, Graph.read(folder / f"{name}.graph"), cases[-1].query)


def limit(options: Namespace) -> None:
    folder, pairs = options.data / "matching", []
    for name in GRAPHS:
        cases = paper_cases(folder, name)[:: options.every]
        pairs += against_daf(_matcher(folder, name, cases), cases, options.daf, options.timeout)
    show_pairs(pairs, "DAF", options.timeout)


def wordnet(options: Namespace) -> None:
    files = sorted((options.data / "query_graph").rglob("*.graph"), key=lambda file: file.name)
    queries = sorted(map(Graph.read, files[:: options.every]), key=lambda query: query.node_count)
    cases = [Case(f"Q{query.node_count}", query) for query in queries]
    matcher = prepared("WordNet", Graph.read(options.data / "data_graph" / "wordnet.graph"), queries[-1])
    show_pairs(against_daf(matcher, cases, options.daf, options.timeout), "DAF", options.timeout)


def totals(options: Namespace) -> None:
    folder = options.data / "matching"
    sets = [(name, paper_cases) for name in GRAPHS] + [(name, published_cases) for name in ("yeast", "hprd")]
    for name, read in sets:
        cases = read(folder, name)[:: options.every]
        matcher, finished, largest = _matcher(folder, name, cases), Counter(), 0
        for case in cases:
            count, seconds = timed(matcher.count, case.query, timeout=options.timeout, threads=1)
            if count.complete:
                check(case, count.value, math.inf)
                largest = max(largest, count.value)
            finished[case.cell] += count.complete and seconds <= options.timeout
        for cell, size in Counter(case.cell for case in cases).items():
            show(cell, f"{finished[cell]} of {size}")
        show("together", f"{finished.total()} of {len(cases)}", f"largest total {largest:.1e}")


def engines(options: Namespace) -> None:
    """What the bitset engine gains over the general one, at the limit and for exact totals."""
    folder, pairs = options.data / "matching", []
    for name in GRAPHS:
        cases = paper_cases(folder, name)[:: options.every]
        matchers = _matcher(folder, name, cases), _matcher(folder, name, cases)
        matchers[1]._strategy.bitset = None
        for task, most in ("At the limit", LIMIT), ("Exact totals", None):
            runs = [[_count(matcher, case, most, options.timeout) for case in cases] for matcher in matchers]
            pairs += [Pair(task, *seconds) for seconds in zip(*runs, strict=True)]
    show_pairs(pairs, "the general engine", options.timeout)


def _count(matcher: Matcher, case: Case, most: int | None, timeout: float) -> float | None:
    count, seconds = timed(matcher.count, case.query, most, timeout, threads=1)
    if not count.complete and count.value != most:
        return None
    check(case, count.value, most or math.inf)
    return seconds if seconds <= timeout else None


def listing(options: Namespace) -> None:
    """Every side ends up holding all its matches: we as arrays of ids, and again as Python tuples."""
    folder, pairs, slowdowns, finished = options.data / "matching", [], [], Counter()
    for name in GRAPHS:
        cases = paper_cases(folder, name)[:: options.every]
        matcher = _matcher(folder, name, cases)
        runs = [_list(matcher, case, options.timeout) for case in cases]
        slowdowns += [tuples / arrays for arrays, tuples in runs if arrays]
        listers = {library: Lister(library, matcher.graph) for library in LISTERS}
        for case, (seconds, _) in zip(cases, runs, strict=True):
            best = None
            for library, lister in listers.items():  # a peer is stopped once it cannot be the fastest
                if result := lister.run(case.query, LIMIT, best or options.timeout):
                    check(case, result[0], LIMIT)
                    if best is None or result[1] < best:
                        best, winner = result[1], library
            finished[winner if best else "none"] += 1
            pairs.append(Pair(case.cell.rpartition(" ")[0], seconds, best))
    show_pairs(pairs, "the fastest peer", options.timeout)
    print(f"Fastest peer: {dict(finished)}. Tuples over arrays: {geometric_mean(slowdowns):.1f}")


def _list(matcher: Matcher, case: Case, timeout: float) -> tuple[float | None, float]:
    ids, arrays = timed(
        lambda: [batch.ids for batch in matcher.find(case.query, LIMIT, timeout, threads=1).batches()]
    )
    rows, tuples = timed(lambda: list(matcher.find(case.query, LIMIT, timeout, threads=1).rows()))
    if arrays >= timeout:
        return None, tuples
    check(case, sum(map(len, ids)), LIMIT)
    check(case, len(set(rows)), LIMIT)
    return arrays, tuples
