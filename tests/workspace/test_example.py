import runpy
from pathlib import Path

import polars as pl


def test_the_example_finds_the_planted_rings(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "payment_rings.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert "Found 5 of the 5 other planted rings" in out
    assert out.count("by chance") <= 2


def test_the_example_goes_from_a_log_to_a_case_file(capsys, tmp_path):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "card_log.py"))["investigate"](tmp_path)
    assert "also used by 9002, 9003, 9004." in capsys.readouterr().out
    assert pl.read_excel(tmp_path / "case.xlsx", sheet_name="rows").height == 10
