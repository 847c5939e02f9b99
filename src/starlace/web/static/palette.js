// Two sets of colours. Within each, people with any common colour blindness tell all apart; between sets, the
// shape differs too. The ramp only ever moves away from the background, so it reads even in grey.
// A colour is a pair: for the light theme, and for the dark one.

import { svg } from "./dom.js";

const pairs = (light, dark) => light.map((color, at) => [color, dark[at]]);

const OKABE_ITO = pairs(
  ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#33373f"],
  ["#2b86d0", "#e69f00", "#00ab7d", "#cc79a7", "#8fd3f7", "#e2660c", "#e4e6ea"],
);
const TOL_MUTED = pairs(
  ["#882255", "#999933", "#332288", "#cc6677", "#117733", "#aa4499", "#ddcc77"],
  ["#b83d7a", "#999933", "#7d6fe0", "#e8909e", "#2f9450", "#c765b7", "#ddcc77"],
);
const COLORS = [...OKABE_ITO, ...TOL_MUTED];

/** Outlines around (0, 0), each of about the area of a circle of radius 1. */
const SHAPES = [
  "M1 0A1 1 0 1 1-1 0A1 1 0 1 1 1 0Z",
  "M0-1.35 1.3 .95H-1.3Z",
  "M-.9-.9H.9V.9H-.9Z",
  "M-.4-1.3H.4V-.4H1.3V.4H.4V1.3H-.4V.4H-1.3V-.4H-.4Z",
  "M0-1.4 1.05 0 0 1.4-1.05 0Z",
];

export const RAMP = pairs(
  ["#e3cd7e", "#82bf93", "#349aa3", "#2f5c9e", "#2e1259"],
  ["#4d4690", "#3a72b0", "#349aa3", "#82bf93", "#f5e08c"],
);

export const markOf = (slot) => ({
  color: COLORS[slot % COLORS.length],
  shape: SHAPES[Math.floor(slot / OKABE_ITO.length) % SHAPES.length],
});

export const dot = (color) => ({ color, shape: SHAPES[0] });
export const MISSING = dot(["#cfd1d6", "#4b515c"]);
export const OTHER = dot(["#9b9488", "#857f75"]);
export const FALSE = dot(["#b4c4d8", "#4d5d75"]);
export const TRUE = dot(["#d55e00", "#ff8a3d"]);

export const css = (color) => `light-dark(${color})`;
export const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** The colour that lies a `share` of the way from one to another, in hexadecimal like them. */
export function mixed(first, second, share) {
  const [from, to] = [first, second].map(channels);
  const values = from.map((value, at) => Math.round(value + (to[at] - value) * share));
  return `#${values.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

export function rampAt(share) {
  const along = share * (RAMP.length - 1);
  const stop = Math.min(Math.floor(along), RAMP.length - 2);
  return dot(RAMP[stop].map((from, theme) => mixed(from, RAMP[stop + 1][theme], along - stop)));
}

export const swatch = ({ color, shape }) =>
  svg(
    "svg",
    { class: "swatch", viewBox: "-1.5 -1.5 3 3", "aria-hidden": true },
    svg("path", { d: shape, style: { fill: css(color) } }),
  );
