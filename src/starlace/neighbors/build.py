"""Building a graph: number the nodes, choose codes, link, and measure."""

from dataclasses import replace

import numpy as np

from starlace import progress
from starlace.neighbors import calibration
from starlace.neighbors.calibration import Search
from starlace.neighbors.centroids import number_nodes
from starlace.neighbors.codes import encode
from starlace.neighbors.compression import choose_codec, no_codes
from starlace.neighbors.linking import Linker
from starlace.neighbors.options import Options
from starlace.neighbors.probes import NO_NODES, Truth, blends, truth_of_nodes, truth_of_queries
from starlace.neighbors.ssg import SSG, History
from starlace.neighbors.structures import Space
from starlace.neighbors.vectors import Vectors

PROBES = 256  # of each kind
FEW_NODES = 2000  # below this, which takes rows that are mostly copies, nothing is measured


def build_graph(vectors: Vectors, inner: bool, options: Options, threads: int | None) -> SSG:
    """Some nodes join only at the end, so that the graph is measured on rows that it has not seen."""
    random = np.random.default_rng(options.seed)
    with progress.task("Ordering rows"):
        rows, copies, navigating, entries, outliers = number_nodes(
            vectors, options.navigating, random, threads
        )
    absent, truth, unlike = NO_NODES, None, []
    if len(rows) >= FEW_NODES:
        others = np.delete(np.arange(len(rows), dtype=np.uint32), np.append(navigating, entries))
        absent = random.choice(others, PROBES, replace=False)
        kinds = [vectors[rows[absent]], *blends(vectors, rows, PROBES, inner, random)]
        truth, *unlike = truth_of_queries(vectors, kinds, np.delete(rows, absent), inner, threads)
    with progress.task("Compressing rows"):
        codec = choose_codec(vectors, truth, inner, random) if truth else no_codes(vectors.shape[1])
        codes = encode(codec, vectors, rows, threads, vectors.graph_folder)
    space = Space(vectors.table, rows, codes, codec.bits)

    linker = Linker(vectors, space, navigating, entries, options.angle, inner, threads)
    links = linker.draft(absent, random)
    unmeasured = calibration.unmeasured()
    graph = SSG(vectors, space, codec, links, copies, inner, unmeasured, unmeasured, History(0, 0, 0, 0))
    suited = calibration.candidates_for(trial(graph, truth, threads), truth) if truth else 32
    candidates = options.candidates or suited
    degree = options.degree or (32 if candidates <= 32 else 48 if candidates <= 96 else 64)
    links = linker.refine(links.edges, absent, candidates, degree)
    graph = replace(graph, links=links, history=History(candidates, degree, len(vectors), len(rows)))
    if truth:
        graph = replace(graph, reach=0.0 if inner else calibration.usual_reach(truth))
        own = measure(graph, [truth], threads)
        graph = replace(graph, row_recalls=own, recalls=np.minimum(own, measure(graph, unlike, threads)))
    return replace(graph, links=linker.add(links.edges, absent, outliers, candidates, degree))


def calibrated(graph: SSG, queries: np.ndarray | None, seed: int, threads: int | None) -> SSG:
    """The graph with the recalls of these queries or, with none, of the stand-ins that a build uses."""
    vectors, rows, random = graph.vectors, graph.space.rows, np.random.default_rng(seed)
    if len(rows) < FEW_NODES:
        return graph
    kinds = blends(vectors, rows, PROBES, graph.inner, random) if queries is None else [queries]
    truths = truth_of_queries(vectors, kinds, rows, graph.inner, threads)
    if queries is None:
        nodes = random.choice(len(rows), PROBES, replace=False).astype(np.uint32)
        truths.append(truth_of_nodes(vectors, rows, nodes, graph.inner, threads))
    return replace(graph, recalls=measure(graph, truths, threads))


def measure(graph: SSG, truths: list[Truth], threads: int | None) -> np.ndarray:
    """The recalls of whichever kind of query does worst, for each pool and each k."""
    with progress.task("Measuring recall"):
        nodes = len(graph.space.rows)
        tables = [calibration.measure(trial(graph, truth, threads), truth, nodes) for truth in truths]
    return np.min(tables, axis=0)


def trial(graph: SSG, truth: Truth, threads: int | None) -> Search:
    """A search for the probes among the nodes: without copies, unlinked rows, or a probe's own node."""
    distinct = replace(graph, copies=np.zeros(len(graph.vectors), np.uint32))

    def search(probes: np.ndarray, k: int, pool: int) -> np.ndarray:
        hidden = truth.hidden[probes] if len(truth.hidden) else NO_NODES
        found, scores, _ = distinct.search(truth.queries[probes], k, pool, threads, hidden=hidden)
        scores[found[:, -1] < 0] = np.inf
        return scores

    return search
