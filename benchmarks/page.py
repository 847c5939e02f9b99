"""Times the page in Chromium, on generated rows: the layout, a frame of the map, and an answer.

    python -m benchmarks.page FOLDER [--rows 100000]

The workspace is built in FOLDER unless it is there already, and a copy of it is served. The second visit
finds the layout stored. Needs the `test` extra, and `chromium` on the path.
"""

import argparse
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from starlace import Workspace, progress
from starlace.web.server import Server

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Zooms in and out again, one step a frame, and gives the milliseconds from each frame to the next.
FRAMES = """async () => {
    const plot = document.querySelector(".plot"), box = plot.getBoundingClientRect(), times = [];
    const centre = { clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 };
    for (let step = 0; step <= 120; step++) {
        plot.dispatchEvent(new WheelEvent("wheel", { ...centre, deltaY: step < 60 ? -15 : 15 }));
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
    }
    return times.slice(1).map((time, at) => time - times[at]);
}"""

# Presses a key, and gives the milliseconds until the next question and until the new legend.
ANSWER = """async (key) => {
    const [question, legend] = [".question", ".legend > *"].map((part) => document.querySelector(part));
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    async function until(done) {
        do await new Promise(requestAnimationFrame);
        while (!done());
        return performance.now() - start;
    }
    return Promise.all([until(() => question.ariaBusy === "false"), until(() => !legend.isConnected)]);
}"""


def generated(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    groups = random.zipf(1.5, rows) % 20
    centres, axes = 2 * random.normal(size=(20, 16)), random.normal(size=(20, 4, 16)) / 2
    values = centres[groups] + np.einsum("ni,nij->nj", random.normal(size=(rows, 4)), axes[groups])
    values += random.normal(0, 0.2, values.shape)
    return pl.DataFrame(values).with_columns(group="group " + pl.Series(groups).cast(pl.String))


def report(what: str, times: Sequence[float]) -> None:
    print(
        f"{what}: median {statistics.median(times):.0f} ms, 95th percentile {np.quantile(times, 0.95):.0f} ms"
    )


def time_answers(page: Page) -> None:
    page.get_by_role("link", name="Label").click()
    page.locator('.question[aria-busy="false"]').wait_for()
    asked, coloured = zip(*(page.evaluate(ANSWER, str(1 + n % 5)) for n in range(20)), strict=True)
    report("From a key to the next question", asked)
    report("From a key to the recoloured map", coloured)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    if not options.folder.exists():
        workspace = Workspace.create(options.folder, generated(options.rows), ignore=["group"])
        workspace.teach(range(20), workspace.frame(["group"])["group"][:20])
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        server = Server(Workspace.open(shutil.copytree(options.folder, Path(scratch, "rows"))), "generated")
        threading.Thread(target=server.run, args=(progress.Reporter(),), daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for density in (1, 2):
            page = browser.new_page(viewport={"width": 1366, "height": 768}, device_scale_factor=density)
            page.set_default_timeout(0)
            start = time.perf_counter()
            page.goto(server.url)
            page.locator(".cover:empty").wait_for(state="attached")
            first = time.perf_counter() - start
            page.locator('.map[data-settled="true"]').wait_for()
            print(f"First points after {first:.1f} s, settled after {time.perf_counter() - start:.1f} s")
            report(f"A frame while zooming, at {density}x pixel density", page.evaluate(FRAMES))
            if density == 2:
                time_answers(page)
            page.close()
        server.stop()


if __name__ == "__main__":
    main()
