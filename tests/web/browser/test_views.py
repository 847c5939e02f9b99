"""Each view, on real data: the modules of Python's standard library, and the world's air routes."""

import re

from playwright.sync_api import expect

from starlace import Workspace
from tests.web.browser.steps import asked, chosen, count, exported, go_to, name_class, pixels_of, run_pattern
from tests.web.serving import command, serving

BLUE, ORANGE = "0072b2", "e69f00"  # of the first two classes


def test_map(page, demo):
    workspace = Workspace.open(demo)
    with serving(demo) as server:
        page.goto(server.ticket_url)
        expect(page.locator(".map")).to_have_attribute("data-settled", "true")
        assert "ticket" not in page.url
        page.keyboard.press("Enter")
        id = chosen(page).text_content()
        similar = page.get_by_label("Chosen row").locator(".rows").first.locator(".id")
        expect(similar).to_have_text(workspace.similar(id, 8)["id"].to_list())

        # Zoom in on the chosen point. It must stay under the pointer, which can then read it and pick it.
        box = page.locator("circle.chosen").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        similar.first.click()
        expect(chosen(page)).not_to_have_text(id)
        page.mouse.move(x, y)
        page.mouse.wheel(0, -600)
        expect(page.get_by_role("tooltip")).to_be_hidden()
        page.mouse.move(x + 0.5, y)
        expect(page.get_by_role("tooltip")).to_have_text(re.compile(rf"^{re.escape(id)}anomaly_score \d"))
        page.mouse.click(x, y)
        expect(chosen(page)).to_have_text(id)

        page.keyboard.press("Home")
        page.keyboard.down("Shift")
        page.mouse.move(2, 102)
        page.mouse.down()
        for corner in [(520, 102), (520, 715), (2, 715)]:
            page.mouse.move(*corner)
        page.mouse.up()
        page.keyboard.up("Shift")
        expect(page.get_by_text("rows selected")).to_be_visible()  # the server keeps the selection
        left = exported(page)
        expect(page.locator(".selection")).to_contain_text(f"{left.height:,} rows selected")
        page.keyboard.press("Escape")
        expect(page.get_by_text("rows selected")).to_be_hidden()
        everything = exported(page).cast({"map_x": float}).sort("map_x")
        assert 0 < left.height < everything.height == len(workspace)
        assert set(left["module"]) == set(everything["module"][: left.height])

        page.get_by_label("Colour by").select_option("package")
        page.get_by_label("Legend").get_by_role("button", name="json").click()
        page.get_by_role("link", name="Show in the table").click()
        expect(page.locator("tbody tr td:first-child")).to_have_text([re.compile("^json")] * 5)


def test_table_and_anomalies(page, demo):
    workspace = Workspace.open(demo)
    with serving(demo) as server:
        page.goto(server.url)
        go_to(page, "Table")
        first = page.locator("tbody tr").first
        lines = page.get_by_role("columnheader", name="lines", exact=True)
        for order in ("ascending", "descending"):
            lines.get_by_role("button").click()
            expect(lines).to_have_attribute("aria-sort", order)
        by_length = workspace.frame().sort("lines", descending=True, maintain_order=True)["module"]
        expect(first).to_have_attribute("data-id", by_length[0])
        page.keyboard.press("ArrowRight")
        expect(first).to_have_attribute("data-id", by_length[50])
        page.keyboard.press("/")
        page.keyboard.type("no such module")
        expect(page.get_by_text("No row matches")).to_be_visible()
        page.get_by_role("searchbox").fill("JSON coder")
        expect(page.locator("tbody tr")).to_have_count(2)
        assert exported(page)["module"].to_list() == ["json.encoder", "json.decoder"]
        page.locator("tbody tr").last.click()
        expect(chosen(page)).to_have_text("json.decoder")
        page.get_by_label("Chosen row").locator(".rows").nth(1).get_by_text("json.scanner").click()
        expect(chosen(page)).to_have_text("json.scanner")

        page.keyboard.press("Shift+A")
        worst = workspace.anomalies(50)
        expect(page.get_by_label("Ranking").locator(".rule")).to_have_text(worst["rule"].to_list())
        page.get_by_label("Ranking").get_by_role("button").first.click()
        page.keyboard.press("ArrowDown")
        reason, (rule,) = page.get_by_label("Reason"), workspace.explain(worst["id"][1])
        expect(reason).to_contain_text("ranked 2 of")
        expect(reason.locator("figcaption strong")).to_have_text(list(rule.columns))
        expect(reason.locator(".marker")).to_have_count(len(rule.columns))
        assert exported(page)["id", "rule"].rows() == worst["id", "rule"].rows()
        page.reload()
        expect(chosen(page)).to_have_text(worst["id"][1])

        page.get_by_role("button", name="Give one").click()
        assert name_class(page, "odd") == worst["id"][1]
        expect(page.get_by_label("Question")).to_contain_text("Suggested row")
        assert workspace.labels()["id", "label"].rows() == [(worst["id"][1], "odd")]


