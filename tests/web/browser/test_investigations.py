"""Following an anomaly to its entities and links, and keeping what a pattern found."""

import re
from itertools import combinations

import polars as pl
from playwright.sync_api import expect

from starlace import Workspace
from tests.web.browser.steps import chosen, count, exported, go_to, run_pattern
from tests.web.oddities import IMAGE, SCRIPT, payments, tables
from tests.web.serving import serving


def press(page, name):
    page.get_by_role("main").get_by_role("button", name=name, exact=True).click()


def test_from_an_event_to_its_entity_and_around_it(page, tmp_path):
    log = payments()
    Workspace.create(tmp_path / "log", log, id="payment")
    events = log.filter(card="c7").height
    with serving(tmp_path / "log") as server:
        page.goto(server.url)
        go_to(page, "Anomalies")
        expect(chosen(page)).to_have_text("599")
        page.get_by_label("Chosen row").get_by_role("button", name="card c7").click()
        expect(page.get_by_label("Time line").locator(".event")).to_have_count(events)
        press(page, "Show as a graph")
        press(page, f"{events - 12} more…")
        press(page, "Open 599")
        expect(page.locator(".box")).to_have_count(events + 2)
        page.reload()
        press(page, "Close 599")
        expect(page.locator(".box")).to_have_count(events + 1)
        press(page, "Select on the map")
        expect(page.locator(".selection")).to_contain_text(f"{events} rows selected")


def test_every_link_of_a_hub_and_its_duplicate(page, tmp_path):
    rows = tables()[0].drop("serial")
    rows = pl.concat([rows, rows[0].with_columns(account=pl.lit("copy"))])
    links = pl.DataFrame({"source": "007", "target": rows["account"][1:]})
    Workspace.create(tmp_path / "hub", rows, links, id="account")
    with serving(tmp_path / "hub") as server:
        page.goto(server.url)
        go_to(page, "Duplicates")
        expect(page.locator(".records tbody tr").first.locator("td")).to_have_text([IMAGE] * 2)
        page.locator(".records").get_by_role("button", name="007").click()
        panel = page.get_by_label("Chosen row").locator("section", has_text="Links out")
        panel.get_by_role("button", name="Show 295 more").click()
        expect(panel.locator(".id")).to_have_text(links["target"].to_list())


def test_a_result_is_sorted_saved_and_called_stale(page, server, workspace):
    workspace.teach(["r5", "r6"], ["a", "b"])
    page.goto(server.url)
    go_to(page, "Patterns")
    pattern = "MATCH (a) WHERE a.predicted_label = 'a' RETURN DISTINCT a, a.amount"
    run_pattern(page, pattern)
    page.get_by_role("columnheader", name="a.amount").get_by_role("button").click()
    expected = workspace.query(pattern + " ORDER BY a.amount")["a.amount"].to_list()
    expect(page.locator("tbody td.number").first).to_have_text(f"{expected[0]:g}")
    assert exported(page)["a.amount"].cast(float).to_list() == expected
    press(page, "Save…")
    page.keyboard.insert_text(SCRIPT)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Examples").get_by_role("button").first).to_have_text(SCRIPT)
    assert workspace.saved_queries()[SCRIPT].text == pattern

    workspace.teach("r7", "a")
    expect(count(page)).to_have_text(re.compile(r"rowsstale$"))
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename.endswith("-stale.csv")
    press(page, "Run it again")
    expect(count(page)).to_contain_text("complete")


def test_captions_neither_overlap_nor_go_missing(page, server):
    page.goto(server.url)
    go_to(page, "Patterns")
    edges = {f"{a}{b}": f"({a})-[{a}{b}]-({b})" for a, b in combinations("wxyz", 2)}
    returned = ", ".join(f"{edge}.`sum paid`, {edge}.time" for edge in edges)
    run_pattern(page, f"MATCH {', '.join(edges.values())} RETURN {returned} LIMIT 1")
    match = page.locator(".match")
    expect(match.get_by_text("sum paid: ")).to_have_count(6)
    expect(match.get_by_text("time: ")).to_have_count(6)
    boxes = [one.bounding_box() for one in match.locator(".edge text, rect").all()]
    for first, second in combinations(boxes, 2):
        assert any(
            min(first[at] + first[size], second[at] + second[size]) - max(first[at], second[at]) < 2
            for at, size in [("x", "width"), ("y", "height")]
        )
