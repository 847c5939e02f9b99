// What the views share, and the events that tell them of a change:
// "place" (place), "choose" (chosenId), "row" (row), "labels" (summary), "selection" and "toLabel".

import { get, post } from "./api.js";
import { toast } from "./dom.js";
import { remember } from "./memory.js";

const KEYS = "1234567890bcdefghijklmoprtvwxyz"; // in the order in which the workspace gives them out
const SECOND_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";

export const store = {
  summary: null,
  place: {}, // {view, row}, and whatever else a view wants Back and a reload to bring back
  chosenId: null,
  row: null, // the chosen row's details, or an Error; it lags behind chosenId while they load
  auditedId: null, // the row that an audit asks about, whose prediction must not show
  toLabel: null, // what the Label view should open with: {id} or {selection: true}
  selection: null, // {title, count, labelled, points}; the server keeps its ids
  slots: new Map(), // each class's number, which gives its colour
};

const events = new EventTarget();
const emit = (name) => events.dispatchEvent(new Event(name));
export const on = (name, listener) => events.addEventListener(name, () => listener());

// The place. Only the view's name is in the address, so no id reaches the browser's list of visited pages.

/** Change the place. Back returns to the present one, unless it is `replaced`. */
export function go(changes, replaced = false) {
  if (Object.entries(changes).every(([name, value]) => store.place[name] === value)) return;
  store.place = { ...store.place, ...changes };
  history[replaced ? "replaceState" : "pushState"](store.place, "", `#${store.place.view}`);
  emit("place");
}

/** Take up the place that a reload, a link, Back or Forward has led to. */
export function arrive() {
  store.place = { ...(history.state ?? store.place), view: location.hash.slice(1) };
  history.replaceState(store.place, "");
  const row = store.place.row ?? null;
  if (row !== store.chosenId || store.row === null) load(row);
  emit("place");
}

// The chosen row.

let rowRequests = 0;

async function load(id) {
  const request = ++rowRequests;
  store.chosenId = id;
  emit("choose");
  const row = id === null ? null : await get("/row", { id }).catch((error) => error);
  if (request !== rowRequests) return;
  store.row = row;
  emit("row");
}

/** Back returns to the row before, unless this is one `inPassing`, as with an arrow key. */
export function choose(id, inPassing = false) {
  const loaded = load(id);
  go({ row: isBlind() ? null : id }, inPassing);
  return loaded;
}

export const chooseAgain = () => load(store.chosenId);
export const isBlind = () => store.chosenId !== null && store.chosenId === store.auditedId;

/** Choose the id that is `step` places from the chosen one. */
export function chooseNearby(ids, step) {
  const at = ids.indexOf(store.chosenId);
  if (ids.length) choose(ids[Math.min(Math.max(at + step, 0), ids.length - 1)], at >= 0);
}

/** Open the Label view on `{id}` or `{selection: true}`. */
export function labelThis(subject) {
  store.toLabel = subject;
  go({ view: "label" });
  emit("toLabel");
}

export const columnOf = (name) => store.summary.columns.find((column) => column.name === name);

/** A value of the chosen row's results, by its role: "label", "confidence" and so on. */
export function result(role) {
  const { columns, names } = store.summary;
  return store.row.values[columns.indexOf(columnOf(names[role]))];
}

// The selection.

let selecting = Promise.resolve();

/** Select `{title, ids}` or `{title, points}`, or nothing. Another `path` may name a route that selects. */
export function select(choice, path = "/selection") {
  const body = { generation: store.summary.generation, ...choice };
  return (selecting = selecting.then(() => post(path, body).then(readSelection).catch(toast)));
}

/** Gives the number of selected rows that the last rebuild took away. */
export async function readSelection() {
  const selection = await get("/selection");
  store.selection = selection?.count ? selection : null;
  emit("selection");
  return selection?.lost ?? 0;
}

// The workspace.

export async function refresh() {
  const summary = await get("/workspace");
  if (store.summary && store.summary.generation !== summary.generation) {
    remember("rowsBefore", store.summary.rows);
    return location.reload();
  }
  if (store.summary?.revision >= summary.revision) return;
  store.summary = summary;
  store.slots = new Map(summary.classes.map(({ name, key }, at) => [name, key ? slotOf(key) : at]));
  emit("labels");
}

/** A class keeps its key for good, so a colour that follows from the key never changes either. */
function slotOf([first, second]) {
  if (!second) return KEYS.indexOf(first);
  return KEYS.length + SECOND_KEYS.length * (first.charCodeAt() - 65) + SECOND_KEYS.indexOf(second);
}
