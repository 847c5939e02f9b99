// Draws matches as small graphs. All matches of a pattern share one arrangement, so that they compare at a glance.

import { svg } from "./dom.js";
import { cell, clipped, shortened } from "./format.js";
import { standsFor } from "./parts.js";
import { choose } from "./store.js";

const LETTER = 6.9; // the width of a monospaced letter, at the size of ids
const CAPTION_LETTER = 5.9;
const LINE = 13;
const MOST_CAPTIONS = 2;
const BEND = 34; // between edges that join the same two nodes

/** The nodes in an order that keeps neighbours together. */
function walk({ nodes, edges }) {
  const around = nodes.map((_, node) =>
    edges.flatMap(({ source, target }) => (source === node ? [target] : target === node ? [source] : [])),
  );
  const seen = new Set();
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    around[node].forEach(visit);
  };
  [...nodes.keys()].sort((first, second) => around[first].length - around[second].length).forEach(visit);
  return [...seen];
}

/** A chain of up to three nodes runs downward, and anything else goes round an ellipse. */
function arrange(drawing, longestId) {
  const order = walk(drawing);
  const count = order.length;
  const tallest =
    22 + LINE * Math.min(Math.max(...drawing.nodes.map(({ captions }) => captions.length)), MOST_CAPTIONS);
  const pairs = new Set(
    drawing.edges
      .filter((edge) => edge.source !== edge.target)
      .map((edge) => `${[edge.source, edge.target].sort()}`),
  );
  const isChain = count <= 3 && pairs.size < count;
  const letters = isChain ? 34 : Math.min(Math.max(longestId, 14), count < 5 ? 24 : 18);
  const widest = 14 + (letters + 2) * LETTER;
  const across = Math.max(26 * count + 14, (widest + 40) / (2 * Math.sin(Math.PI / Math.max(count, 2))));
  const down = tallest + (count === 3 ? 38 : 13 * count);
  const places = [];
  order.forEach((node, at) => {
    const angle = (2 * Math.PI * at) / count - (count % 2 ? 0 : Math.PI / count);
    places[node] = isChain ? [0, at * (tallest + 40)] : [across * Math.sin(angle), -down * Math.cos(angle)];
  });
  const [xs, ys] = [0, 1].map((axis) => places.map((place) => place[axis]));
  const margin = tallest / 2 + (drawing.edges.some(({ source, target }) => source === target) ? 44 : 14);
  const width = Math.max(2 * Math.max(...xs) + widest + 24, 300);
  const box = [-width / 2, Math.min(...ys) - margin, width, Math.max(...ys) - Math.min(...ys) + 2 * margin];
  return { places, box, letters };
}

/** A picture for each match's row, and the `width` that suits them. */
export function drawMatches(drawing, rows) {
  const lengths = rows.flatMap((row) => drawing.nodes.map(({ place }) => `${row[place]}`.length));
  const { places, box, letters } = arrange(drawing, Math.max(...lengths));
  const captionsOf = ({ captions }, row) =>
    captions.map(({ key, place }) => [key, cell(row[place] ?? "missing")]);

  function draw(row) {
    const pills = drawing.nodes.map((node, at) =>
      pill(node.name, `${row[node.place]}`, captionsOf(node, row), places[at], letters),
    );
    const arrows = drawing.edges.map((edge) => {
      const captions = [...edge.types.map((type) => ["", type]), ...captionsOf(edge, row)];
      return arrow(edge, drawing.edges, pills, captions);
    });
    return svg(
      "svg",
      { class: "match", viewBox: box.join(" "), role: "group", style: { maxHeight: `${1.05 * box[3]}px` } },
      arrows,
      pills.map(({ element }) => element),
    );
  }

  return { width: box[2], pictures: rows.map(draw) };
}

/** "key: value" where that fits, and else the value alone. */
function captionText([key, value], letters) {
  if (value === "true" || value === "false") return shortened(value === "true" ? key : `not ${key}`, letters);
  return key && key.length + value.length < letters ? `${key}: ${value}` : clipped(value, letters);
}

const tooltip = (first, captions) =>
  svg(
    "title",
    {},
    [first, ...captions.map((pair) => pair.filter(Boolean).join(": "))].filter(Boolean).join("\n"),
  );

