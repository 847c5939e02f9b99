// Starts the page: signs in, switches views, hands out keys, and keeps up with the server.

import { addressHasKey, download, get, signIn } from "./api.js";
import { failed, fill, h, toast } from "./dom.js";
import { counted, whole } from "./format.js";
import { startInspector } from "./inspector.js";
import { mapPanel } from "./map/panel.js";
import { remember, remembered } from "./memory.js";
import { arrive, chooseAgain, go, on, readSelection, refresh, select, store } from "./store.js";
import { switchTheme } from "./theme.js";
import { anomaliesView } from "./views/anomalies.js";
import { duplicatesView } from "./views/duplicates.js";
import { graphView } from "./views/graph.js";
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
  const view = Object.hasOwn(views, store.place.view) ? views[store.place.view] : views.map;
  if (view === current) return;
  current?.hide?.();
  current = view;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.textContent === view.title ? "page" : null;
  document.title = `${view.title} · ${store.summary.name} · Starlace`;
  fill(byId("view"), view.element);
  view.show();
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
  const buttons = Object.entries(FORMATS).map(([format, title]) =>
    h("button", { onclick: () => save(format) }, title),
  );
  fill(byId("export"), h("p", {}, shown.what), h("div", { class: "line" }, buttons));
  setTimeout(() => buttons[0].focus()); // a notebook's frame refuses `autofocus`
}

/** Gives true if the key was used. */
function useKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (document.querySelector(":popover-open")) return false;
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return event.key === "Escape";
  }
  if (current.key?.(event)) return true;
  const letter = event.shiftKey && event.key.toLowerCase();
  const named = Object.keys(views).find((name) => name[0] === letter);
  if (named) go({ view: named });
  else if (letter === "e") byId("export-button").click();
  else if (event.key === "?") byId("help-button").click();
  else if (event.key === "/") {
    go({ view: "table" });
    views.table.focusSearch();
  } else if (event.key === "Escape" && store.selection) select(null);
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

/** The page starts afresh after a build or an append, and must say why. */
function tellOfChange(lost) {
  const [before, { rows }] = [remembered("rowsBefore"), store.summary];
  if (!before) return;
  remember("rowsBefore", null);
  const said = [
    `The workspace was built again or added to. It has ${counted(rows, "row")}`,
    before === rows ? ", as before." : `, and had ${whole(before)}.`,
    lost > 0 && ` The selection has lost ${counted(lost, "row")}.`,
  ];
  toast({ message: said.filter(Boolean).join("") });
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
    ...(store.summary.links + store.summary.entities.length > 0 && { graph: graphView() }),
    patterns: patternsView(),
    duplicates: duplicatesView(),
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
  byId("theme-button").addEventListener("click", switchTheme);
  tellOfChange(await readSelection());
  on("place", showView);
  arrive();
  addEventListener("popstate", () => addressHasKey() || arrive());
  setTimeout(watch, WATCH_EVERY);
}

// A restarted server's address may differ from this page's only after the #, which alone loads nothing.
addEventListener("hashchange", () => addressHasKey() && location.reload());
start().catch((error) =>
  fill(byId("view"), failed(error, error.status !== 401 && (() => location.reload()))),
);
