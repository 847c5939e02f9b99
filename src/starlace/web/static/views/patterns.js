// The Patterns view: write or pick a pattern, run it, and look through its matches.

import { get, post } from "../api.js";
import { empty, failed, fill, h, loader, toast } from "../dom.js";
import { drawMatches } from "../drawing.js";
import { editor } from "../editor.js";
import { counted, whole } from "../format.js";
import { pager, standsFor, valueCell } from "../parts.js";
import { remember, remembered } from "../memory.js";

const PAGE = 24;
const SECONDS = { 10: "10 seconds", 60: "1 minute", 300: "5 minutes" };
const ENDINGS = {
  complete: "complete",
  limit: "not complete: stopped at the limit",
  timeout: "not complete: time ran out",
  cancelled: "not complete: cancelled",
};

export function patternsView() {
  let runs = 0;
  let starting = null; // the request that starts the running search, if there is one
  let search = null; // the last one that ended
  let [offset, asGraphs] = [0, true];

  const box = editor((text) => remember("pattern", text));
  const examples = h("div", { class: "examples", role: "group", "aria-label": "Examples" });
  const induced = h("input", { type: "checkbox" });
  const seconds = h(
    "select",
    {},
    Object.entries(SECONDS).map(([value, title]) => h("option", { value }, title)),
  );
  const cancelButton = h("button", { hidden: true, onclick: cancel }, "Cancel");
  const count = h("div", { class: "line", role: "status", "aria-label": "Count" });
  const notices = h("div", { class: "notices" });
  const forms = ["Graphs", "Table"].map((title, at) =>
    h("button", { onclick: () => turnTo(offset, at === 0) }, title),
  );
  const formGroup = h("div", { class: "group", hidden: true }, forms);
  const pages = pager("matches", PAGE, turnTo);
  const results = h(
    "div",
    { class: "results sheet" },
    empty("No pattern has run yet", "Pick an example above, or write your own in Cypher."),
  );
  const element = h(
    "div",
    { class: "view column" },
    h(
      "section",
      { class: "ask", onkeydown },
      examples,
      box.element,
      h(
        "div",
        { class: "line" },
        h("button", { class: "primary", title: "Ctrl+Enter", onclick: run }, "Run"),
        cancelButton,
        h("span", { class: "gap" }),
        h(
          "label",
          { class: "line muted", title: "Induced matches only" },
          induced,
          "No other links among the matched rows",
        ),
        h("label", { class: "line muted" }, "Stop after", seconds),
      ),
    ),
    h("div", { class: "bar" }, count, h("span", { class: "gap" }), pages.element, formGroup),
    notices,
    results,
  );
  box.text = remembered("pattern", "");

  const loadExamples = loader(
    examples,
    "Making examples…",
    () => get("/examples"),
    (found) =>
      found.map(({ title, pattern }) =>
        h("button", { title: pattern, onclick: () => tryOut(pattern) }, title),
      ),
  );

  function tryOut(pattern) {
    box.text = pattern;
    run();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
    else if (event.key === "Escape" && starting) cancel();
    else return;
    event.preventDefault();
  }

  async function run() {
    const [number, pattern, begun] = [++runs, box.text, performance.now()];
    const showWork = (text) =>
      fill(
        count,
        h("span", { class: "spinner" }),
        text,
        h("span", { class: "muted" }, `${Math.floor((performance.now() - begun) / 1000)} s`),
      );
    search = null;
    box.mark(null);
    cancelButton.hidden = false;
    formGroup.hidden = pages.element.hidden = true;
    fill(notices);
    loadMatches();
    showWork("Searching…");
    try {
      // One start waits for the last, or the server could take them in the wrong order and cancel the newer.
      const ask = { pattern, induced: induced.checked, seconds: Number(seconds.value) };
      starting = Promise.allSettled([starting]).then(() => post("/searches", ask));
      let status = await starting;
      while (number === runs && status.state === "running") {
        const found = status.kept > 0 && `Counting, with ${whole(status.kept)} found so far…`;
        showWork(
          found || (status.compiling ? "Searching, after compiling for this processor…" : "Searching…"),
        );
        status = await get(`/searches/${status.id}`);
      }
      if (number === runs) finish(status, pattern);
    } catch (error) {
      if (number !== runs) return;
      fill(count);
      fill(results, failed(error, run));
    }
    if (number === runs) [starting, cancelButton.hidden] = [null, true];
  }

  function cancel() {
    starting.then(({ id }) => post(`/searches/${id}/cancel`)).catch(toast);
  }

  function finish(status, pattern) {
    if (status.error) {
      fill(count, h("span", { class: "muted" }, "The pattern did not run."));
      return box.mark(box.text === pattern ? status.error : { message: status.error.message });
    }
    search = status;
    const isComplete = status.state === "complete";
    const total = counted(status.count, status.noun);
    fill(
      count,
      h("strong", {}, isComplete ? total : `At least ${total}`),
      h("span", { class: `badge ${isComplete ? "" : "warm"}` }, ENDINGS[status.state]),
    );
    const said = [
      ...status.notices,
      BigInt(status.count) > status.kept &&
        `The first ${whole(status.kept)} are shown. 'starlace match' writes them all.`,
    ];
    fill(
      notices,
      said.filter(Boolean).map((text) => h("p", {}, text)),
    );
    turnTo(0);
  }

  async function turnTo(first, graphs = asGraphs) {
    [offset, asGraphs] = [first, graphs];
    formGroup.hidden = !search.drawing.whole || !search.kept;
    forms.forEach((button, at) => (button.ariaPressed = (at === 0) === graphs));
    pages.set(offset, search.kept);
    await loadMatches();
    results.scrollTop = 0;
  }

  const loadMatches = loader(
    results,
    "Reading the matches…",
    () => search && get(`/searches/${search.id}/matches`, { offset, limit: PAGE }),
    (found) => {
      if (!found) return null;
      if (found.rows.length)
        return (asGraphs && search.drawing.whole ? graphs : table)(found, search.drawing);
      if (search.state === "complete")
        return empty("No match", "The pattern occurs nowhere in this workspace.");
      return empty(
        "None found before the search stopped",
        "There may still be matches. Allow more time, or add a condition.",
      );
    },
  );

  function key({ key }) {
    if (key === "Escape" && starting) cancel();
    else if (search && (key === "ArrowLeft" || key === "ArrowRight"))
      pages.step(key === "ArrowLeft" ? -1 : 1);
    else return false;
    return true;
  }

  function exported() {
    if (!search?.kept) return null;
    const isAll = search.state === "complete" && BigInt(search.count) === BigInt(search.kept);
    const what = isAll
      ? `${counted(search.kept, "row")}: the whole result`
      : `${counted(search.kept, "row")}: only a part of the result`;
    return { what, name: isAll ? "matches" : "matches-partial", path: `/searches/${search.id}/export` };
  }

  return { title: "Patterns", element, show: loadExamples, key, exported };
}

function graphs({ rows }, drawing) {
  const { width, pictures } = drawMatches(drawing, rows);
  const gridTemplateColumns = `repeat(auto-fill, minmax(min(${0.93 * width}px, 100%), 1fr))`;
  return h("div", { class: "matches", style: { gridTemplateColumns } }, pictures);
}

function table({ columns, rows }, { id_places: idPlaces }) {
  const isNumber = (at) => !idPlaces.includes(at) && rows.some((row) => typeof row[at] === "number");
  const cellOf = (value, at) =>
    idPlaces.includes(at)
      ? h("td", {}, h("button", { ...standsFor(`${value}`), class: "link" }, `${value}`))
      : valueCell("td", value, isNumber(at));
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((name, at) => h("th", { scope: "col", class: isNumber(at) && "number" }, name)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, row.slice(0, columns.length).map(cellOf))),
    ),
  );
}
