"""Building a graph and adding to it: number the nodes, choose codes, link, and measure."""

from dataclasses import replace

import numpy as np

from starlace import progress
from starlace.neighbors import calibration
from starlace.neighbors.calibration import Search, Truth, find_truth, pool_for
from starlace.neighbors.centroids import number_nodes
from starlace.neighbors.codes import encode
from starlace.neighbors.compression import MAX_DEPTH, choose_codec, no_codes, rank_depth
from starlace.neighbors.linking import Linker
from starlace.neighbors.options import Options
from starlace.neighbors.ssg import SSG, History
from starlace.neighbors.structures import Links, Space
from starlace.storage.arrays import aligned_empty

_PROBES = 1000
_FEW_NODES = 2000  # below this, which takes rows that are mostly copies, nothing is measured
_UNMEASURED = 1000  # new nodes that may go without a measurement
_NEW_PROBES = 256
_DRIFT = 1.6  # a pool must grow by this much to stand out from the noise in measuring new nodes


def build_graph(vectors: np.ndarray, inner: bool, options: Options, threads: int | None) -> SSG:
    """Some nodes join only at the end, so that the graph is measured on queries that it has not seen."""
    random = np.random.default_rng(options.seed)
    with progress.task("Ordering rows"):
        rows, copies, navigating, outliers = number_nodes(vectors, options.navigating, random, threads)
    absent, truth = np.zeros(0, np.uint32), None
    if len(rows) >= _FEW_NODES:
        others = np.delete(np.arange(len(rows), dtype=np.uint32), navigating)
        absent = random.choice(others, min(len(rows) // 8, _PROBES), replace=False)
        truth = find_truth(vectors, absent, rows[absent], np.delete(rows, absent), inner, threads)
    with progress.task("Compressing rows"):
        codec = choose_codec(vectors, truth, inner, random) if truth else no_codes(vectors.shape[1])
        space = Space(vectors, rows, encode(codec, vectors, rows, threads), codec.bits)

    linker = Linker(space, navigating, options.angle, inner, threads)
    links = Links(linker.draft(absent, random), navigating)
    graph = SSG(space, codec, links, copies, inner, calibration.unmeasured(), History(0, 0, 0, 0))
    suited = calibration.candidates_for(_trial(graph, truth, threads), truth) if truth else 32
    candidates = options.candidates or suited
    degree = options.degree or (32 if candidates <= 64 else 64)
    links = Links(linker.refine(links.edges, absent, candidates, degree), navigating)
    graph = replace(graph, links=links, history=History(candidates, degree, len(vectors), len(rows)))
    if truth:
        graph = replace(graph, reach=0.0 if inner else calibration.usual_reach(truth))
        graph = replace(graph, recalls=_measure(graph, truth, threads))
    return replace(graph, links=linker.add(links.edges, absent, outliers, candidates, degree))


def extend_graph(graph: SSG, options: Options, threads: int | None) -> SSG | None:
    """A graph with all the rows linked in, or `None` if the codes do not suit the new ones."""
    vectors, codec, history, first = graph.space.vectors, graph.codec, graph.history, len(graph.copies)
    random = np.random.default_rng([options.seed, first])
    new = number_nodes(vectors[first:], min((len(vectors) - first) // 256 + 1, 64), random, threads)
    rows, truth = np.concatenate([graph.space.rows, new.rows + first]), None
    if len(rows) - history.measured > _UNMEASURED:
        unmeasured = np.arange(history.measured, len(rows), dtype=np.uint32)
        probes = random.choice(unmeasured, _NEW_PROBES, replace=False)
        truth = find_truth(vectors, probes, rows[probes], rows, graph.inner, threads)
        if codec.bits and rank_depth(codec, vectors, truth, graph.inner) > MAX_DEPTH:
            return None
    codes = aligned_empty((len(rows), codec.size), np.uint8)
    np.concatenate([graph.space.codes, encode(codec, vectors, new.rows + first, threads)], out=codes)
    space, old = Space(vectors, rows, codes, codec.bits), len(graph.space.rows)

    linker = Linker(space, graph.links.navigating, options.angle, graph.inner, threads)
    edges, nodes = linker.no_edges(history.degree), np.arange(old, len(rows), dtype=np.uint32)
    edges[:old] = graph.links.edges
    links = linker.add(edges, random.permutation(nodes), nodes, history.candidates, history.degree)
    copies = np.concatenate([graph.copies, np.where(new.copies > 0, new.copies + first, 0)])
    graph = replace(graph, space=space, links=links, copies=copies)
    return _rechecked(graph, truth, threads) if truth else graph


def _trial(graph: SSG, truth: Truth, threads: int | None) -> Search:
    """A search for the probes, with each one's own node hidden and copies left out."""
    distinct, queries = replace(graph, copies=np.zeros_like(graph.copies)), graph.space.vectors[truth.probes]

    def search(probes: np.ndarray, k: int, pool: int) -> np.ndarray:
        found, scores, _ = distinct.search(queries[probes], k, pool, threads, hidden=truth.nodes[probes])
        scores[found[:, -1] < 0] = np.inf
        return scores

    return search


def _measure(graph: SSG, truth: Truth, threads: int | None) -> np.ndarray:
    with progress.task("Measuring recall"):
        return calibration.measure(_trial(graph, truth, threads), truth, len(graph.space.rows))


def _rechecked(graph: SSG, truth: Truth, threads: int | None) -> SSG:
    """Take the recalls of new nodes where those are clearly harder to search than the first ones."""
    recalls = np.minimum(graph.recalls, _measure(graph, truth, threads))
    harder = any(pool_for(recalls, 10, recall) > _DRIFT * graph.pool(10, recall) for recall in (0.95, 0.99))
    history = graph.history._replace(measured=len(graph.space.rows))
    return replace(graph, recalls=recalls if harder else graph.recalls, history=history)
