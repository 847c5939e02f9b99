import io
import json
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pytest

from starlace.cli import reporter, run
from starlace.cli.output import Format, cell, stream

HOSTILE = "\x1b[2J\x07\x9b31m\u202e[red]x[/]\r"


def python(script, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes)


def loaded_by(*arguments):
    """The modules that a command imports, once its kernels are compiled."""
    assert run(arguments) == 0
    script = (
        "import sys; from starlace.cli import run; print(run(sys.argv[1:]), *sys.modules, file=sys.stderr)"
    )
    _, err = python(script, *arguments).communicate()
    status, *modules = err.splitlines()[-1].split()
    assert status == "0" and "Compiling" not in err
    return set(modules)


def test_help_loads_no_heavy_library():
    script = """
import sys
from starlace.cli import run
assert run(["--help"]) == run(["build", "--help"]) == 0
print({"numba", "sklearn", "polars", "scipy", "numpy"} & set(sys.modules), file=sys.stderr)
"""
    out, err = python(script).communicate()
    assert err == "set()\n"
    assert all(command in out for command in ["build", "similar", "anomalies", "label", "match", "export"])


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [(["similar", "r000"], "numba"), (["anomalies"], "starlace.cypher"), (["labels"], "numba")],
)
def test_a_query_loads_only_what_it_needs_and_compiles_once(plain, arguments, unused):
    modules = loaded_by(arguments[0], str(plain.path), *arguments[1:])
    assert not {"sklearn", "pandas", "pyarrow", "filelock", unused} & modules


def test_a_build_without_text_loads_neither_scikit_learn_nor_pandas(tmp_path):
    rng = np.random.default_rng(0)
    pl.DataFrame(rng.normal(size=(200, 40))).write_csv(rows := tmp_path / "rows.csv")
    pl.DataFrame(rng.integers(200, size=(500, 2)), ["source", "target"]).write_csv(
        edges := tmp_path / "edges.csv"
    )
    arguments = ["build", str(rows), "--edges", str(edges), "--out", str(tmp_path / "w")]
    assert not {"sklearn", "pandas", "scipy.stats", "networkx"} & loaded_by(*arguments)


@pytest.mark.parametrize("format", Format)
def test_control_codes_and_markup_stay_text(capsys, format):
    frame = pl.DataFrame({HOSTILE: [HOSTILE, "=1+1"], "n": [-1, None]})
    stream([frame, frame.clear(), frame], format)
    out = capsys.readouterr().out
    assert all(letter.isprintable() or letter == "\n" for letter in out)
    assert out.count("[red]x[/]") == (6 if format == "json" else 3)
    if format == "json":
        assert json.loads(out) == frame.to_dicts() * 2
    if format == "csv":
        assert out.splitlines()[2::2] == ["'=1+1,"] * 2


@pytest.mark.parametrize(("format", "expected"), [("table", "a  b\n"), ("csv", "a,b\n"), ("json", "[]\n")])
def test_an_empty_result_keeps_its_shape(capsys, format, expected):
    stream([pl.DataFrame({"a": [], "b": []})], format)
    assert capsys.readouterr().out == expected


def test_numbers_are_short_but_amounts_keep_their_cents():
    values = [0.123456789, 1234567.891, 20000.0, 1e-9, 10**20, [1.0, 2.0, 3.0, 4.0], [0.5] * 384]
    assert list(map(cell, values)) == [
        "0.123457",
        "1234567.89",
        "20000",
        "1e-09",
        str(10**20),
        "[1, 2, 3, 4]",
        "[0.5, 0.5, 0.5, …]",
    ]


def test_only_long_work_gets_a_bar_and_compiling_is_said_once(monkeypatch):
    drawn = threading.Event()

    class Screen(io.StringIO):
        def write(self, text):
            if "[b]Slow" in text:
                drawn.set()
            return super().write(text)

    screen = Screen()
    monkeypatch.setattr(sys, "stderr", screen)
    for name, value in {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    shown = reporter.TerminalReporter()
    monkeypatch.setattr(reporter, "_PATIENCE", 3600)
    with shown.task("Quick", 5) as advance:
        advance(5)
    assert screen.getvalue() == ""
    monkeypatch.setattr(reporter, "_PATIENCE", 0.01)
    with shown.task("[b]Slow", 5):
        assert drawn.wait(60)
        shown.compiling("one")
        shown.compiling("two")
    assert screen.getvalue().count("Compiling") == 1


def test_a_closed_pipe_ends_the_command_quietly(plain):
    pattern = "MATCH (a)-[:SIMILAR]->(b)-[:SIMILAR]->(c)-[:SIMILAR]->(d)"
    with python("from starlace.cli import main; main()", "match", plain.path, pattern) as process:
        assert process.stdout.readline().split() == ["a", "b", "c", "d"]
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 141


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(
    "endless",
    [
        "while True: pass",
        "import hashlib; hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",  # like LLVM, it hears no signal
        "pl.LazyFrame({'a': range(10**6)}).join(pl.LazyFrame({'b': range(10**6)}), how='cross')"
        ".select((pl.col('a') * pl.col('b')).sum()).collect(engine='streaming')",
    ],
    ids=["python", "c", "polars"],
)
def test_ctrl_c_ends_a_command_wherever_it_is(endless):
    script = f"""
import os, signal, threading
from starlace.cli import app, main
signal.signal(signal.SIGINT, signal.default_int_handler)

@app.app.command()
def endless():
    import polars as pl
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    {endless}

main()
"""
    with python(script, "endless") as process:
        try:
            assert process.communicate(timeout=600) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGINT
