"""Markup, long numbers, samples and missing tokens."""

import math

from playwright.sync_api import expect

from starlace.web import positions
from tests.web.browser.steps import asked, chosen, count, go_to, name_class, run_pattern
from tests.web.oddities import IMAGE, LARGE, LONG_ID, MARKUP_COLUMN, SCRIPT


def test_markup_stays_text_in_every_view(page, server):
    def shows(place, text):
        expect(place).to_contain_text(text)
        expect(page.locator("body :is(script, b, img[src=x])")).to_have_count(0)

    main = page.get_by_role("main")
    page.goto(server.url)
    page.get_by_label("Colour by").select_option(MARKUP_COLUMN)
    shows(page.get_by_label("Legend"), SCRIPT)
    go_to(page, "Table")
    for text in (SCRIPT, IMAGE, MARKUP_COLUMN):
        shows(main, text)
    page.locator("tbody tr").nth(2).click()
    shows(chosen(page), SCRIPT)
    go_to(page, "Anomalies")
    shows(page.get_by_label("Reason"), SCRIPT)
    go_to(page, "Label")
    name_class(page, IMAGE)
    for part in ("Classes", "Legend", "Chosen row"):
        shows(page.get_by_label(part, exact=True), IMAGE)
    go_to(page, "Patterns")
    shows(page.get_by_label("Examples"), MARKUP_COLUMN)
    run_pattern(page, f"MATCH (a {{account: '{SCRIPT}'}})-->(b)")
    shows(page.locator(".match").first, SCRIPT)
    run_pattern(page, f"MATCH (a) WHERE a.`{IMAGE}` = 1")
    shows(page.locator("#problem"), IMAGE)
    assert page.evaluate("window.hacked") is None


def test_no_digit_is_lost(page, server, workspace):
    page.goto(server.url)
    go_to(page, "Label")
    asked(page)
    workspace.teach("007", "from elsewhere")
    expect(page.get_by_label("Classes", exact=True)).to_contain_text("from elsewhere")
    go_to(page, "Table")
    page.get_by_role("cell", name=LONG_ID).click()
    expect(chosen(page)).to_have_text(LONG_ID)
    expect(page.get_by_label("Chosen row")).to_contain_text(str(LARGE + 2))
    go_to(page, "Patterns")
    run_pattern(page, "MATCH (a), (b), (c), (d), (e), (f), (g), (h), (i), (j)")
    assert math.comb(300, 10) > 2**53
    expect(count(page)).to_have_text(f"{math.comb(300, 10):,} occurrencescomplete")


def test_a_sample_is_called_one(page, server, monkeypatch):
    monkeypatch.setattr(positions, "MAX_POINTS", 15)
    page.goto(server.url)
    expect(page.get_by_text("A random sample: 15 of 300 rows")).to_be_visible()


def test_without_the_token_the_page_says_what_to_do(page, server):
    page.goto(server.address)
    expect(page.get_by_role("main")).to_contain_text("Open the address that 'starlace serve' printed")
    page.goto(server.url)
    expect(page.get_by_text("300 rows")).to_be_visible()
    assert server.keys.token not in page.url
