"""What the page keeps, and says, across Back, reloads, appends and rebuilds; and where it can be shown."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest
from playwright.sync_api import expect

import starlace
from tests.web.browser.steps import chosen, go_to, pixels_of
from tests.web.oddities import MARKUP_COLUMN, tables

pytestmark = pytest.mark.filterwarnings("ignore:A false-alarm rate", "ignore:The new rows come without")


def open_row(page, search):
    page.keyboard.press("/")
    page.keyboard.insert_text(search)
    page.keyboard.press("Enter")


def test_filters_are_shown_and_outlast_an_append_but_old_rows_do_not_outlast_a_rebuild(
    page, server, workspace
):
    page.goto(server.url)
    page.get_by_label("Colour by").select_option(MARKUP_COLUMN)
    for id in ("r12", "r150"):
        open_row(page, id)
        expect(chosen(page)).to_have_text(id)
    page.go_back()
    expect(chosen(page)).to_have_text("r12")
    page.get_by_role("button", name="amount", exact=True).click()
    go_to(page, "Map")
    page.get_by_label("Legend").get_by_role("button", name="south").click()
    page.get_by_role("link", name="Show in the table").click()
    chips = page.get_by_label("Filters").locator(".chip")
    selected = f"Selected: 100 rows with {MARKUP_COLUMN}: south×"
    expect(chips).to_have_text(["Holds “r150”×", selected, "Sorted by amount, ascending×"])
    page.get_by_role("button", name="Show the whole selection").click()

    rows = tables()[0]
    workspace.append(rows[10:11].with_columns(account=pl.lit("new")))
    expect(page.locator("#toast")).to_contain_text("It has 301 rows, and had 300.")
    expect(chips).to_have_text([selected, "Sorted by amount, ascending×"])
    expect(page.locator("tbody tr").first).to_have_attribute(
        "data-id", rows[1::3].sort("amount")[0, "account"]
    )

    shutil.rmtree(workspace.path)
    places = pl.DataFrame(
        {"account": ["r12", "r13", "x"], "lon": [103.81000000004, 103.81000000001, 103.8134]}
    )
    starlace.Workspace.create(workspace.path, places, id="account")
    expect(page.locator("#toast")).to_contain_text(
        "It has 3 rows, and had 301. The selection has lost 99 rows."
    )
    page.get_by_label("Clear the selection").click()
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(list(map(str, places["lon"])))
    expect(page.get_by_label("Chosen row")).not_to_contain_text("Links")


def test_a_notebook_shows_the_page_in_a_cell_and_the_map_follows_the_theme(page, workspace, tmp_path):
    notebook = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=notebook.serve_forever, daemon=True).start()
    with notebook, starlace.serve(workspace) as served:
        (tmp_path / "index.html").write_text(served._repr_html_())
        page.goto(f"http://127.0.0.1:{notebook.server_port}")
        notebook.shutdown()
        cell = page.frames[1]
        expect(cell.locator(".map")).to_have_attribute("data-settled", "true")
        white = pixels_of(cell, "ffffff")
        cell.get_by_label("Switch between light and dark").click()
        with cell.expect_navigation():
            cell.evaluate("location.reload()")
        expect(cell.locator(".map")).to_have_attribute("data-settled", "true")
        assert pixels_of(cell, "ffffff") < white / 100 < pixels_of(cell, "1b1f27") / 50
