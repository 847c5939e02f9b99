"""Repeats the SSMGNN paper's experiment: yeast and human, queries of 4 to 32 nodes, against VF3.

    python -m benchmarks.ssmgnn DATA filters     candidates after each filter, and the sizes of the diagrams
    python -m benchmarks.ssmgnn DATA counts      every query at a limit of 100,000, checked
    python -m benchmarks.ssmgnn DATA times       all solutions against VF3, on one thread
    python -m benchmarks.ssmgnn DATA limited --vf3 BIN       the same at the limit

DATA holds yeast.graph, human.graph, queries/yeast/, queries/human/ and queries/expected.tsv. `times` needs
Linux, networkx and vf3py, which needs a newer libstdc++ than Debian 12's: put conda-forge's in LD_PRELOAD.
vf3py takes no limit, so `limited` runs the programs vf3 and vf3l in BIN. They are vf3lib's
(github.com/MiviaLab/vf3lib), changed so that FindAllMatchings stops at its 100,000th solution.
"""

import argparse
import csv
import math
import multiprocessing
import signal
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean, median
from time import perf_counter

import numpy as np

from benchmarks.matching.peers import run_vf3, write_for_vf3
from starlace import Graph, Matcher
from starlace.kernels.pool import single_blas
from starlace.matching.query import pattern_for
from starlace.matching.ssmgnn import Ssmgnn, train
from starlace.matching.ssmgnn.candidates import CandidateFilter
from starlace.matching.ssmgnn.operations import exists, list_keys
from starlace.matching.ssmgnn.skeleton import graph_skeleton

GRAPHS, SIZES, DEPTHS, LIMIT = ("yeast", "human"), (4, 8, 16, 32), (1, 2, 3, 4), 100_000
VERSUS = ("finish: VF3", "VF3L", "SSMGNN", "the faster VF3 / SSMGNN (both finish)")
LOADING_SECONDS = 0.2


