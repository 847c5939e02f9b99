// What the views share, and the events that tell them of a change:
// "choose" (chosenId), "row" (row), "labels" (summary) and "selection" (selection).

import { get } from "./api.js";

export const store = {
  summary: null,
  chosenId: null,
  row: null, // the chosen row's details, or an Error; it lags behind chosenId while they load
  blind: false, // whether the chosen row is being audited, so that its prediction must not show
  toLabel: null, // a row that the Label view should open with, in place of its suggestion
  selection: null, // {generation, points} of the map
  slots: new Map(), // each class's number, which gives its key and its colour
};

const events = new EventTarget();
const emit = (name) => events.dispatchEvent(new Event(name));
export const on = (name, listener) => events.addEventListener(name, () => listener());

/** Settings that outlast a reload. */
export const remembered = (name, otherwise) =>
  JSON.parse(sessionStorage.getItem(`page:${name}`)) ?? otherwise;
export const remember = (name, value) => sessionStorage.setItem(`page:${name}`, JSON.stringify(value));

let rowRequests = 0;

export async function choose(id, blind = false) {
  const request = ++rowRequests;
  Object.assign(store, { chosenId: id, blind });
  remember("row", blind ? null : id);
  emit("choose");
  const row = id === null ? null : await get("/row", { id }).catch((error) => error);
  if (request !== rowRequests) return;
  store.row = row;
  emit("row");
}

export const chooseAgain = () => choose(store.chosenId, store.blind);

/** Choose the id that is `step` places from the chosen one. */
export function chooseNearby(ids, step) {
  if (ids.length) choose(ids[Math.min(Math.max(ids.indexOf(store.chosenId) + step, 0), ids.length - 1)]);
}

export function select(selection) {
  store.selection = selection?.points.length ? selection : null;
  emit("selection");
}

/** A value of the chosen row's results, by its role: "label", "confidence" and so on. */
export function result(role) {
  const { columns, names } = store.summary;
  return store.row.values[columns.findIndex((column) => column.name === names[role])];
}

export async function refresh() {
  const summary = await get("/workspace");
  if (store.summary && store.summary.generation !== summary.generation) return location.reload();
  if (store.summary?.revision >= summary.revision) return;
  store.summary = summary;
  assignSlots(summary.classes.map((known) => known.name));
  emit("labels");
}

/** A class keeps its slot for as long as it exists, so that no key changes its meaning under a finger. */
function assignSlots(names) {
  store.slots = new Map(
    names.filter((name) => store.slots.has(name)).map((name) => [name, store.slots.get(name)]),
  );
  const taken = new Set(store.slots.values());
  let free = 0;
  for (const name of names.filter((name) => !store.slots.has(name))) {
    while (taken.has(free)) free++;
    store.slots.set(name, free++);
  }
}
