// The Anomalies view: rows, groups of rows, links or entities, worst first.

import { entitySource } from "../anomalies/entities.js";
import { groupSource } from "../anomalies/groups.js";
import { linkSource } from "../anomalies/links.js";
import { rowSource } from "../anomalies/rows.js";
import { h } from "../dom.js";
import { ranking } from "../ranking.js";
import { go, on, store } from "../store.js";

export function anomaliesView() {
  const { links, entities } = store.summary;
  const ofKind = new Map(entities.map((kind) => [kind, entitySource(kind)]));
  const sources = new Map([
    ["rows", rowSource],
    ["groups", groupSource],
    ["links", linkSource],
  ]);
  const titles = {
    rows: "Rows",
    groups: "Groups",
    links: links > 0 && "Links",
    entities: ofKind.size > 0 && "Entities",
  };
  const offered = Object.keys(titles).filter((name) => titles[name]);

  const listing = () => (offered.includes(store.place.listing) ? store.place.listing : "rows");
  const kind = () => (ofKind.has(store.place.kind) ? store.place.kind : entities[0]);

  const buttons = offered.map((name) =>
    h("button", { onclick: () => name === listing() || go({ listing: name, item: null }) }, titles[name]),
  );
  const kinds = h(
    "select",
    { "aria-label": "Kind of entity", onchange: () => go({ kind: kinds.value, item: null }) },
    entities.map((name) => h("option", { value: name }, name)),
  );

  on("place", () => {
    buttons.forEach((button, at) => (button.ariaPressed = offered[at] === listing()));
    [kinds.hidden, kinds.value] = [listing() !== "entities", kind()];
  });

  const controls = [
    h("div", { class: "group", role: "group", "aria-label": "What to rank" }, buttons),
    kinds,
  ];
  return { title: "Anomalies", ...ranking(() => sources.get(listing()) ?? ofKind.get(kind()), controls) };
}
