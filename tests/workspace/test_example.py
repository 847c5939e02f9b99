import runpy
from pathlib import Path


def test_the_example_finds_the_planted_rings(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "payment_rings.py"), run_name="__main__")
    out = capsys.readouterr().out
    assert "Found 5 of the 5 other planted rings" in out
    assert out.count("by chance") <= 2
