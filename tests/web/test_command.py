"""`starlace serve`, as a process."""

import os
import re
import signal
import socket
import sys

import httpx

from starlace import cli
from tests.web.serving import command


def test_it_starts_a_browser_without_the_token_logs_nothing_and_stops_on_ctrl_c(odd):
    browser = f'"{sys.executable}" -c "import sys; print(sys.argv[1])" %s'
    with command(odd, env={**os.environ, "BROWSER": browser}) as (process, url):
        address, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/#token=([\w-]{32})", url).groups()
        opened = process.stdout.readline()
        assert opened.startswith(f"{address}/#ticket=") and token not in opened
        headers = {"Authorization": f"Bearer {token}"}
        response = httpx.get(f"{address}/api/row?id=007", headers=headers, trust_env=False, timeout=None)
        assert response.json()["id"] == "007"
        process.send_signal(signal.SIGINT)
        printed, said = process.communicate()
    assert (process.returncode, printed) == (130, "")
    assert not re.search(f"{token}|007|Traceback", said.replace(str(odd), ""))


def test_a_busy_port_is_named(odd, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cli.run(["serve", str(odd), "--port", str(port), "--no-browser"]) == 2
    assert f"Port {port} is in use" in capsys.readouterr().err


def test_a_missing_extra_is_named(odd, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert cli.run(["serve", str(odd)]) == 2
    assert "pip install '.[web]'" in capsys.readouterr().err


def test_a_missing_workspace_is_named(tmp_path, capsys):
    assert cli.run(["serve", str(tmp_path)]) == 2
    assert "There is no workspace" in capsys.readouterr().err
