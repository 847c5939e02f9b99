// From the server's colour codes to the plot's marks, and the legend that explains them.

import { h } from "../dom.js";
import { whole } from "../format.js";
import { css, FALSE, markOf, MISSING, OTHER, RAMP, rampAt, swatch, TRUE } from "../palette.js";
import { ends } from "../parts.js";
import { store } from "../store.js";

const STEPS = 64;
const SHIFT = 2; // from a code to its mark, since the codes for "other" and "missing" are -2 and -1
const MOST_EMPHASISED = 1000;

const isOfClasses = (column) =>
  [store.summary.names.label, store.summary.names.predicted_label].includes(column);
const isOfTruth = ({ categories }) => `${categories}` === "false,true";

function marksOf(column, colors) {
  if (!colors.categories) return Array.from({ length: STEPS }, (_, step) => rampAt(step / (STEPS - 1)));
  if (isOfClasses(column)) return colors.categories.map((name, at) => markOf(store.slots.get(name) ?? at));
  return isOfTruth(colors) ? [FALSE, TRUE] : colors.categories.map((_, at) => markOf(at));
}

export function styleOf(column, colors) {
  const marks = [OTHER, MISSING, ...marksOf(column, colors)];
  const markOf = Uint8Array.from(colors.codes, (code) => code + SHIFT);
  const members = marks.map(() => []);
  markOf.forEach((mark, point) => members[mark].push(point));
  // High values go on top, and so do rare categories, since either would otherwise be buried.
  const [other, missing, ...layers] = members;
  if (colors.categories) layers.sort((first, second) => second.length - first.length);
  const order = Uint32Array.from([missing, other, ...layers].flat());
  const labelled = column === store.summary.names.label ? layers.flat() : colors.labelled;
  const few = labelled.length <= Math.min(MOST_EMPHASISED, markOf.length / 4);
  return { marks, markOf, order, members, emphasised: few ? labelled : [] };
}

/** A click on a category calls `select` with its points and a title for them. */
export function legendOf(column, colors, { marks, members, emphasised }, select) {
  const item = (name, mark) =>
    members[mark].length > 0 &&
    h(
      "button",
      {
        class: "quiet",
        title: `Select these points: ${name}`,
        onclick: () => select(members[mark], `with ${column}: ${name}`),
      },
      swatch(marks[mark]),
      ends(name),
      h("span", { class: "muted" }, whole(members[mark].length)),
    );
  return [
    colors.categories ? colors.categories.map((name, at) => item(name, at + SHIFT)) : ramp(colors),
    item("others", 0),
    item(isOfClasses(column) ? "no label yet" : "missing", 1),
    emphasised.length > 0 && h("span", { class: "key" }, h("span", { class: "outlined" }), "given label"),
  ];
}

const ramp = ({ ticks, logarithmic }) => [
  h(
    "div",
    { class: "ramp" },
    h("div", { style: { background: `linear-gradient(to right, ${RAMP.map(css)})` } }),
    ticks.map(({ at, text }) => h("span", { style: { left: `${100 * at}%` } }, text)),
  ),
  logarithmic && h("span", { class: "key" }, "log scale"),
];