def test_labels_outlast_a_reload_and_a_killed_server(page, demo):
    with command(demo, "--no-browser") as (_, url):
        page.goto(url)
        go_to(page, "Label")
        expect(page.get_by_text("There are no classes yet")).to_be_visible()
        expect(page.locator(".cover")).to_be_hidden()
        assert pixels_of(page, BLUE) == 0
        answers = {name_class(page, "tool"): "tool"}
        answers[name_class(page, "codec")] = "codec"
        expect(page.get_by_label("Legend")).to_contain_text("codec")
        assert pixels_of(page, BLUE) > 200 and pixels_of(page, ORANGE) > 200

        mistaken = asked(page)
        expect(chosen(page)).to_have_text(mistaken)
        page.keyboard.press("1")
        assert asked(page) != mistaken
        page.keyboard.press("u")
        assert asked(page) == mistaken
        page.keyboard.press("2")
        answers[mistaken] = "codec"
        skipped = asked(page)
        page.keyboard.press("s")
        assert asked(page) != skipped
        answers[name_class(page, "TOOL")] = "tool"
        asked(page)
        page.get_by_role("button", name="Use “tool”").click()

        asked(page)
        page.get_by_role("button", name="Audit", exact=True).click()
        answers[asked(page)] = "tool"
        expect(page.get_by_label("Chosen row")).not_to_contain_text("Predicted")
        page.keyboard.press("1")
        expect(page.get_by_label("Accuracy")).to_contain_text("of 1 audited row right")
        page.reload()
        expect(page.get_by_label("Classes", exact=True).get_by_role("button")).to_have_text(
            [re.compile("1tool.*3$"), re.compile("2codec.*2$")]
        )
        asked(page)

    page.keyboard.press("1")
    expect(page.get_by_label("Question")).to_contain_text("The server does not answer")
    port = re.search(r":(\d+)/", url)[1]
    with command(demo, "--no-browser", "--port", port) as (_, url):
        expect(page.locator("#offline")).to_contain_text("Open the address that 'starlace serve' printed")
        page.goto(url)
        expect(page.locator("#offline")).to_be_hidden()
        go_to(page, "Label")
        expect(page.get_by_label("Accuracy")).to_contain_text("of 1 audited row right")
        assert dict(exported(page).drop_nulls("label")["module", "label"].rows()) == answers


def test_patterns(page, demo):
    with serving(demo) as server:
        page.goto(server.url)
        go_to(page, "Patterns")
        page.get_by_role("button", name="Cycles of three").click()
        cycles = Workspace.open(demo).count("MATCH (a)-->(b)-->(c)-->(a)").value
        expect(count(page)).to_have_text(f"{cycles:,} occurrencescomplete")
        first = page.locator(".match").first
        expect(first.locator(".edge polygon")).to_have_count(3)
        drawn = [node.get_attribute("aria-label") for node in first.get_by_role("button").all()]
        matches = exported(page)
        assert (matches.height, list(matches.row(0))) == (cycles, drawn)
        first.get_by_role("button").last.click()
        expect(chosen(page)).to_have_text(drawn[-1])

        run_pattern(page, "MATCH (a)-->(b)\nWHERE a.module = '😀' OR b.linse > 5")
        expect(page.locator("#problem")).to_contain_text("Did you mean 'lines'?")
        expect(page.locator("mark")).to_have_text("b.linse")
        run_pattern(
            page, "MATCH (a)-->(b) RETURN b, count(*) AS n, collect(a) AS users ORDER BY n DESC LIMIT 5"
        )
        expect(count(page)).to_have_text("5 rowscomplete")
        run_pattern(page, "MATCH (a) WHERE a.lines < 0")
        expect(page.get_by_text("The pattern occurs nowhere")).to_be_visible()

        page.get_by_label("Stop after").select_option("300")
        nodes = "abcdefghij"
        run_pattern(
            page, f"MATCH ({')--('.join(nodes)}) WHERE {' + '.join(f'{n}.lines' for n in nodes)} = 0.5"
        )
        go_to(page, "Label")
        name_class(page, "meanwhile")
        expect(page.get_by_label("Classes", exact=True)).to_contain_text("meanwhile")
        go_to(page, "Patterns")
        page.reload()
        page.get_by_role("button", name="Cancel").click()
        expect(count(page)).to_have_text("No answernot complete: cancelled")
        expect(page.get_by_text("There may still be matches")).to_be_visible()


def test_air_routes(page, shared_data, tmp_path):
    data = shared_data / "linked" / "air_routes"
    Workspace.create(tmp_path / "air", data / "airports.csv", data / "routes.csv", id="code")
    with serving(tmp_path / "air") as server:
        page.goto(server.url)
        page.get_by_label("Colour by").select_option("continent")
        expect(page.get_by_label("Legend")).to_contain_text("North America")
        expect(page.locator(".map")).to_have_attribute("data-settled", "true")
        page.keyboard.press("Escape")
        page.keyboard.press("/")
        page.keyboard.type("sin")
        expect(page.locator("tbody tr").first).to_contain_text("Changi")
        page.keyboard.press("Enter")
        expect(chosen(page)).to_have_text("SIN")
        go_to(page, "Anomalies")
        expect(page.get_by_label("Reason").locator(".marker").first).to_contain_text("this row")
        go_to(page, "Patterns")
        tests = " AND ".join(f"{edge}.miles > 7000" for edge in "xyz")
        run_pattern(page, f"MATCH (a)-[x]->(b)-[y]->(c)-[z]->(a) WHERE {tests}")
        expect(count(page)).to_have_text("48 occurrencescomplete")
        expect(page.locator(".match").first.locator(".edge text")).to_have_text(
            [re.compile(r"miles: [789]\d{3}")] * 3
        )
