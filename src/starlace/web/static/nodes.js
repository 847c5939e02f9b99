// Rows and entities as things to click. A node is `{id, kind}`, and a row's kind is null.

import { h } from "./dom.js";
import { standsFor } from "./parts.js";
import { go, labelThis, select, store } from "./store.js";

export const nodeName = ({ id, kind }) => (kind ? `${kind} ${id}` : id);

/** A click chooses a row, or opens an entity's panel. */
export const standsForNode = ({ id, kind }) =>
  kind ? { onclick: () => go({ view: "anomalies", listing: "entities", kind, item: id }) } : standsFor(id);

export const nodeLink = (node) => h("button", { ...standsForNode(node), class: "link" }, nodeName(node));

/** Buttons that select rows by the route at `path`, and go where the selection can be seen or labelled. */
export function selectors(path, body = {}) {
  async function selectThen(show) {
    const before = store.selection;
    await select(body, path);
    if (store.selection && store.selection !== before) show(); // or it failed, and has said so
  }
  const button = (title, show) => h("button", { onclick: () => selectThen(show) }, title);
  return [
    button("Select on the map", () => go({ view: "map" })),
    button("Label them", () => labelThis({ selection: true })),
  ];
}