def read_cells(data, name, every):
    """The graph, and for each query size its pairs of a query and what is known of its count."""
    with (data / "queries/expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["graph"] == name]
    cells = {
        size: [
            (Graph.read(data / "queries" / name / row["query"]), row["count"])
            for row in [row for row in rows if row["query"].startswith(f"q{size}_")][::every]
        ]
        for size in SIZES
    }
    return Graph.read(data / f"{name}.graph"), cells


def show(*cells):
    print(
        "|",
        " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def timed(function, *arguments):
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def filters(name, graph, cells, options):
    links = graph_skeleton(graph)
    patterns = [pattern_for(query, graph) for cell in cells.values() for query, _ in cell]
    plain = CandidateFilter(graph, links, train(graph, steps=0))
    sketches = [*map(plain.sketch, patterns)]

    def report(title, counts):
        show(name, title, fmean(np.concatenate([*counts])))

    report("label and degree", (np.diff(plain.by_label_and_degree(sketch).ends) for sketch in sketches))
    report("neighbour label counts", by_label_counts(plain, sketches))
    networks = {depth: train(graph, depth) for depth in DEPTHS}
    for depth, trained in networks.items():
        for state, network in ("untrained", train(graph, depth, steps=0)), ("trained", trained):
            found = map(CandidateFilter(graph, links, network).by_network, sketches)
            report(f"depth {depth}, {state}", (np.diff(ends) for _, ends in found))
    method = Ssmgnn(graph, networks[2])
    report("depth 2, trained, then regions", (in_some_region(method, pattern) for pattern in patterns))
    show("graph", "queries", "in one diagram", "roots", "regions", "diagram nodes", "region edges", "ratio")
    for size, cell in cells.items():
        sizes = np.array([region_sizes(method, pattern_for(query, graph)) for query, _ in cell])
        means = sizes.mean(axis=0).tolist()
        show(name, f"Q{size}", (sizes[:, 0] == 1).sum(), *means[1:], means[4] / means[3])


def by_label_counts(plain, sketches):
    """The classic filter: a candidate has at least as many neighbours of each label."""
    ones = np.eye(plain.classes.max() + 1, dtype=int)  # these graphs have a class for each label
    counts = plain.links @ ones[plain.classes]
    for sketch in sketches:
        needs = np.add.reduceat(
            ones[plain.label_classes[sketch.labels[sketch.neighbors]]], sketch.offsets[:-1]
        )
        codes, ends = plain.by_label_and_degree(sketch)
        found = np.split(codes, ends[1:-1])
        yield [(counts[nodes] >= need).all(axis=1).sum() for nodes, need in zip(found, needs, strict=True)]


def in_some_region(method, pattern):
    allowed = np.bitwise_or.reduce([region for region in method.regions(pattern) if region is not None])
    return [np.count_nonzero(allowed >> node & 1) for node in range(len(pattern.nodes))]


def region_sizes(method, pattern):
    plan, totals, nothing = method.regions(pattern).plan, np.zeros(5, int), np.empty(0, np.int64)
    for space, diagram in filter(None, method.symbolic.regions(plan)):
        top, roots = 3 * space.bits - 1, space.run(exists, diagram, 0, 2 * space.bits)
        rows = space.run(list_keys, diagram, top, 0, nothing)
        totals += (
            1,
            0,
            space.run(list_keys, roots, top, 2 * space.bits, nothing),
            node_count(space, diagram),
            rows,
        )
    totals[1] = np.diff(plan.ends)[plan.order[0]]
    return totals


def node_count(space, diagram):
    """Terminals included. Each takes one word."""
    seen, waiting = set(), [diagram]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += divmod(space.store.item(node >> 6), 1 << 32) if node & 63 else ()
    return len(seen)


def listing_time(matcher, query, expected, limit, timeout):
    """Seconds to list the matches, or infinity. A finished run must give the known count."""
    start = perf_counter()
    matches = matcher.find(query, limit, timeout, threads=1)
    count = 0
    for batch in matches.batches():
        count += len(batch)
        if perf_counter() - start > timeout:
            return math.inf
    seconds = perf_counter() - start
    if not matches.complete and count != limit:
        return math.inf
    check(count, expected, limit)
    return seconds


def counting_time(matcher, query, expected, timeout):
    count, seconds = timed(lambda: matcher.count(query, LIMIT, timeout, threads=1))
    if not count.complete and count.value != LIMIT:
        return math.inf
    check(count.value, expected, LIMIT)
    return seconds


def check(count, expected, limit=None):
    if expected.isdigit():
        assert count == min(int(expected), limit or math.inf), (count, expected)
    else:
        assert expected == "unknown" or count >= LIMIT, (count, expected)


def counts(name, graph, cells, options):
    matcher = Matcher(graph, "ssmgnn")
    listing_time(matcher, *cells[8][0], LIMIT, math.inf)  # compiles, and finds the twins
    for size, cell in cells.items():
        seconds = [listing_time(matcher, *case, LIMIT, options.timeout) for case in cell]
        show(name, f"Q{size}", f"{finished(seconds)} of {len(cell)} finish, all with the known count")


def as_networkx(graph):
    import networkx

    result = networkx.Graph()
    result.add_nodes_from((node, {"label": label}) for node, label in enumerate(graph.labels.to_list()))
    result.add_edges_from(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
    return result


def vf3_time(graph, query, expected, variant, timeout):
    """In a child process, since vf3py has no time-out. Its clock starts after it has compared the labels."""
    from vf3py import get_subgraph_monomorphisms

    result = multiprocessing.Value("d", math.inf, lock=False)

    def search():
        start = perf_counter()

        def same_label(one, other):
            nonlocal start
            signal.setitimer(signal.ITIMER_REAL, timeout)
            start = perf_counter()
            return one["label"] == other["label"]

        found = get_subgraph_monomorphisms(query, graph, same_label, return_integers=True, variant=variant)
        seconds = perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        check(len(found), expected)
        result.value = seconds

    child = multiprocessing.get_context("fork").Process(target=search)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGALRM), child.exitcode
    return result.value


def times(name, graph, cells, options):
    network, training = timed(train, graph)
    method, preparing = timed(Ssmgnn, graph, network)
    _, embedding = timed(network.embed_graph, method.filter.links, method.filter.classes)
    print(f"{name}: training {training:.1f} s; preparing {preparing:.2f} s, with embedding {embedding:.3f} s")
    ours, peer_graph = Matcher(graph, "ssmgnn", network=network), as_networkx(graph)
    listing_time(ours, *cells[8][0], LIMIT, math.inf)  # compiles, and finds the twins
    show("queries", *VERSUS)
    for size, cell in cells.items():
        peers = [
            [
                vf3_time(peer_graph, as_networkx(query), count, variant, options.timeout)
                for query, count in cell
            ]
            for variant in "BL"
        ]
        own = [listing_time(ours, *case, None, options.timeout) for case in cell]
        show(f"{name} Q{size}", *versus(peers, own))


def limited(name, graph, cells, options):
    network = train(graph)
    method, ours, default = Ssmgnn(graph, network), Matcher(graph, "ssmgnn", network=network), Matcher(graph)
    for matcher in ours, default:  # compiles, and finds the twins
        listing_time(matcher, *cells[8][0], LIMIT, math.inf)
    show(
        "queries",
        *VERSUS,
        "the same, counting",
        "median ms",
        "candidates and order ms",
        "regions ms",
        "default's median ms",
    )
    with tempfile.TemporaryDirectory() as folder:
        graph_file = write_for_vf3(graph, Path(folder, "graph"))
        for size, cell in cells.items():
            sides = [partial(program_time, options.vf3 / program, graph_file) for program in ("vf3", "vf3l")]
            sides += [partial(listing_time, matcher, limit=LIMIT) for matcher in (ours, default)]
            *peers, own, usual, counting = best_times(
                [*sides, partial(counting_time, ours)], cell, options.timeout, options.rounds
            )
            stages = zip(*(stage_times(method, pattern_for(query, graph)) for query, _ in cell), strict=True)
            medians = (f"{1000 * median(seconds):.3g}" for seconds in [own, *stages, usual])
            show(f"{name} Q{size}", *versus(peers, own), versus(peers, counting)[-1], *medians)


def best_times(sides, cell, timeout, rounds):
    """The sides take turns, since a shared machine's speed drifts. A time-out is not tried again."""
    best = np.array([[side(*case, timeout=timeout) for case in cell] for side in sides])
    for _ in range(rounds - 1):
        for i, j in np.argwhere(np.isfinite(best)):
            best[i, j] = min(best[i, j], sides[i](*cell[j], timeout=timeout))
    return best.tolist()


def program_time(program, graph_file, query, expected, timeout):
    query_file = write_for_vf3(query, graph_file.with_name("query"))
    result = run_vf3(program, graph_file, query_file, timeout + LOADING_SECONDS)
    if result is None or result[1] > timeout:
        return math.inf
    check(result[0], expected, LIMIT)
    return result[1]


def versus(peers, own):
    ratios = [
        min(two) / ours for *two, ours in zip(*peers, own, strict=True) if max(min(two), ours) < math.inf
    ]
    return *map(finished, [*peers, own]), f"{geometric_mean(ratios):.2g} ({len(ratios)})" if ratios else "-"


def stage_times(method, pattern):
    regions, planning = timed(method.regions, pattern)
    return planning, timed(list, regions)[1]


def finished(seconds):
    return sum(map(math.isfinite, seconds))


def main():
    parts = {part.__name__: part for part in (filters, counts, times, limited)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--every", type=int, default=1, help="take every Nth query")
    parser.add_argument("--timeout", type=float, default=1.0, help="seconds a query")
    parser.add_argument("--vf3", type=Path, help="the folder of vf3lib's programs")
    parser.add_argument("--rounds", type=int, default=3, help="`limited` takes the best of so many")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    options = parser.parse_args()
    if options.part == "limited" and not options.vf3:
        parser.error("limited needs --vf3")
    with single_blas():
        for name in options.graphs:
            parts[options.part](name, *read_cells(options.data, name, options.every), options)


if __name__ == "__main__":
    main()
