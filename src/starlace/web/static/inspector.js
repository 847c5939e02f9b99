// The chosen row, beside every view: its results, its values, its similar rows and its links.

import { empty, failed, fill, h } from "./dom.js";
import { cell, percent, score } from "./format.js";
import { linkSections } from "./links.js";
import { briefLine, className, flag, section, shortList } from "./parts.js";
import { fieldLine, fieldsOf } from "./record.js";
import { chooseAgain, go, isBlind, labelThis, on, result, store } from "./store.js";

const FIRST_VALUES = 10;
const FIRST_DERIVED = 2;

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
    else fill(element, heading(row), values(row), similar(row), linkSections(row));
    if (row?.id !== shownId) element.scrollTop = 0;
    if (hadFocus) element.focus();
    shownId = row?.id;
  });
}

function heading(row) {
  const { columns, caption } = store.summary;
  const [label, predicted] = [result("label"), result("predicted_label")];
  const fact = (term, ...value) => h("div", {}, h("dt", {}, term), h("dd", {}, value));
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
          "button",
          { class: "link to-label", onclick: () => labelThis({ id: row.id }) },
          label === null ? "Give one" : "Change",
        ),
      ),
      predicted !== null &&
        predicted !== label &&
        !isBlind() &&
        fact("Predicted", className(predicted), h("span", { class: "muted" }, percent(result("confidence")))),
      fact(
        "Anomaly score",
        score(result("anomaly_score")),
        isFlagged && flag(),
        h(
          "button",
          { class: "link to-reason", onclick: () => go({ view: "anomalies", listing: "rows" }) },
          isFlagged ? "Why?" : "Details",
        ),
      ),
    ),
  );
}

function values(row) {
  const { own, derived } = fieldsOf(row);
  return h(
    "div",
    { class: "fields" },
    section("Values", null, shortList("dl", "values", own, FIRST_VALUES, fieldLine)),
    derived.length > 0 &&
      section("Derived", null, shortList("dl", "derived", derived, FIRST_DERIVED, fieldLine)),
  );
}

function similar(row) {
  const line = (near) => briefLine(near, near.distance.toPrecision(3));
  const list = row.similar.length
    ? h("div", { class: "rows" }, row.similar.map(line))
    : h("p", { class: "muted" }, "None");
  return section("Similar rows", "distance", list);
}
