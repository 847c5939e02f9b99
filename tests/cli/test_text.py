import json

from starlace.cli import run
from tests.workspace.test_text import tickets


def test_from_a_file_to_a_search(capsys, monkeypatch, tmp_path, model_folder):
    def starlace(*arguments):
        assert run(list(arguments)) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    tickets().write_csv("tickets.csv")
    for model in ("words", "Xenova/all-MiniLM-L6-v2"):
        assert f"feature, by {model}" in starlace("build", "tickets.csv", "--out", "w", "--text-model", model)
        shown = ["--show", "amount", "--show", "Note", "--format", "json"]
        hits = json.loads(starlace("similar", "w", "--text", "my password", "-k", "3", *shown))
        assert [list(hit) for hit in hits] == [["query", "id", "distance", "note", "amount"]] * 3
        assert all("password" in hit["note"] for hit in hits)
    assert "feature, by words" in starlace("build", "w", "--text-model", "words")
    assert "says ticket" in starlace("similar", "w", "t0")
