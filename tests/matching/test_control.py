"""Time-outs, cancelling, Ctrl-C, threads, pickling and bad options."""

import pickle
import threading
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor
from random import Random

import networkx as nx
import pytest

from starlace import Graph, InputError, Matcher
from tests.matching.cases import clique, graph_with_twins, path, simple_graph, tree_with_chords

LONG_PATH = "MATCH (a)" + "--()" * 20 + " WHERE a.id >= 0"


@pytest.fixture(scope="module")
def dense():
    """A long path occurs in it too often, and too irregularly, for any search to end."""
    matcher = Matcher(simple_graph(200, nx.gnp_random_graph(200, 0.3, seed=0).edges))
    for pattern in (path(21), LONG_PATH):  # compiles
        matcher.count(pattern, limit=1)
    return matcher


@pytest.mark.parametrize("pattern", [path(21), LONG_PATH, LONG_PATH.replace("MATCH", "MATCH (z),")])
def test_a_time_out_gives_a_lower_bound(dense, pattern):
    count = dense.count(pattern, timeout=0.05, threads=2)
    assert count.value > 0 and not count.complete


def test_a_time_out_ends_a_stream_and_a_returned_count(dense):
    matches = dense.find(LONG_PATH, timeout=0.05)
    assert sum(map(len, matches.batches())) > 0 and not matches.complete
    matches = dense.find(f"{LONG_PATH} RETURN count(*)", timeout=0.05)
    assert not list(matches.rows()) and not matches.complete


def test_a_time_out_reaches_the_choice_among_parallel_edges():
    sources = [node for node in range(5) for _ in range(500)]
    graph = Graph(6, sources, [node + 1 for node in sources], edge_attributes={"n": range(2500)})
    text = "MATCH ()-[p]->()-[q]->()-[r]->()-[s]->()-[t]->() WHERE p.n + q.n + r.n + s.n + t.n < 0"
    assert Matcher(graph).count(text, timeout=0.05) == (0, False)


@pytest.mark.parametrize("pattern", [path(21), LONG_PATH])
def test_another_thread_can_cancel(dense, pattern):
    cancel = threading.Event()
    threading.Timer(0.05, cancel.set).start()
    assert not dense.count(pattern, cancel=cancel).complete


@pytest.mark.parametrize("pattern", [path(21), LONG_PATH])
def test_ctrl_c_leaves_the_matcher_usable(dense, pattern):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, interrupt_main).start()
        dense.count(pattern, threads=2)
    assert dense.count(path(2)) == (2 * dense.graph.edge_count, True)


def test_threads_can_share_a_matcher_and_a_pickled_one_agrees():
    random = Random(0)
    matcher = Matcher(graph_with_twins(random, 50, 0.2, "AB"))
    patterns = [tree_with_chords(random, 7, "AB") for _ in range(20)]
    counts = [matcher.count(pattern) for pattern in patterns]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(matcher.count, patterns)) == counts
    pickled = pickle.dumps(matcher)
    assert len(pickled) < 100_000
    assert list(map(pickle.loads(pickled).count, patterns)) == counts


@pytest.mark.parametrize(
    "option",
    [
        {"limit": -1},
        {"limit": 1.5},
        {"timeout": -1},
        {"timeout": float("nan")},
        {"timeout": "1"},
        {"threads": 0},
        {"part": (2, 2)},
        {"part": 1},
    ],
)
def test_bad_options_are_named(option):
    matcher = Matcher(clique(3))
    for call in (matcher.count, matcher.find):
        with pytest.raises(InputError, match=next(iter(option))):
            call(path(2), **option)


def test_bad_graphs_and_patterns_get_a_remedy():
    with pytest.raises(InputError, match="from_networkx"):
        Matcher(nx.path_graph(3))
    with pytest.raises(InputError, match="'auto' or 'ssmgnn'"):
        Matcher(clique(3), "vf3")
    with pytest.raises(InputError, match="from_networkx"):
        Matcher(clique(3)).count(nx.path_graph(2))
    with pytest.raises(InputError, match="1 to 64 nodes"):
        Matcher(clique(3)).count(Graph(0, [], []))
    with pytest.raises(InputError, match="at most 64 nodes"):
        Matcher(clique(3)).find("MATCH ()" + "--()" * 64)
