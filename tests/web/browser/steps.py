"""What a person does on the page."""

import polars as pl
from playwright.sync_api import expect


def go_to(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def chosen(page):
    return page.get_by_label("Chosen row").get_by_role("heading", level=2)


def asked(page):
    """The id in the question, once the page is ready for an answer."""
    question = page.get_by_label("Question")
    expect(question).to_have_attribute("aria-busy", "false")
    return question.locator("h2 strong").text_content()


def name_class(page, name):
    id = asked(page)
    page.keyboard.press("n")
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")
    return id


def run_pattern(page, pattern):
    page.get_by_role("textbox", name="Pattern").fill(pattern)
    page.keyboard.press("Control+Enter")


def count(page):
    return page.get_by_role("status", name="Count")


def exported(page):
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    return pl.read_csv(download.value.path(), infer_schema=False)


def pixels_of(page, color):
    """How many of the map's pixels are close to a colour, once the next frame is drawn."""
    script = """async (wanted) => {
        await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
        const canvas = document.querySelector("canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        let found = 0;
        for (let at = 0; at < data.length; at += 4) {
            found += wanted.every((value, i) => Math.abs(data[at + i] - value) < 36);
        }
        return found;
    }"""
    return page.evaluate(script, list(bytes.fromhex(color)))
