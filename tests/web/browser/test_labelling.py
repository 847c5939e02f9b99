"""Labelling with two tabs, quick fingers and reloads."""

import re

import polars as pl
from playwright.sync_api import expect

from tests.web.browser.steps import asked, chosen, exported, go_to, name_class
from tests.web.oddities import IDS, MARKUP_COLUMN

AT_ONCE = """(keys) => {
    for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}"""


def labelling(page, server):
    page.goto(server.url)
    go_to(page, "Label")
    return page


def press(page, key):
    id = asked(page)
    page.keyboard.press(key)
    asked(page)
    return id


def click(page, name):
    asked(page)
    page.get_by_role("button", name=name, exact=True).click()


def given(workspace):
    return dict(workspace.labels()["id", "label"].rows())


def test_two_tabs_get_their_own_rows_and_undos_and_hear_of_conflicts(page, server, workspace):
    workspace.teach(IDS[:2], ["cat", "dog"])
    start, first = given(workspace), labelling(page, server)
    asked(first)
    with page.context.expect_page() as opened:  # a copy of the tab, with its session storage
        first.evaluate("void open(location.href)")
    second = opened.value
    assert asked(second) != asked(first)
    own, other = press(first, "1"), press(second, "2")
    first.reload()
    press(first, "u")
    assert (asked(first), given(workspace)) == (own, {**start, other: "dog"})

    second.keyboard.press("/")
    second.keyboard.type(own)
    second.keyboard.press("Enter")
    expect(chosen(second)).to_have_text(own)
    second.get_by_role("button", name="Give one").click()
    assert press(second, "2") == own
    expect(first.get_by_text("just given elsewhere")).to_be_visible()
    press(first, "1")
    expect(first.locator(".outcome")).to_contain_text("That replaced “dog”, given elsewhere meanwhile")
    expect(second.get_by_text(f"Your answer “dog” for {own} was changed to “cat”")).to_be_visible()
    press(first, "u")
    assert given(workspace)[own] == "dog"


def test_an_audit_outlasts_a_reload_and_a_quick_undo_and_agrees_with_its_export(page, server, workspace):
    workspace.teach(IDS[:30], [str(n % 3) for n in range(30)])
    click(labelling(page, server), "Audit")
    drawn = asked(page)
    page.evaluate(AT_ONCE, "12u")  # the 2 must not answer for a row unseen, and the undo must not be lost
    assert (asked(page), len(given(workspace))) == (drawn, 30)
    answers = {}
    for turn in range(6):
        if turn == 3:
            page.reload()
        label = str((IDS.index(asked(page)) + (turn % 3 == 1)) % 3)
        expect(page.get_by_text(re.compile("likely$|^Predicted$"))).to_have_count(0)
        answers[press(page, label)] = label
    assert dict(workspace.labels().filter(origin="audit")["id", "label"].rows()) == answers

    audit = exported(page).drop_nulls("audit_prediction")
    misses = audit.filter(pl.col("label") != pl.col("audit_prediction"))[
        "account", "label", "audit_prediction"
    ]
    assert dict(audit["account", "label"].rows()) == answers and misses.height >= 2
    expect(page.get_by_label("Accuracy")).to_contain_text(f"{6 - misses.height} of 6 audited rows right")
    click(page, f"{misses.height} misses")
    rows = page.get_by_label("Misses").locator("tbody tr")
    expect(rows).to_have_text([re.compile(f"^{id}.*{label}{guess}$") for id, label, guess in misses.rows()])


def test_classes_are_mended_merged_and_given_to_a_selection(page, server, workspace):
    first = name_class(labelling(page, server), "ROsa")
    second = name_class(page, "rosa")
    click(page, "Rename “ROsa” to “rosa”")
    third = name_class(page, "lily")
    click(page, "Rename or merge")
    page.get_by_label("Class", exact=True).select_option("rosa")
    page.get_by_label("New name", exact=True).fill("lily")
    click(page, "Merge")
    asked(page)
    assert given(workspace) == dict.fromkeys([first, second, third], "lily")
    page.reload()
    expect(page.get_by_label("Classes", exact=True).get_by_role("button")).to_have_text(["2lily3"])

    page.locator(".map select").select_option(MARKUP_COLUMN)
    page.get_by_label("Legend").get_by_role("button", name="south").click()
    click(page, "Label them")
    assert name_class(page, "southern") == "100 selected rows"
    asked(page)
    assert workspace.labels().filter(label="southern")["id"].to_list() == IDS[1::3]
    press(page, "u")
    press(page, "u")
    assert given(workspace) == {first: "rosa", second: "rosa", third: "lily"}
