// Draws an opened graph as a tree that grows to the right, a column a step and a line a node, so that no two
// names or captions can overlap. The links that the tree has no branch for are dashed.

import { h, svg } from "./dom.js";
import { cell, counted, digitsFor, whole } from "./format.js";
import { nodeName, standsForNode } from "./nodes.js";
import { classSwatch, ends, flag } from "./parts.js";
import { store } from "./store.js";

const [WIDTH, GAP, LINE, HEIGHT, TRUNK] = [204, 122, 34, 26, 22];

/** The left end of each node's middle line, and of the button for its further neighbours if it has any. */
function arrange(nodes) {
  const children = nodes.map(() => []);
  nodes.forEach(({ parent }, at) => children[parent]?.push(at));
  const places = [];
  function place(at, x, line) {
    places[at] = { x, y: LINE * (line + 0.5) };
    let next = line;
    for (const child of children[at]) next = place(child, x + WIDTH + GAP, next);
    if (nodes[at].hidden) places[at].more = { x: x + WIDTH + GAP, y: LINE * (next++ + 0.5) };
    return Math.max(next, line + 1);
  }
  const height = LINE * place(0, 0, 0);
  return { places, height, width: Math.max(...places.map(({ x, more }) => more?.x ?? x)) + WIDTH + GAP / 2 };
}

const at = ({ x, y }, width) => ({ left: `${x}px`, top: `${y - HEIGHT / 2}px`, width: `${width}px` });
const tip = (x, y, way) =>
  svg("polygon", { points: `${x},${y} ${x - 7 * way},${y - 3.5} ${x - 7 * way},${y + 3.5}` });
const elbow = (from, to) => `M${from.x + WIDTH},${from.y}h${TRUNK}V${to.y}H${to.x}`;

/** The name and the value that a branch gives. Repeated links give their number instead. */
export const valueOn = ({ forward, backward, values }) => Math.max(forward, backward) === 1 && values[0];

export function drawTree({ nodes, ties }, { open, close }) {
  const { places, width, height } = arrange(nodes);
  const digits = digitsFor(ties.map(({ values }) => values[0]?.[1]));
  const isBranch = ({ first, second }) => nodes[second].parent === first;
  const hasArrows = ({ first, second }) =>
    store.summary.directed && !nodes[first].kind && !nodes[second].kind;

  function described({ first, second, forward, backward, values }) {
    const [one, other] = [nodes[first], nodes[second]].map(nodeName);
    const counts = hasArrows({ first, second })
      ? [
          forward > 0 && `${one} → ${other}: ${counted(forward, "link")}`,
          backward > 0 && `${other} → ${one}: ${counted(backward, "link")}`,
        ]
      : [`${one} – ${other}`];
    const said = values.map(([key, value]) => `${key}: ${cell(value, digits)}`);
    return [...counts, ...said].filter(Boolean).join("\n");
  }

  function branch(tie) {
    const [from, to] = [places[tie.first], places[tie.second]];
    return svg(
      "g",
      { class: "tie" },
      svg("path", { d: elbow(from, to) }),
      hasArrows(tie) && [
        tie.forward > 0 && tip(to.x, to.y, 1),
        tie.backward > 0 && tip(from.x + WIDTH + TRUNK + 2, to.y, -1),
      ],
    );
  }

  function caption(tie) {
    const [{ x, y }, count, shown] = [places[tie.second], tie.forward + tie.backward, valueOn(tie)];
    const text = shown ? ends(cell(shown[1], digits)) : count > 1 && counted(count, "link");
    const style = at({ x: x - GAP + TRUNK + 10, y: y - 9 }, GAP - TRUNK - 20);
    return h("span", { class: "caption", title: described(tie), style }, text);
  }

  /** From the right side of the one further left, or round the right of two in a column. */
  function dashed(tie) {
    const ends = [places[tie.first], places[tie.second]];
    const isLevel = ends[0].x === ends[1].x;
    const ways = ends.map(({ x }, end) => (isLevel || x < ends[1 - end].x ? 1 : -1));
    const [[x0, y0], [x1, y1]] = ends.map(({ x, y }, end) => [x + (ways[end] > 0 ? WIDTH : 0), y + 7]);
    const reach = isLevel ? Math.min(24 + Math.abs(y1 - y0) / 6, GAP / 2) : GAP / 2;
    const [from, to] = tie.first === tie.second ? [y0 - 14, y1] : [y0, y1];
    return svg(
      "g",
      { class: "tie dashed", "data-ends": ` ${tie.first} ${tie.second} ` },
      svg("title", {}, described(tie)),
      svg("path", {
        d: `M${x0},${from}C${x0 + reach * ways[0]},${from} ${x1 + reach * ways[1]},${to} ${x1},${to}`,
      }),
      hasArrows(tie) && [
        tie.forward > 0 && tip(x1, to, -ways[1]),
        tie.backward > 0 && tip(x0, from, -ways[0]),
      ],
    );
  }

  function box(node, number) {
    const { id, kind, row, hidden, parent } = node;
    const light = (isLit) => () =>
      lines
        .querySelectorAll(`[data-ends*=" ${number} "]`)
        .forEach((tie) => tie.classList.toggle("lit", isLit));
    const [sign, verb, act] = hidden === null ? ["+", "Open", open] : ["−", "Close", close];
    return h(
      "div",
      {
        class: `box ${kind ? "entity" : ""}`,
        style: at(places[number], WIDTH),
        onpointerenter: light(true),
        onpointerleave: light(false),
      },
      h(
        "button",
        {
          ...standsForNode(node),
          title: [nodeName(node), row?.caption, row?.label].filter(Boolean).join("\n"),
        },
        kind && h("span", { class: "caption clip" }, kind),
        ends(id, "id"),
        row && [
          row.flagged && flag(),
          h("span", { class: "caption clip" }, row.caption),
          row.label !== null && classSwatch(row.label),
        ],
      ),
      parent !== null &&
        h("button", { "aria-label": `${verb} ${nodeName(node)}`, onclick: () => act(node) }, sign),
    );
  }

  const more = (node, number) =>
    node.hidden > 0 &&
    h(
      "button",
      { class: "link more", style: at(places[number].more, WIDTH), onclick: () => open(node) },
      `${whole(node.hidden)} more…`,
    );

  const lines = svg(
    "svg",
    { width, height },
    ties.filter((tie) => !isBranch(tie)).map(dashed),
    ties.filter(isBranch).map(branch),
    places.map((from) => from.more && svg("g", { class: "tie" }, svg("path", { d: elbow(from, from.more) }))),
  );
  return h(
    "div",
    { class: "tree" },
    lines,
    ties.filter(isBranch).map(caption),
    nodes.map(box),
    nodes.map(more),
  );
}
