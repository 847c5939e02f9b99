// Draws matches and paths as small graphs. A caption that is too long for the picture, or finds no free spot
// in it, is written in full below it.

import { h, svg } from "../dom.js";
import { cell, shortened } from "../format.js";
import { nodeName, standsForNode } from "../nodes.js";
import { arrange, frameOf, spotBeside, trace } from "./arrangement.js";

const LINE = 13;
const MOST_CAPTIONS = 2;
const [NODE_CAPTION, EDGE_CAPTION] = [190, 130]; // the widest, in pixels
const ID_LETTERS = 28;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function widthOf(text, isId = false) {
  const style = getComputedStyle(document.body);
  ruler.font = isId ? `11.5px ${style.getPropertyValue("--mono")}` : `11px ${style.fontFamily}`;
  return ruler.measureText(text).width;
}

/** A card for each line's picture. `digitsOf(values)` says how many digits those numbers need. */
export function drawMatches(lines, digitsOf) {
  const pictures = lines.map(({ picture }) => picture);
  const all = pictures.flatMap(({ nodes, edges, notes }) => [
    ...notes,
    ...[...nodes, ...edges].flatMap(({ captions }) => captions),
  ]);
  const byKey = Map.groupBy(all, ([key]) => key);
  const digits = new Map([...byKey].map(([key, own]) => [key, digitsOf(own.map(([, value]) => value))]));
  const said = ([key, value]) => (key ? `${key}: ${cell(value ?? "missing", digits.get(key))}` : value);
  const cards = pictures.map((picture) => card(picture, said));
  const width = Math.min(Math.max(220, ...cards.map((one) => one.width)), 460);
  const gridTemplateColumns = `repeat(auto-fill, minmax(min(${0.95 * width}px, 100%), 1fr))`;
  return h(
    "div",
    { class: "matches", style: { gridTemplateColumns } },
    cards.map(({ element }) => element),
  );
}

/** The captions that may stand in the picture, and their size. */
function fitting(captions, widest) {
  const lines = captions.filter((text) => widthOf(text) <= widest).slice(0, MOST_CAPTIONS);
  return { lines, width: Math.max(0, ...lines.map((text) => widthOf(text))), height: LINE * lines.length };
}

function card({ nodes, edges, notes, whole }, said) {
  const below = [];
  const short = (node) => node.name ?? shortened(nodeName(node), ID_LETTERS);
  const putBelow = (owner, captions, drawn) =>
    below.push(...captions.filter((text) => !drawn.includes(text)).map((text) => [owner, text]));

  const sizes = nodes.map((node) => {
    const captions = node.captions.map(said);
    const { lines, width, height } = fitting(captions, NODE_CAPTION);
    const prefix = [node.name, node.kind]
      .filter(Boolean)
      .map((text) => `${shortened(text, 16)} `)
      .join("");
    const id = shortened(node.id, ID_LETTERS);
    putBelow(short(node), captions, lines);
    return {
      lines,
      prefix,
      id,
      width: 16 + Math.max(width, widthOf(prefix + id, true)),
      height: 22 + height,
    };
  });
  const { boxes, curves } = arrange(sizes, edges);
  const taken = [...boxes, ...curves.flatMap(trace)];
  const arrows = edges.map((edge, at) => {
    const captions = edge.captions.map(said);
    const size = fitting(captions, EDGE_CAPTION);
    const spot = size.height > 0 && spotBeside(curves[at], size, taken);
    if (spot) taken.push(spot);
    const ends = [edge.source, edge.target].map((end) => short(nodes[end]));
    putBelow(ends.join(edge.directed ? " → " : " – "), captions, spot ? spot.lines : []);
    return arrow(edge, curves[at], spot);
  });

  const frame = nodes.length ? frameOf(taken) : [0, 0, 0, 0];
  const element = h(
    "figure",
    { class: "match" },
    svg(
      "svg",
      { viewBox: frame.join(" "), role: "group", style: { maxWidth: `${frame[2]}px` } },
      arrows,
      nodes.map((node, at) => pill(node, boxes[at])),
    ),
    h(
      "figcaption",
      {},
      !whole && h("p", {}, "Only its start is drawn."),
      below.map(([owner, text]) => h("p", {}, h("i", {}, owner), " ", text)),
      notes.map((note) => h("p", {}, said(note))),
    ),
  );
  return { element, width: frame[2] };
}

const captionLines = (lines, x, top) =>
  lines.map((line, at) => svg("text", { class: "caption", x, y: top + 10 + LINE * at }, line));

function pill(node, { x, y, width, height, prefix, id, lines }) {
  const [top, clickable] = [y - height / 2, standsForNode(node)];
  const onkeydown = (event) => event.key === "Enter" && clickable.onclick();
  return svg(
    "g",
    { ...clickable, class: "node", tabindex: 0, role: "button", "aria-label": nodeName(node), onkeydown },
    svg("title", {}, nodeName(node)),
    svg("rect", { x: x - width / 2, y: top, width, height, rx: 7, class: node.kind && "entity" }),
    svg("text", { x, y: top + 15 }, svg("tspan", { class: "variable" }, prefix), id),
    captionLines(lines, x, top + 18),
  );
}

function arrow({ directed }, [start, first, second, end], spot) {
  const degrees = (Math.atan2(end[1] - second[1], end[0] - second[0]) * 180) / Math.PI;
  return svg(
    "g",
    { class: "edge" },
    svg("path", { d: `M${start}C${first} ${second} ${end}` }),
    directed &&
      svg("polygon", { points: "1,0 -7,3.5 -7,-3.5", transform: `translate(${end}) rotate(${degrees})` }),
    spot && captionLines(spot.lines, spot.x, spot.y - spot.height / 2),
  );
}
