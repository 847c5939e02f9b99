// An entity's events by time and amount. The flagged ones stand out, and a click chooses one.

import { h } from "./dom.js";
import { cell, counted, whole } from "./format.js";
import { share, ticksAlong } from "./histogram.js";
import { standsFor } from "./parts.js";

export function timeline({ events, across, up, marks }) {
  const mark = ({ id, x, y, time, value, flagged }) =>
    h("span", {
      ...standsFor(id),
      class: `event ${flagged ? "warm" : ""}`,
      title: [id, `${across.title}: ${cell(time)}`, `${up.title}: ${cell(value)}`].join("\n"),
      style: { left: share(x), bottom: share(y) },
    });
  const level = ({ at, text }) =>
    h("div", { class: "level", style: { bottom: share(at) } }, h("span", {}, text));
  const notes = [
    marks.some(({ flagged }) => flagged) && "◆ flagged",
    up.logarithmic && "log scale",
    marks.length < events && `${whole(marks.length)} of ${counted(events, "event")} drawn`,
  ];
  return h(
    "figure",
    { class: "histogram" },
    h(
      "figcaption",
      {},
      h("strong", { class: "clip" }, `${up.title} by ${across.title}`),
      h("span", { class: "muted small" }, notes.filter(Boolean).join(" · ")),
    ),
    h(
      "div",
      { class: "bins timeline", role: "img", "aria-label": "Time line" },
      up.ticks.map(level),
      ticksAlong(across.ticks),
      marks.map(mark),
    ),
  );
}
