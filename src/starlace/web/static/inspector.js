// The chosen row, beside every view: its results, its values, its similar rows and its links.

import { empty, failed, fill, h } from "./dom.js";
import { cell, counted, percent, score, whole } from "./format.js";
import { className, classSwatch, flag, standsFor, valueCell } from "./parts.js";
import { chooseAgain, on, remember, remembered, result, store } from "./store.js";

const DIRECTIONS = { out: "Links out", in: "Links in", either: "Links" };
const FIRST_VALUES = 10;
const FIRST_LINKS = 5;

export function startInspector(element) {
  let shownId = null;
  element.hidden = false;
  element.tabIndex = -1;
  on("choose", () => element.setAttribute("aria-busy", true));
  on("row", () => {
    const { row } = store;
    const hadFocus = element.contains(document.activeElement);
    element.removeAttribute("aria-busy");
    if (row === null)
      fill(
        element,
        empty("No row is chosen", "Click a row anywhere to see its values, similar rows and links."),
      );
    else if (row instanceof Error) fill(element, failed(row, chooseAgain));
    else
      fill(
        element,
        heading(row),
        values(row),
        similar(row),
        row.links.map((group) => links(group, row.link_columns)),
      );
    if (row?.id !== shownId) element.scrollTop = 0;
    if (hadFocus) element.focus();
    shownId = row?.id;
  });
}

function heading(row) {
  const { columns, caption } = store.summary;
  const [label, predicted] = [result("label"), result("predicted_label")];
  const fact = (term, ...value) => [h("dt", {}, term), h("dd", {}, value)];
  const isFlagged = result("anomaly_flag");
  return h(
    "header",
    {},
    h("h2", {}, row.id),
    caption !== null &&
      h("p", { class: "caption clip" }, cell(row.values[columns.findIndex(({ name }) => name === caption)])),
    h(
      "dl",
      { class: "facts" },
      fact(
        "Label",
        label === null ? h("span", { class: "muted" }, "none") : className(label),
        h(
          "a",
          { href: "#label", onclick: () => (store.toLabel = row.id) },
          label === null ? "Give one" : "Change",
        ),
      ),
      predicted !== null &&
        predicted !== label &&
        !store.blind &&
        fact("Predicted", className(predicted), h("span", { class: "muted" }, percent(result("confidence")))),
      fact(
        "Anomaly score",
        score(result("anomaly_score")),
        isFlagged && flag(),
        h("a", { href: "#anomalies" }, isFlagged ? "Why?" : "Details"),
      ),
    ),
  );
}

function values(row) {
  const { columns, names } = store.summary;
  const above = new Set(Object.values(names));
  const lines = columns.flatMap(({ name }, at) => (above.has(name) ? [] : [[name, row.values[at]]]));
  const line = ([name, value]) =>
    h(
      "div",
      {},
      h("dt", { title: name }, name),
      value === null ? h("dd", { class: "muted" }, "missing") : valueCell("dd", value),
    );
  return section("Values", null, shortList("dl", "values", lines, FIRST_VALUES, line));
}

function similar(row) {
  const line = (near) => briefLine(near, near.distance.toPrecision(3));
  const list = row.similar.length
    ? h("div", { class: "rows" }, row.similar.map(line))
    : h("p", { class: "muted" }, "None");
  return section("Similar rows", "distance", list);
}

function links({ direction, total, first }, columns) {
  const line = (link) => {
    const all = columns.map((name, at) => `${name}: ${cell(link.values[at])}`).join("\n");
    return briefLine(link, cell(link.values[0] ?? null), all);
  };
  const rest =
    total > first.length &&
    `The first ${whole(first.length)}. A pattern finds all ${counted(total, "link")}.`;
  const title = [DIRECTIONS[direction], h("span", { class: "count" }, whole(total))];
  return section(title, total > 0 && columns[0], shortList("div", "rows", first, FIRST_LINKS, line, rest));
}

const section = (title, aside, body) =>
  h("section", {}, h("h3", {}, h("span", {}, title), h("span", { class: "aside clip" }, aside)), body);

const briefLine = ({ id, caption, label, flagged }, figure, details = "") =>
  h(
    "button",
    {
      ...standsFor(id),
      title: [id, caption, label !== null && `Label: ${label}`, details].filter(Boolean).join("\n"),
    },
    h("span", { class: "id clip" }, id),
    flagged && flag(),
    h("span", { class: "caption clip" }, caption),
    label !== null && classSwatch(label),
    h("span", { class: "figure clip" }, figure),
  );

/** The first few of `items`, and a button for the rest. The choice holds for later rows too. */
function shortList(tag, name, items, few, line, afterAll = false) {
  const list = h(tag, { class: name });
  const note = h("p", { class: "muted small" });
  const more =
    items.length > few + 1 && h("button", { class: "link", onclick: () => show(!remembered(name, false)) });

  function show(all) {
    remember(name, all);
    fill(list, (all || !more ? items : items.slice(0, few)).map(line));
    fill(note, all && afterAll);
    if (more) fill(more, all ? "Show fewer" : `Show ${whole(items.length - few)} more`);
  }

  show(remembered(name, false));
  return [list, note, more];
}
