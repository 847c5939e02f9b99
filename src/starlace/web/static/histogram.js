// One column's values over all rows, with one row marked and the stretch that its rule covers shaded.

import { h } from "./dom.js";
import { cell, counted, digitsFor, shortened, whole } from "./format.js";
import { ends } from "./parts.js";
import { columnOf } from "./store.js";

export const share = (part) => `${100 * part}%`;

/** A tick's text is centred on its place, unless it would then stick out. */
const shift = (at) => share(at < 0.01 ? 0 : at > 0.99 ? -1 : -0.5);

export const ticksAlong = (ticks) =>
  ticks.map(({ at, text }) =>
    h("span", { class: "tick", style: { left: share(at), translate: shift(at) } }, text),
  );

export function histogram({ column, value, missing, bins, bars, others }) {
  const own =
    value === null ? "missing" : shortened(cell(value, digitsFor([value, ...(bins?.bounds ?? [])])), 40);
  const notes = [
    bins?.logarithmic && "log scale",
    others > 0 && `${counted(others, "row")} in other categories`,
    missing > 0 && value !== null && `missing in ${counted(missing, "row")}`,
  ];
  return h(
    "figure",
    { class: "histogram" },
    h(
      "figcaption",
      {},
      h("strong", { class: "clip" }, column),
      h("span", { class: "muted small" }, notes.filter(Boolean).join(" · ")),
    ),
    columnOf(column)?.description && h("p", { class: "muted small" }, columnOf(column).description),
    value === null &&
      h("p", { class: "marker" }, `this row: missing, as in ${counted(missing - 1, "other row")}`),
    bins ? binned(bins, own) : categories(bars),
  );
}

function binned({ counts, ticks, row_at: rowAt, rule_span: span }, own) {
  const most = Math.max(...counts, 1);
  const bar = (count) =>
    h("div", {
      class: count > 0 && "some",
      title: counted(count, "row"),
      style: { height: share(count / most) },
    });
  return h(
    "div",
    { class: "bins", role: "img", "aria-label": `All rows' values; this row's is ${own}` },
    span && h("div", { class: "span", style: { left: share(span[0]), right: share(1 - span[1]) } }),
    h("div", { class: "bars" }, counts.map(bar)),
    ticksAlong(ticks),
    rowAt !== null &&
      h(
        "div",
        { class: `marker ${rowAt > 0.5 ? "to-left" : "to-right"}`, style: { left: share(rowAt) } },
        h("span", {}, `this row: ${own}`),
      ),
  );
}

function categories(bars) {
  const most = Math.max(...bars.map(({ count }) => count));
  return h(
    "div",
    { class: "categories" },
    bars.map(({ value, count, is_row: isRow }) =>
      h(
        "div",
        { class: isRow && "marker" },
        h("span", { class: "line", title: value }, ends(value)),
        h(
          "span",
          { class: "line" },
          h("span", { class: "length", style: { width: share((0.7 * count) / most) } }),
          whole(count),
          isRow && " · this row",
        ),
      ),
    ),
  );
}
