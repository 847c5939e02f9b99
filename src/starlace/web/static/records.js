// Records side by side, a column each.

import { h } from "./dom.js";
import { cell, digitsFor } from "./format.js";
import { className, ends, flag, standsFor } from "./parts.js";

const VERDICTS = { agree: "taken as equal", similar: "similar", differ: "different" };

/** The text, with the part marked that lies between what it shares with `first` at its start and its end. */
function marked(text, first) {
  const [own, other] = [[...text], [...first]];
  const shortest = Math.min(own.length, other.length);
  let [start, end] = [0, 0];
  while (start < shortest && own[start] === other[start]) start++;
  while (start + end < shortest && own.at(-1 - end) === other.at(-1 - end)) end++;
  const part = (from, to) => own.slice(from, to).join("");
  return [part(0, start), h("mark", {}, part(start, own.length - end)), part(own.length - end)];
}

/** `columns` have a `name`, a value for each record, and a `verdict` if changes are marked. */
export function sideBySide(records, columns, marksChanges = true) {
  const heading = ({ id, flagged, label, role }) =>
    h(
      "th",
      { scope: "col" },
      h("button", { ...standsFor(id), class: "link", title: id }, ends(id), flagged && flag()),
      role && h("p", { class: "muted" }, role),
      label !== null && className(label),
    );

  function line({ name, verdict, values }) {
    const digits = digitsFor(values);
    const [first] = values;
    const cellOf = (value) => {
      const [text, differs] = [cell(value, digits), marksChanges && value !== first];
      const shown = differs && first !== null ? marked(text, cell(first, digits)) : text;
      return h(
        "td",
        { class: differs && "differs", dir: "auto" },
        value === null ? h("i", {}, "missing") : shown,
      );
    };
    const varies = marksChanges && values.some((value) => value !== first);
    const said = varies && h("span", { class: verdict }, VERDICTS[verdict] ?? "not compared");
    return h("tr", {}, h("th", { scope: "row" }, name, " ", said), values.map(cellOf));
  }

  return h(
    "table",
    { class: "records", style: { minWidth: `${100 * (records.length + 0.8)}px` } },
    h("thead", {}, h("tr", {}, h("td"), records.map(heading))),
    h("tbody", {}, columns.map(line)),
  );
}
