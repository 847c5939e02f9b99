// The matches of a search that has ended, as pictures or as a table that can be sorted.

import { get } from "../api.js";
import { empty, h, loader } from "../dom.js";
import { digitsFor } from "../format.js";
import { nodeLink } from "../nodes.js";
import { pager, valueCell } from "../parts.js";
import { drawMatches } from "./drawing.js";

const PAGE = 24;

export function matchList() {
  let [search, offset, order, asGraphs] = [null, 0, {}, true];

  const forms = ["Graphs", "Table"].map((title, at) =>
    h("button", { onclick: () => turnTo(offset, at === 0) }, title),
  );
  const formGroup = h("div", { class: "group", hidden: true }, forms);
  const pages = pager("matches", PAGE, turnTo);
  const element = h(
    "div",
    { class: "results sheet" },
    empty("No pattern has run yet", "Pick an example above, or write your own in Cypher."),
  );

  const load = loader(
    element,
    "Reading the matches…",
    () => search && get(`/searches/${search.id}/matches`, { ...order, offset, limit: PAGE }),
    (lines) => {
      if (!lines) return null;
      if (!lines.length) return nothing(search);
      // No value may be rounded to, or across, a number that the text compares it with.
      const bounds = (search.pattern.match(/\d+\.?\d*(e[-+]?\d+)?/gi) ?? []).flatMap((text) => [
        +text,
        -text,
      ]);
      const digitsOf = (values) => digitsFor([...values, ...bounds]);
      return asGraphs && search.drawn ? drawMatches(lines, digitsOf) : table(lines, digitsOf);
    },
  );

  async function turnTo(first, graphs = asGraphs) {
    [offset, asGraphs] = [first, graphs];
    formGroup.hidden = !search?.drawn || !search.kept;
    forms.forEach((button, at) => (button.ariaPressed = (at === 0) === graphs));
    pages.set(offset, search?.kept ?? 0);
    await load();
    element.scrollTop = 0;
  }

  function table(lines, digitsOf) {
    const values = search.columns.map((_, at) => lines.map(({ cells }) => cells[at]));
    const isNumber = values.map((all) => all.some((value) => typeof value === "number"));
    const digits = values.map(digitsOf);
    const cellOf = (value, at) =>
      value?.parts
        ? h(
            "td",
            { class: "trail" },
            value.parts.map((part) => (part.id === undefined ? part : nodeLink(part))),
          )
        : valueCell("td", value, isNumber[at], digits[at]);
    const top = search.columns.map((column, at) => heading(column, at, isNumber[at]));
    const rows = lines.map(({ cells }) => h("tr", {}, cells.map(cellOf)));
    return h("table", {}, h("thead", {}, h("tr", {}, top)), h("tbody", {}, rows));
  }

  function heading({ name, sortable }, at, isNumber) {
    const sorted = order.sort !== name ? "none" : order.descending ? "descending" : "ascending";
    async function onclick() {
      order = sorted === "descending" ? {} : { sort: name, descending: sorted === "ascending" };
      await turnTo(0);
      element.querySelectorAll("th")[at]?.firstChild.focus();
    }
    return h(
      "th",
      { scope: "col", class: isNumber && "number", "aria-sort": sorted, title: name },
      h("button", { disabled: !sortable, onclick }, h("span", { class: "clip" }, name)),
    );
  }

  return {
    element,
    controls: [pages.element, formGroup],
    step: pages.step,
    order: () => order,
    show(ended) {
      [search, order] = [ended, {}];
      turnTo(0);
    },
  };
}

const nothing = ({ state }) =>
  state === "complete"
    ? empty("No match", "The pattern occurs nowhere in this workspace.")
    : empty(
        "The search stopped before it gave a row",
        "There may still be matches, and a total or a ranking needs them all. Allow more time, or add a condition.",
      );
