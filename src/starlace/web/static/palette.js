// Two sets of colours. Within each, people with any common colour blindness tell all apart; between sets, the
// shape differs too. The ramp only ever darkens, so it reads even in grey.

import { svg } from "./dom.js";

const OKABE_ITO = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#33373f"];
const TOL_MUTED = ["#882255", "#999933", "#332288", "#cc6677", "#117733", "#aa4499", "#ddcc77"];
const COLORS = [...OKABE_ITO, ...TOL_MUTED];

/** Outlines around (0, 0), each of about the area of a circle of radius 1. */
const SHAPES = [
  "M1 0A1 1 0 1 1-1 0A1 1 0 1 1 1 0Z",
  "M0-1.35 1.3 .95H-1.3Z",
  "M-.9-.9H.9V.9H-.9Z",
  "M-.4-1.3H.4V-.4H1.3V.4H.4V1.3H-.4V.4H-1.3V-.4H-.4Z",
  "M0-1.4 1.05 0 0 1.4-1.05 0Z",
];

export const RAMP = ["#e3cd7e", "#82bf93", "#349aa3", "#2f5c9e", "#2e1259"];

export const markOf = (slot) => ({
  color: COLORS[slot % COLORS.length],
  shape: SHAPES[Math.floor(slot / OKABE_ITO.length) % SHAPES.length],
});

export const dot = (color) => ({ color, shape: SHAPES[0] });
export const MISSING = dot("#cfd1d6");
export const OTHER = dot("#9b9488");
export const FALSE = dot("#b4c4d8");
export const TRUE = dot("#d55e00");

export const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

export function rampAt(share) {
  const along = share * (RAMP.length - 1);
  const stop = Math.min(Math.floor(along), RAMP.length - 2);
  const [from, to] = [RAMP[stop], RAMP[stop + 1]].map(channels);
  const mixed = from.map((value, at) => Math.round(value + (to[at] - value) * (along - stop)));
  return dot(`#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`);
}

export const swatch = ({ color, shape }) =>
  svg(
    "svg",
    { class: "swatch", viewBox: "-1.5 -1.5 3 3", "aria-hidden": true },
    svg("path", { d: shape, fill: color }),
  );
