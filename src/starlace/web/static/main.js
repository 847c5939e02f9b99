// Starts the page: signs in, switches views, hands out keys, and keeps up with the server.

import { addressHasKey, download, get, signIn } from "./api.js";
import { failed, fill, h, toast } from "./dom.js";
import { counted } from "./format.js";
import { startInspector } from "./inspector.js";
import { mapPanel } from "./map/panel.js";
import { choose, chooseAgain, on, refresh, remembered, select, store } from "./store.js";
import { anomaliesView } from "./views/anomalies.js";
import { labelView } from "./views/label.js";
import { mapView } from "./views/map.js";
import { patternsView } from "./views/patterns.js";
import { tableView } from "./views/table.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON Lines" };
const WATCH_EVERY = 2500; // milliseconds

const byId = (id) => document.getElementById(id);

// A view has a `title` and an `element`, and `show()` and `exported()`. It may have `hide()`, and `key(event)`,
// which gives true if it has used the key.
let views;
let current;

function showView() {
  const name = location.hash.slice(1);
  const view = Object.hasOwn(views, name) ? views[name] : views.map;
  if (view === current) return;
  current?.hide?.();
  current = view;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.textContent === view.title ? "page" : null;
  document.title = `${view.title} · ${store.summary.name} · Starlace`;
  fill(byId("view"), view.element);
  view.show();
}

function goTo(name) {
  location.hash = name;
  showView();
}

function showAbout() {
  const { name, rows, links, classes } = store.summary;
  const labels = classes.reduce((sum, known) => sum + known.count, 0);
  const counts = [counted(rows, "row"), links > 0 && counted(links, "link"), counted(labels, "label")];
  fill(
    byId("about"),
    h("strong", { class: "clip" }, name),
    h("span", {}, counts.filter(Boolean).join(" · ")),
  );
}

function fillExportMenu() {
  const shown = current.exported();
  if (!shown) return fill(byId("export"), h("p", {}, "This view has nothing to export yet."));
  async function save(format) {
    byId("export").hidePopover();
    fill(byId("export-button"), "Exporting…");
    const name = `${store.summary.name}-${shown.name}.${format}`;
    await download(shown.path, { ...shown.query, format }, shown.body, name).catch(toast);
    fill(byId("export-button"), "Export");
  }
  const buttons = Object.entries(FORMATS).map(([format, title], at) =>
    h("button", { autofocus: at === 0, onclick: () => save(format) }, title),
  );
  fill(byId("export"), h("p", {}, shown.what), h("div", { class: "line" }, buttons));
}

/** Gives true if the key was used. */
function useKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (document.querySelector(":popover-open")) return false;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return event.key === "Escape";
  }
  const letter = event.shiftKey && event.key.toLowerCase();
  const named = Object.keys(views).find((name) => name[0] === letter);
  if (named) goTo(named);
  else if (letter === "e") byId("export-button").click();
  else if (event.key === "?") byId("help-button").click();
  else if (event.key === "/") {
    goTo("table");
    views.table.focusSearch();
  } else if (current.key?.(event)) return true;
  else if (event.key === "Escape") select(null);
  else return false;
  return true;
}

/** Follow what other tabs and processes do to the workspace, and say so when the server has gone. */
async function watch() {
  try {
    const { generation, revision } = await get("/version");
    if (generation !== store.summary.generation || revision > store.summary.revision) {
      await refresh();
      chooseAgain();
    }
    byId("offline").hidden = true;
  } catch (error) {
    if (byId("offline").textContent !== error.message) fill(byId("offline"), error.message);
    byId("offline").hidden = false;
  }
  setTimeout(watch, WATCH_EVERY);
}

async function start() {
  await signIn();
  await refresh();
  const map = mapPanel();
  views = {
    map: mapView(map),
    table: tableView(),
    label: labelView(map),
    anomalies: anomaliesView(),
    patterns: patternsView(),
  };
  fill(
    byId("tabs"),
    Object.entries(views).map(([name, view]) => h("a", { href: `#${name}` }, view.title)),
  );
  showAbout();
  on("labels", showAbout);
  startInspector(byId("inspector"));
  byId("export-button").disabled = false;
  byId("export").addEventListener("beforetoggle", (event) => event.newState === "open" && fillExportMenu());
  document.addEventListener(
    "keydown",
    (event) => !event.defaultPrevented && useKey(event) && event.preventDefault(),
  );
  choose(remembered("row", null));
  showView();
  setTimeout(watch, WATCH_EVERY);
}

// A restarted server's address may differ from this page's only after the #, which alone loads nothing.
addEventListener("hashchange", () => (addressHasKey() ? location.reload() : views && showView()));
start().catch((error) =>
  fill(byId("view"), failed(error, error.status !== 401 && (() => location.reload()))),
);
