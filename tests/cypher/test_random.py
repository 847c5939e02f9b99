"""Seeded random queries on multigraphs, against the brute-force interpreter."""

from dataclasses import replace
from random import Random

import pytest

from starlace import Matcher
from starlace.cypher.parsing import parse
from tests.cypher.cases import Writer, random_store
from tests.cypher.oracle import Interpreter, rank
from tests.cypher.tck import graph_of


def check_seed(seed):
    random = Random(seed)
    store = random_store(random)
    matcher = Matcher(replace(graph_of(store), directed=store.directed))
    for _ in range(4):
        writer = Writer(random)
        text = writer.query()
        try:
            expected = [rank(row) for row in Interpreter(store).run(parse(text).parts[0], [{}])]
            found = [rank(row) for row in matcher.query(text).to_dicts()]
            assert found == expected if writer.in_order else sorted(found) == sorted(expected)
            assert matcher.count(text) == (len(expected), True)
        except BaseException as error:
            error.add_note(f"seed {seed}: {text}")
            raise


def test_queries_agree_with_brute_force():
    for seed in range(80):
        check_seed(seed)


@pytest.mark.kernels
def test_rows_may_come_in_any_batches(monkeypatch):
    for name in ["streams.BATCH", "planning.projection.BATCH", "planning.totals._POOL"]:
        monkeypatch.setattr(f"starlace.cypher.{name}", 3)
    monkeypatch.setattr("starlace.matching.joins.engine._CELLS_A_BATCH", 1)
    for seed in range(1000, 1025):
        check_seed(seed)
