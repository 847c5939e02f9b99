import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from starlace import Workspace
from starlace.cli.demo.stdlib import write_tables
from tests.web.serving import laid_out

PATIENCE = 120_000  # milliseconds; a first request may compile
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other modules must not meet
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs chromium on the path")
    expect.set_options(timeout=PATIENCE)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """A laptop's window. A script error, a breach of the policy or a request elsewhere fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on(
            "console",
            lambda said: (
                said.type == "error" and "Failed to load" not in said.text and faults.append(said.text)
            ),
        )
        context.on("request", lambda sent: "http://127.0.0.1:" not in sent.url and faults.append(sent.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture(scope="session")
def demo_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_tables(folder / "modules.csv", folder / "imports.csv")
    workspace = Workspace.create(
        folder / "stdlib", folder / "modules.csv", folder / "imports.csv", id="module", ignore=["package"]
    )
    laid_out(workspace)
    return workspace.path


@pytest.fixture
def demo(demo_original, tmp_path):
    """The folder of a workspace of Python's standard library, which the test may change."""
    return shutil.copytree(demo_original, tmp_path / "stdlib")
