"""What the engines take on trust from a frame, and what they say of the rest."""

import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from starlace import Detector, Graph, Index, InputError, Labeler
from starlace.labeling.data import Data
from starlace.tables import Encoder, read_table, table_bytes
from starlace.tables.columns import find_column
from starlace.tables.table import type_frame
from tests.tables import every_kind

HERE = Path(__file__).parent
AMOUNTS = [*np.random.default_rng(0).permutation(5000)[:199].tolist(), 10**9]


def people():
    rows = range(200)
    return pl.DataFrame({"user_id": list(rows), "email": [f"u{row}@x.org" for row in rows], "x": AMOUNTS})


@pytest.mark.parametrize("name", ["amount_paid", "bid", "grid", "valid", "zip", "key", "account", "number"])
@pytest.mark.parametrize("read", [type_frame, read_table])
def test_a_name_alone_hides_no_column(name, read):
    for cells in (AMOUNTS, list(map(str, AMOUNTS))):
        assert read(pl.DataFrame({name: cells, "x": 1.5})).kinds[name] == "number"


@pytest.mark.parametrize("name", ["id", "Shop ID", "shopId", "id_cliente", "userid", "UUID"])
def test_a_whole_word_that_says_id_is_enough(name):
    assert type_frame(pl.DataFrame({name: AMOUNTS, "x": 1.5})).kinds[name] == "id"


def test_whole_numbers_are_guessed_at_only_on_import():
    frame = pl.DataFrame(
        {"age": range(25), "zip": range(10_000, 90_000, 3200), "date": range(20240101, 20240126)}
    )
    assert list(type_frame(frame).kinds.values()) == ["number"] * 3
    assert list(read_table(frame).kinds.values()) == ["id", "id", "date"]
    assert type_frame(frame.rename({"age": "Unnamed: 0"})).kinds["Unnamed: 0"] == "id"


@pytest.mark.parametrize("fit", [Encoder.fit, Index.build, Detector().fit, Labeler])
def test_engines_name_the_columns_that_they_leave_out(fit):
    with pytest.warns(UserWarning, match=r"left out: 'user_id' \(named as an id\); 'email' \(names"):
        fit(people())


def test_columns_called_ids_by_the_caller_need_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Detector().fit(people(), kinds={"user_id": "number", "email": "id"})


def test_engines_never_load_the_importer():
    code = (
        "import sys, polars as pl, starlace as s;"
        "f = pl.DataFrame({'x': [str(i * i) for i in range(200)]});"
        "s.Index.build(f), s.Labeler(f), f.filter(s.Detector().fit(f).explain(f[-1:])[0].to_polars());"
        "assert 'starlace.tables.importing' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("as_index", [False, True])
def test_a_graph_finds_its_rows_by_a_node_column_or_a_named_index(as_index):
    frame = pd.DataFrame({"node": [2, 0, 1], "x": [1.5, 2.5, 4.0]})
    data = Data.read(
        frame.set_index("node") if as_index else frame, Graph([0, 1, 2], [0], [2]), None, None, 0
    )
    assert data.links.tolist() == [[1], [0]]


def test_a_named_index_is_an_id_and_an_unnamed_one_is_left_out():
    frame = pd.DataFrame({"shop": [7, 5, 6], "x": [1.0, 2.0, 4.0]}, index=[9, 8, 7])
    assert read_table(frame).frame.columns == ["shop", "x"]
    for indexed in (frame.set_index("shop"), frame.set_index("shop", drop=False)):
        table = read_table(indexed)
        assert (table.index, table.kinds) == (("shop",), {"shop": "id", "x": "number"})
        assert table.typed["shop"].to_list() == [7, 5, 6]
    assert Encoder.fit(frame.set_index("shop")).columns == ["x"]


def test_cells_that_do_not_fit_are_kept_as_typed():
    first = read_table(pl.DataFrame({"ok": ["yes", "no"], "n": ["1", "2"]}))
    later = pl.DataFrame({"ok": ["partly"], "n": ["pending"]})
    table = read_table(later, like=first.schema, lenient=True)
    assert (table.frame.row(0), table.typed.row(0)) == ((None, None), ("partly", "pending"))
    with pytest.raises(InputError, match="'pending' in row 1 is not a number"):
        read_table(later, like=first.schema)


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["Web", "web", "WEB"], 1),
        (["PayPal", "Paypal", "PAYPAL", "PayPal."], 1),
        (["ShAdR", "ShAdr", "S", "Sr", "SR"], 5),
        (["mW", "MW", "kW"], 3),
        (["5 mV", "5 MV", "mg/L", "Mg/L"], 4),
        (["Mbps", "MBps", "100Mb", "100MB"], 4),
        (["MA", "ma", "Ma", "10 mg", "10 MG", "ml", "mL"], 3),
    ],
)
def test_case_tells_codes_apart_but_not_words(cells, count):
    assert read_table(pl.DataFrame({"x": cells * 3})).frame["x"].n_unique() == count


def test_a_later_code_is_not_taken_for_a_known_one():
    first = read_table(pl.DataFrame({"x": ["ShAdR", "Web"] * 2}))
    later = read_table(pl.DataFrame({"x": ["ShAdr", "web"]}), like=first.schema)
    assert later.frame["x"].to_list() == ["ShAdr", "Web"]


def test_one_rule_finds_a_column():
    columns = ["Shop ID", "x", "X", "a-b", "a_b"]
    assert [find_column(name, columns) for name in ("shop_id", "X", "a_b")] == ["Shop ID", "X", "a_b"]
    with pytest.raises(InputError, match="could be any of the columns 'a-b', 'a_b'"):
        find_column("A B", columns)
    with pytest.raises(InputError, match="Did you mean 'Shop ID'"):
        find_column("shopp id", columns)


def test_an_encoder_of_format_1_gives_the_same_vectors():
    vectors = Encoder.load(HERE / "encoder-1.safetensors").transform(every_kind.rows())
    np.testing.assert_allclose(vectors, np.load(HERE / "encoder-1.npy"), atol=1e-6)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_refuses_frames_and_still_takes_arrays():
    frame = pl.DataFrame({"x": AMOUNTS, "y": ["a", "b"] * 100})
    index, detector, array = Index.build(frame), Detector().fit(frame), np.eye(3)
    plain = Index.build(array)
    calls = [index.search, detector.predict, Labeler, read_table, Graph.from_edges]
    calls += [lambda rows: table_bytes(rows, "csv"), lambda _: index.search([1, "a"])]
    if not (child := os.fork()):
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            for call in calls:
                with pytest.raises(RuntimeError, match="spawn"):
                    call(frame)
            plain.search(array, k=1)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs a list of threads")
def test_a_fork_before_any_table_was_used_may_use_them():
    code = (
        "import os, signal, sys, polars as pl; from starlace import Workspace\n"
        "from starlace.tables import Encoder, read_table\n"
        "if os.fork(): sys.exit(bool(os.wait()[1]))\n"
        "signal.alarm(60); Encoder.fit(read_table(pl.DataFrame({'x': ['a', 'b'] * 99})).frame)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
