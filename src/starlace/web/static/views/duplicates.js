// The Duplicates view: the groups of rows that describe one thing, and a group's records side by side.

import { get } from "../api.js";
import { empty, h } from "../dom.js";
import { cell, counted, score, whole } from "../format.js";
import { selectors } from "../nodes.js";
import { head, paged, ranking, tally } from "../ranking.js";
import { sideBySide } from "../records.js";
import { go, on, store } from "../store.js";

const OTHERS = 4; // records beside the first

const read = (number, offset = 0) => get(`/duplicates/${number}`, { offset });

const sourceOf = (doubtful) => ({
  path: "/duplicates",
  query: { doubtful },
  slot: "copies",
  heading: ({ total, marked }) => tally(counted(total, "group"), `of ${counted(marked, "row")}`),
  nothing: () => empty("No duplicates", "No two rows seem to describe one thing."),
  entry: (group) => ({
    key: `${group.group}`,
    title: group.ids.join(", ") + (group.size > group.ids.length ? ", …" : ""),
    figure: score(group.score),
    text: [counted(group.size, "row"), ...group.cells.map((value) => cell(value))].join(" · "),
  }),
  read: (number) => read(number),
  show: (group) => [
    head(
      `Group ${whole(group.group)}`,
      null,
      counted(group.size, "row"),
      `${group.size > 2 ? "its least certain pair scores" : "score"} ${score(group.score)}, on a scale from 0.5 to 1`,
    ),
    h("div", { class: "buttons" }, selectors(`/duplicates/${group.group}/select`)),
    paged(
      "records, against the first",
      OTHERS,
      group.size - 1,
      group,
      (offset) => read(group.group, offset),
      ({ records, columns }) => sideBySide(records, columns),
    ),
  ],
  exported: () => ({
    what: "Every row that has a duplicate, with its group",
    name: "duplicates",
    path: "/duplicates/export",
  }),
});

export function duplicatesView() {
  const sources = [false, true].map(sourceOf);
  const order = h(
    "select",
    { "aria-label": "Order", onchange: () => go({ doubtful: order.selectedIndex, copies: null }) },
    ["Largest first", "Least certain first"].map((title) => h("option", {}, title)),
  );
  const chosen = () => store.place.doubtful ?? 0;
  on("place", () => (order.selectedIndex = chosen()));
  return { title: "Duplicates", ...ranking(() => sources[chosen()], order) };
}
