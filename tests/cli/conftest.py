import io
import sys

import pytest

from starlace.cli import run
from tests.workspace.fixtures import built, linked, plain  # noqa: F401


@pytest.fixture
def starlace(capsys, monkeypatch, tmp_path):
    """Runs a command in `tmp_path`, and returns its standard output and error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        capsys.readouterr()
        found = run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    return command
