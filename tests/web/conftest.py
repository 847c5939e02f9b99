import shutil

import httpx
import pytest

from starlace import Workspace
from tests.web import oddities
from tests.web.serving import laid_out, serving


@pytest.fixture(scope="session")
def odd_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "odd"
    kinds = {"owner": "id", "serial": "number"}
    laid_out(Workspace.create(folder, *oddities.tables(), id="account", kinds=kinds, ignore=["serial"]))
    return folder


@pytest.fixture
def odd(odd_original, tmp_path):
    """The folder of a workspace that the test may change."""
    return shutil.copytree(odd_original, tmp_path / "odd")


@pytest.fixture
def workspace(odd):
    return Workspace.open(odd)


@pytest.fixture
def server(odd):
    with serving(odd) as server:
        yield server


@pytest.fixture
def api(server):
    headers = {"Authorization": f"Bearer {server.keys.token}"}
    with httpx.Client(
        base_url=f"{server.address}/api", headers=headers, trust_env=False, timeout=None
    ) as client:
        yield client
