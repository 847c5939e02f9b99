// The Patterns view: write or pick a pattern, run it, and look through its matches.

import { get, post } from "../api.js";
import { failed, fill, h, toast } from "../dom.js";
import { counted, whole } from "../format.js";
import { remember, remembered } from "../memory.js";
import { selectors } from "../nodes.js";
import { editor } from "../patterns/editor.js";
import { library } from "../patterns/library.js";
import { matchList } from "../patterns/matches.js";
import { on } from "../store.js";

const SECONDS = { 10: "10 seconds", 60: "1 minute", 300: "5 minutes" };
const ENDINGS = {
  complete: "complete",
  limit: "not complete: stopped at the limit",
  timeout: "not complete: time ran out",
  cancelled: "not complete: cancelled",
};

export function patternsView() {
  let runs = 0;
  let starting = null; // the request that gave the running search, if there is one
  let search = null; // the last one that ended

  const box = editor((text) => remember("pattern", text));
  const induced = h("input", { type: "checkbox" });
  const asked = () => ({ pattern: box.text, induced: induced.checked });
  const queries = library(asked, tryOut);
  const seconds = h(
    "select",
    {},
    Object.entries(SECONDS).map(([value, title]) => h("option", { value }, title)),
  );
  const cancelButton = h("button", { hidden: true, onclick: cancel }, "Cancel");
  const count = h("div", { class: "line", role: "status", "aria-label": "Count" });
  const actions = h("div", { class: "line" });
  const notices = h("div", { class: "notices" });
  const matches = matchList();
  const element = h(
    "div",
    { class: "view column" },
    h(
      "section",
      { class: "ask", onkeydown },
      queries.element,
      box.element,
      h(
        "div",
        { class: "buttons" },
        h("button", { class: "primary", title: "Ctrl+Enter", onclick: () => run() }, "Run"),
        cancelButton,
        queries.saver,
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
    h("div", { class: "bar" }, count, h("span", { class: "gap" }), actions, matches.controls),
    notices,
    matches.element,
  );
  box.text = remembered("pattern", "");

  function tryOut(query) {
    [box.text, induced.checked] = [query.pattern, query.induced ?? false];
    run();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
    else if (event.key === "Escape" && starting) cancel();
    else return;
    event.preventDefault();
  }

  function run(query = asked()) {
    const ask = { pattern: query.pattern, induced: query.induced, seconds: Number(seconds.value) };
    // One start waits for the last, or the server could take them in the wrong order and cancel the newer.
    follow(Promise.allSettled([starting]).then(() => post("/searches", ask)));
  }

  /** Show a search from its `first` status, which is a promise, to its end. */
  async function follow(first) {
    const number = ++runs;
    [search, starting, cancelButton.hidden] = [null, first, false];
    box.mark(null);
    for (const part of [actions, notices]) fill(part);
    matches.show(null);
    showWork({ seconds: 0 });
    try {
      let status = await first;
      while (number === runs && status.state === "running") {
        showWork(status);
        status = await get(`/searches/${status.id}`);
      }
      if (number === runs) finish(status);
    } catch (error) {
      if (number !== runs) return;
      fill(count);
      fill(
        matches.element,
        failed(error, () => run()),
      );
    }
    if (number === runs) [starting, cancelButton.hidden] = [null, true];
  }

  function showWork({ kept, compiling, seconds }) {
    const searching = compiling ? "Searching, after compiling for this processor…" : "Searching…";
    fill(
      count,
      h("span", { class: "spinner" }),
      kept > 0 ? `Counting, with ${whole(kept)} found so far…` : searching,
      h("span", { class: "muted" }, `${Math.floor(seconds)} s`),
    );
  }

  function cancel() {
    starting.then(({ id }) => post(`/searches/${id}/cancel`)).catch(toast);
  }

  function finish(status) {
    if (status.error) {
      fill(count, h("span", { class: "muted" }, "The pattern did not run."));
      return box.mark(box.text === status.pattern ? status.error : { message: status.error.message });
    }
    search = status;
    showOutcome();
    fill(actions, search.selectable && selectors(`/searches/${search.id}/select`));
    matches.show(search);
  }

  function showOutcome() {
    const { state, stale, kept } = search;
    const total = counted(search.count, search.noun);
    const badge = (text, isGood) => h("span", { class: `badge ${isGood ? "" : "warm"}` }, text);
    fill(
      count,
      h("strong", {}, state === "complete" ? total : kept ? `At least ${total}` : "No answer"),
      !(stale && state === "complete") && badge(ENDINGS[state], state === "complete"),
      stale && badge("stale", false),
    );
    const again = h("button", { class: "link", onclick: () => run(search) }, "Run it again");
    const said = [
      stale && ["Labels have changed since this ran, and it reads labels or predictions. ", again],
      ...search.notices,
      BigInt(search.count) > kept &&
        `Only the first ${whole(kept)} are shown, sorted, selected and exported. 'starlace match' writes them all.`,
    ];
    fill(
      notices,
      said.filter(Boolean).map((text) => h("p", {}, text)),
    );
  }

  /** Take up the search that this tab had before a reload. */
  async function resume() {
    const last = await get("/searches/last");
    if (!last || runs) return;
    if (box.text === last.pattern) induced.checked = last.induced;
    follow(Promise.resolve(last));
  }

  async function checkAge() {
    const known = search;
    if (!known || known.stale) return;
    known.stale = (await get(`/searches/${known.id}`)).stale;
    if (known === search) showOutcome();
  }

  function key({ key }) {
    if (key === "Escape" && starting) cancel();
    else if (search && (key === "ArrowLeft" || key === "ArrowRight"))
      matches.step(key === "ArrowLeft" ? -1 : 1);
    else return false;
    return true;
  }

  function exported() {
    if (!search?.kept) return null;
    const isAll = search.state === "complete" && BigInt(search.count) === BigInt(search.kept);
    const part = isAll ? "the whole result" : "only a part of the result";
    const what = search.stale ? `${isAll ? "a" : "a part of a"} result from before the labels changed` : part;
    return {
      what: `${counted(search.kept, "row")}: ${what}`,
      name: `matches${isAll ? "" : "-partial"}${search.stale ? "-stale" : ""}`,
      path: `/searches/${search.id}/export`,
      query: matches.order(),
    };
  }

  on("labels", () => checkAge().catch(toast));

  return {
    title: "Patterns",
    element,
    key,
    exported,
    show() {
      queries.load();
      if (!runs) resume().catch(toast);
    },
  };
}
