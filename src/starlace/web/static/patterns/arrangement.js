// Where the boxes, curves and captions of a small graph go. A box is {x, y, width, height}, about its centre.

const RING = 7; // more nodes than this are stacked
const BEND = 34; // between edges that join the same two nodes
const SPOTS = [0.5, 0.35, 0.65, 0.22, 0.78]; // along an edge, for its captions

const pairOf = ({ source, target }) => `${[source, target].sort()}`;

/** The nodes in an order that keeps neighbours together. */
function walk(count, edges) {
  const around = Array.from({ length: count }, (_, node) => [
    ...new Set(
      edges.flatMap(({ source, target }) => (source === node ? [target] : target === node ? [source] : [])),
    ),
  ]);
  const seen = new Set();
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    around[node].forEach(visit);
  };
  [...around.keys()].sort((first, second) => around[first].length - around[second].length).forEach(visit);
  return [...seen];
}

/** Boxes of these sizes, and each edge's curve. A chain runs downward, and a small tangle goes round a ring. */
export function arrange(sizes, edges) {
  const [count, order] = [sizes.length, walk(sizes.length, edges)];
  const span = ({ source, target }) => Math.abs(order.indexOf(source) - order.indexOf(target));
  const isStack = count > RING || edges.every((edge) => span(edge) <= 1);
  const [widest, tallest] = ["width", "height"].map((side) => Math.max(...sizes.map((size) => size[side])));
  const across = Math.max(26 * count + 14, (widest + 50) / (2 * Math.sin(Math.PI / Math.max(count, 2))));
  const down = tallest + (count === 3 ? 38 : 15 * count);
  const boxes = sizes.map((size, node) => {
    const at = order.indexOf(node);
    const angle = (2 * Math.PI * at) / count - (count % 2 ? 0 : Math.PI / count);
    const [x, y] = isStack ? [0, at * (tallest + 40)] : [across * Math.sin(angle), -down * Math.cos(angle)];
    return { ...size, x, y };
  });
  const curves = edges.map((edge) => {
    const twins = edges.filter((other) => pairOf(other) === pairOf(edge));
    const [from, to, at] = [boxes[edge.source], boxes[edge.target], twins.indexOf(edge)];
    if (isStack && span(edge) !== 1) return around(from, to, widest / 2 + 30 + 10 * at + 3 * span(edge));
    if (from === to) return loop(from, 30 + 10 * at);
    return between(from, to, (at - (twins.length - 1) / 2) * BEND * Math.sign(edge.target - edge.source));
  });
  return { boxes, curves };
}

// A curve is its start, two control points and its end.

/** Out to the left of a stack. */
const around = (from, to, reach) => [
  [-from.width / 2 - 3, from.y - 5],
  [-reach, from.y - 5 - 12 * (from === to)],
  [-reach, to.y + 5 + 12 * (from === to)],
  [-to.width / 2 - 3, to.y + 5],
];

/** Away from the middle of a ring. */
function loop({ x, y, height }, reach) {
  const way = y > 0 ? 1 : -1;
  const edge = y + way * (height / 2 + 2);
  return [
    [x - 8, edge],
    [x - reach, edge + way * reach],
    [x + reach, edge + way * reach],
    [x + 8, edge],
  ];
}

function between(from, to, bend) {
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

/** Where the line from a box's centre toward a place leaves the box. */
function rim({ x, y, width, height }, [toX, toY]) {
  const share = Math.min((width / 2 + 3) / Math.abs(toX - x), (height / 2 + 3) / Math.abs(toY - y));
  return [x + (toX - x) * share, y + (toY - y) * share];
}

function pointOn(curve, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  const [x, y] = [0, 1].map((axis) => weights.reduce((sum, weight, at) => sum + weight * curve[at][axis], 0));
  return { x, y, width: 2, height: 2 };
}

/** A curve as small boxes, which nothing else may cover. */
export const trace = (curve) => Array.from({ length: 41 }, (_, at) => pointOn(curve, at / 40));

const overlap = (first, second) =>
  Math.abs(first.x - second.x) < (first.width + second.width) / 2 &&
  Math.abs(first.y - second.y) < (first.height + second.height) / 2;

/** A box of this size that touches the curve and is clear of all that are `taken`, if there is one. */
export function spotBeside(curve, size, taken) {
  const spots = SPOTS.flatMap((t) => {
    const [{ x, y }, ahead] = [pointOn(curve, t), pointOn(curve, t + 0.01)];
    const normal = [ahead.y - y, x - ahead.x].map((part) => (Math.abs(part) < 0.1 ? 0 : Math.sign(part)));
    const outward = normal[0] * (x || 1) + normal[1] * y < 0 ? -1 : 1;
    return [outward, -outward].map((way) => ({
      ...size,
      x: x + way * normal[0] * (size.width / 2 + (normal[1] ? 2 : 7)),
      y: y + way * normal[1] * (size.height / 2 + (normal[0] ? 2 : 4)),
    }));
  });
  return spots.find((spot) => !taken.some((other) => overlap(spot, other)));
}

/** The viewBox that holds all the boxes. */
export function frameOf(boxes) {
  const [[left, right], [top, bottom]] = [
    ["x", "width"],
    ["y", "height"],
  ].map(([axis, side]) => [
    Math.min(...boxes.map((box) => box[axis] - box[side] / 2)) - 10,
    Math.max(...boxes.map((box) => box[axis] + box[side] / 2)) + 10,
  ]);
  return [left, top, right - left, bottom - top];
}
