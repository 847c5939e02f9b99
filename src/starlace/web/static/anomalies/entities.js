// A log's entities of one kind, and an entity's own panel.

import { get } from "../api.js";
import { empty, h } from "../dom.js";
import { cell, counted, digitsFor, score, whole } from "../format.js";
import { nodeName, selectors } from "../nodes.js";
import { className, flag, standsFor, valueCell } from "../parts.js";
import { flagBadge, head, paged, tally } from "../ranking.js";
import { store } from "../store.js";
import { timeline } from "../timeline.js";
import { graphButton } from "../views/graph.js";

const EVENTS = 50;

const eventsOf = (node, offset) => get("/entity/events", { ...node, offset });

export const entitySource = (kind) => ({
  path: "/entities",
  query: { kind },
  slot: "item",
  heading: ({ total, marked }) => tally(whole(marked), `of ${whole(total)} have a flagged event`),
  nothing: () => empty("No entities", "No event names one."),
  entry: ({ id, events, flagged, score: worst }) => ({
    key: id,
    title: id,
    flagged: flagged > 0,
    figure: score(worst),
    text: counted(events, "event") + (flagged ? `, ${whole(flagged)} flagged` : ""),
  }),
  read: (id) => Promise.all([{ kind, id }, get("/entity", { kind, id }), eventsOf({ kind, id }, 0)]),
  show: panel,
  exported: () => ({
    what: `Every ${kind}, with its counts and its worst event`,
    name: "entities",
    path: "/entities/export",
    query: { kind },
  }),
});

function panel([node, entity, firstEvents]) {
  const { events, flagged, first, last, total, labels } = entity;
  return [
    head(
      nodeName(node),
      flagBadge(flagged > 0, `${flagged ? whole(flagged) : "none"} flagged`),
      counted(events, "event"),
      total !== null && `${entity.up.title} totals ${cell(total)}`,
      `worst score ${score(entity.score)}`,
      first !== null && (first === last ? cell(first) : `${cell(first)} to ${cell(last)}`),
    ),
    labels.length > 0 &&
      h(
        "div",
        { class: "buttons" },
        labels.map(([name, count]) => h("span", { class: "line" }, className(name), whole(count))),
      ),
    timeline(entity),
    h(
      "div",
      { class: "buttons" },
      graphButton(node),
      selectors(`/entity/select?${new URLSearchParams(node)}`),
    ),
    paged("events", EVENTS, events, firstEvents, (offset) => eventsOf(node, offset), table),
  ];
}

function table({ ids, flagged, columns, rows }) {
  const values = columns.map((_, at) => rows.map((row) => row[at]));
  const isNumber = values.map((all) => all.some((value) => typeof value === "number"));
  const digits = values.map((all) => digitsFor(all));
  const scores = columns.indexOf(store.summary.names.anomaly_score);
  const heading = (name, at) => h("th", { scope: "col", class: isNumber[at] && "number", title: name }, name);
  const line = (row, at) =>
    h(
      "tr",
      standsFor(ids[at]),
      h("td", {}, ids[at], flagged[at] && flag()),
      row.map((value, place) =>
        valueCell("td", place === scores ? score(value) : value, isNumber[place], digits[place]),
      ),
    );
  const top = h("tr", {}, heading(store.summary.names.id), columns.map(heading));
  return h("div", { class: "sheet" }, h("table", {}, h("thead", {}, top), h("tbody", {}, rows.map(line))));
}