function pill(name, id, captions, [x, y], letters) {
  const title = shortened(id, letters);
  const prefix = name === null ? "" : `${shortened(name, 4)} `;
  const lines = captions.slice(0, MOST_CAPTIONS).map((caption) => captionText(caption, letters + 4));
  const width =
    14 +
    Math.max((prefix.length + title.length) * LETTER, ...lines.map((line) => line.length * CAPTION_LETTER));
  const height = 22 + LINE * lines.length;
  const top = y - height / 2;
  const onkeydown = (event) => event.key === "Enter" && choose(id);
  const element = svg(
    "g",
    { ...standsFor(id), class: "node", tabindex: 0, role: "button", "aria-label": id, onkeydown },
    tooltip(name === null ? id : `${name}: ${id}`, captions),
    svg("rect", { x: x - width / 2, y: top, width, height, rx: 7 }),
    svg("text", { x, y: top + 15 }, svg("tspan", { class: "variable" }, prefix), title),
    lines.map((line, at) => svg("text", { class: "caption", x, y: top + 15 + LINE * (at + 1) }, line)),
  );
  return { x, y, width, height, element };
}

/** Where the line from a pill's centre toward a place leaves the pill. */
function rim({ x, y, width, height }, [toX, toY]) {
  const share = Math.min((width / 2 + 3) / Math.abs(toX - x), (height / 2 + 3) / Math.abs(toY - y));
  return [x + (toX - x) * share, y + (toY - y) * share];
}

/** The start, the two control points and the end of an edge's curve. */
function curve(edge, edges, pills) {
  const pair = ({ source, target }) => `${[source, target].sort()}`;
  const twins = edges.filter((other) => pair(other) === pair(edge));
  const [from, to] = [pills[edge.source], pills[edge.target]];
  if (from === to) {
    const [top, reach] = [from.y - from.height / 2 - 2, 30 + 10 * twins.indexOf(edge)];
    return [
      [from.x - 8, top],
      [from.x - reach, top - reach],
      [from.x + reach, top - reach],
      [from.x + 8, top],
    ];
  }
  const bend = (twins.indexOf(edge) - (twins.length - 1) / 2) * BEND * Math.sign(edge.target - edge.source);
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const aside = ([x, y], by) => [x - ((to.y - from.y) / length) * by, y + ((to.x - from.x) / length) * by];
  const middle = aside([(from.x + to.x) / 2, (from.y + to.y) / 2], bend);
  const [start, end] = [rim(from, middle), rim(to, middle)];
  const along = (share) =>
    aside(
      start.map((value, axis) => value + (end[axis] - value) * share),
      bend / 3,
    );
  return [start, along(1 / 3), along(2 / 3), end];
}

function arrow(edge, edges, pills, captions) {
  const [start, first, second, end] = curve(edge, edges, pills);
  const [x, y] = [0, 1].map((axis) => (start[axis] + 3 * first[axis] + 3 * second[axis] + end[axis]) / 8);
  const degrees = (Math.atan2(end[1] - second[1], end[0] - second[0]) * 180) / Math.PI;
  // Captions go beside an upright edge, on its outer side, and above a level one.
  const isLevel = Math.abs(end[1] - start[1]) < 12;
  const side = isLevel ? 0 : x < -1 ? -1 : 1;
  const lines = captions.slice(0, MOST_CAPTIONS).map((caption) => captionText(caption, 17));
  const top = isLevel ? y - 6 - LINE * (lines.length - 1) : y + 4 - (LINE * (lines.length - 1)) / 2;
  return svg(
    "g",
    { class: "edge" },
    tooltip("", captions),
    svg("path", { d: `M${start}C${first} ${second} ${end}` }),
    edge.directed &&
      svg("polygon", { points: "1,0 -7,3.5 -7,-3.5", transform: `translate(${end}) rotate(${degrees})` }),
    lines.map((line, at) =>
      svg(
        "text",
        {
          class: "caption",
          x: x + 12 * side,
          y: top + LINE * at,
          "text-anchor": ["end", "middle", "start"][side + 1],
        },
        line,
      ),
    ),
  );
}
