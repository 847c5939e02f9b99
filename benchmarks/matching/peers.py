"""The peers of the matching benchmarks. Each runs on one thread."""

import importlib
import multiprocessing
import re
import subprocess
import time
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from starlace import Graph

LISTERS = ("vf3py", "igraph", "rustworkx")


def write_for_daf(graph: Graph, path: Path) -> Path:
    nodes = (f"v {node} {label}\n" for node, label in enumerate(_labels(graph)))
    edges = (f"e {source} {target}\n" for source, target in _edges(graph))
    path.write_text(f"t {graph.node_count} {graph.edge_count}\n{''.join(nodes)}{''.join(edges)}")
    return path


def run_daf(program: Path, graph: Path, query: Path, limit: int, timeout: float) -> tuple[int, float] | None:
    """DAF's count and the seconds that it prints, which leave out loading the graph. None on a time-out."""
    command = [program, "-d", graph, "-q", query, "-m", str(limit)]
    if (output := _output(command, timeout)) is None:
        return None
    count, milliseconds = re.findall(r"(?:#Matches|Total time): (\S+)", output)
    return min(int(count), limit), float(milliseconds) / 1000


def write_for_vf3(graph: Graph, path: Path) -> Path:
    rows: list[list[str]] = [[] for _ in range(graph.node_count)]
    for source, target in _edges(graph):
        rows[source].append(f"{source} {target}\n")
    nodes = (f"{node} {label}\n" for node, label in enumerate(_labels(graph)))
    edges = (f"{len(row)}\n{''.join(row)}" for row in rows)
    path.write_text(f"{graph.node_count}\n{''.join(nodes)}{''.join(edges)}")
    return path


def run_vf3(program: Path, graph: Path, query: Path, timeout: float) -> tuple[int, float] | None:
    """Like `run_daf`, for vf3lib. Its time also leaves out sorting the nodes into classes."""
    command = [program, "-u", "-e", "-r", "0", query, graph]
    if (output := _output(command, timeout)) is None:
        return None
    count, _, seconds = output.split()
    return int(count), float(seconds)


def _output(command: list[Any], timeout: float) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=True).stdout
    except subprocess.TimeoutExpired:
        return None


class Lister:
    """A library that lists matches. It runs in a child process, since not all of them can be stopped."""

    def __init__(self, library: str, graph: Graph) -> None:
        self.module = importlib.import_module(library)
        self.convert, self.list = {
            "vf3py": (self._networkx, self._vf3py),
            "igraph": (self._igraph, self._vf2),
            "rustworkx": (self._rustworkx, self._vf2pp),
        }[library]
        self.graph = self.convert(graph)

    def run(self, query: Graph, limit: int, timeout: float) -> tuple[int, float] | None:
        """The number of matches listed and the seconds that it took, or None on a time-out."""
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=self._time, args=(query, limit, sender))
        child.start()
        sender.close()
        receiver.recv()
        result = receiver.recv() if receiver.poll(timeout) else None
        child.kill()
        child.join()
        return result

    def _time(self, query: Graph, limit: int, sender: Connection) -> None:
        pattern = self.convert(query)
        sender.send("starting")
        start = time.perf_counter()
        matches = self.list(pattern, limit)
        sender.send((min(len(matches), limit), time.perf_counter() - start))

    def _networkx(self, graph: Graph) -> Any:
        converted = importlib.import_module("networkx").Graph()
        converted.add_nodes_from((node, {"label": label}) for node, label in enumerate(_labels(graph)))
        converted.add_edges_from(_edges(graph))
        return converted

    def _vf3py(self, pattern: Any, limit: int) -> list[Any]:
        """It takes no limit."""
        return self.module.get_subgraph_monomorphisms(pattern, self.graph, node_match=lambda a, b: a == b)

    def _igraph(self, graph: Graph) -> Any:
        return self.module.Graph(graph.node_count, _edges(graph)), _labels(graph)

    def _vf2(self, pattern: Any, limit: int) -> list[Any]:
        matches = []

        def keep(_graph: Any, _pattern: Any, _inverse: Any, match: Any) -> bool:
            matches.append(match)
            return len(matches) < limit

        self.graph[0].subisomorphic_vf2(pattern[0], color1=self.graph[1], color2=pattern[1], callback=keep)
        return matches

    def _rustworkx(self, graph: Graph) -> Any:
        converted = self.module.PyGraph()
        converted.add_nodes_from(_labels(graph))
        converted.add_edges_from_no_data(_edges(graph))
        return converted

    def _vf2pp(self, pattern: Any, limit: int) -> list[Any]:
        options = {"node_matcher": int.__eq__, "subgraph": True, "induced": False, "id_order": False}
        return list(islice(self.module.vf2_mapping(self.graph, pattern, **options), limit))


def _labels(graph: Graph) -> list[int]:
    return [int(name) for name in graph.labels.to_list()]


def _edges(graph: Graph) -> list[tuple[int, int]]:
    return list(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
