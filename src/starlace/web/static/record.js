// A row's values: its own, and those that were derived from its links or its history.

import { h } from "./dom.js";
import { cell } from "./format.js";
import { ends } from "./parts.js";
import { store } from "./store.js";

const LONG = 40; // characters; such a value gets a line of its own
const DERIVED_DIGITS = 5;

/** The columns other than the id and the results, each with this row's `value`. */
export function fieldsOf(row) {
  const { columns, names } = store.summary;
  const results = new Set(Object.values(names));
  const fields = columns.flatMap((column, at) =>
    results.has(column.name) ? [] : [{ ...column, value: row.values[at] }],
  );
  return {
    own: fields.filter(({ description }) => !description),
    derived: fields.filter(({ description }) => description),
  };
}

export const isLong = ({ kind, value }) => kind === "text" || `${value}`.length > LONG;

export function fieldLine(field) {
  const { name, description, value } = field;
  return h(
    "div",
    { class: isLong(field) && "long" },
    h("dt", { title: name }, ends(name)),
    value === null
      ? h("dd", { class: "muted" }, "missing")
      : h(
          "dd",
          { dir: "auto", title: typeof value === "number" && `${value}` },
          cell(value, description ? DERIVED_DIGITS : undefined),
        ),
    description && h("dd", { class: "said" }, description),
  );
}
