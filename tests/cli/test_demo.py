import re
import shlex

import pytest

from starlace import Workspace
from starlace.cli import run
from starlace.cli.demo.stdlib import write_tables

LIBRARY = {
    "top.py": "import box.lid, absent\n\ndef f():\n    return f()\n",
    "box/__init__.py": "from . import lid\nfrom top import f\n",
    "box/lid.py": "class Lid:\n    import box.lid\n",
    "box/deep/__init__.py": "from ..lid import Lid\n",
    "box/tests/__init__.py": "import top\n",
    "scripts/not_a_package.py": "import top\n",
}


def test_modules_and_imports_of_a_small_library(tmp_path):
    for name, text in LIBRARY.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    write_tables(tmp_path / "modules.csv", tmp_path / "imports.csv", tmp_path)
    assert [line.split(",")[:5] for line in (tmp_path / "modules.csv").read_text().splitlines()] == [
        ["module", "package", "lines", "functions", "classes"],
        ["box", "box", "2", "0", "0"],
        ["box.deep", "box", "1", "0", "0"],
        ["box.lid", "box", "2", "0", "1"],
        ["top", "(single file)", "4", "1", "0"],
    ]
    links = (tmp_path / "imports.csv").read_text().split()[1:]
    assert links == ["box,box.lid", "box,top", "box.deep,box.lid", "top,box.lid"]


@pytest.mark.parametrize("name", ["modules.csv", "imports.csv"])
def test_a_file_of_the_user_is_not_overwritten(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert run(["demo", "--out", str(tmp_path)]) == 2
    assert "--out" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


def test_the_screen_is_true_its_commands_work_and_labels_survive_a_second_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["demo"]) == 0
    screen = capsys.readouterr().out
    workspace = Workspace.open("starlace-demo/workspace")

    links = set(workspace.links().iter_rows())
    turns = sum((c, a) in links for a, b in links for middle, c in links if middle == b)
    assert f"occurs {turns // 3:,} times" in screen
    assert workspace.anomalies(1)["rule"][0] in screen
    assert "package" not in workspace.recipe.features

    offered = [shlex.split(line) for line in screen.partition("Try next")[2].splitlines()[1:]]
    commands = [words[words.index("starlace-demo/workspace") - 1 :] for words in offered]
    assert [command[0] for command in commands] == ["similar", "anomalies", "match", "label", "serve"]
    assert [run(command) for command in commands[:3]] == [0, 0, 0]

    taught = workspace.labels()["id"][0]
    workspace.teach([taught], ["mine"])
    assert run(["demo"]) == 0
    assert workspace.row(taught)["label"] == "mine"
    assert re.findall(r"\d+%", capsys.readouterr().out) == re.findall(r"\d+%", screen)
