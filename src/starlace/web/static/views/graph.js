// The Graph view: the links around a row or an entity, opened a node at a time.
// The place holds the `walk`: the nodes that were opened, in order, each with how many neighbours it adds.

import { post } from "../api.js";
import { empty, fill, h, loader } from "../dom.js";
import { counted, shortened } from "../format.js";
import { nodeName, selectors } from "../nodes.js";
import { go, on, store } from "../store.js";
import { drawTree, valueOn } from "../tree.js";

const STEP = 12;

let leftWith; // the row that was chosen when the graph was last seen

const walkFrom = ({ id, kind = null }) => JSON.stringify([{ id, kind, count: STEP }]);
const isSame = (first, second) => first.id === second.id && first.kind === second.kind;
const openings = () => JSON.parse(store.place.walk ?? "[]");

export function showGraph(node) {
  leftWith = store.chosenId;
  go({ view: "graph", walk: walkFrom(node) });
}

export const graphButton = (node, title = "Show as a graph") =>
  h("button", { onclick: () => showGraph(node) }, title);

function summary({ nodes, ties }) {
  const names = [...new Set(ties.map((tie) => valueOn(tie)?.[0]).filter(Boolean))];
  return counted(nodes.length, "node") + (names.length ? ` · branches give ${names.join(" or ")}` : "");
}

export function graphView() {
  let [shownWalk, graph, focused] = [undefined, null, null];

  const bar = h("div", { class: "bar" });
  const sheet = h("div", { class: "graph", role: "group", "aria-label": "Graph" });
  const element = h("div", { class: "view column" }, bar, sheet);

  const loadGraph = loader(
    sheet,
    "Following the links…",
    () => openings().length > 0 && post("/graph", { openings: openings() }),
    (found) => {
      graph = found;
      if (found) return drawTree(found, { open, close });
      return empty("No row is chosen", "Choose one in any view to see what it is linked to.");
    },
  );

  /** Add more of a node's neighbours. They come in growing steps, so that a few clicks reach thousands. */
  function open({ id, kind }) {
    const walk = openings();
    const known = walk.find((opening) => isSame(opening, { id, kind }));
    if (known) known.count *= 3;
    else walk.push({ id, kind, count: STEP });
    change(walk, { id, kind });
  }

  /** Take away all that a node has added, and what those have added in turn. */
  function close(node) {
    const gone = new Set([node]);
    for (const other of graph.nodes) if (gone.has(graph.nodes[other.parent])) gone.add(other);
    change(
      openings().filter((opening) => ![...gone].some((other) => isSame(opening, other))),
      node,
    );
  }

  function change(walk, node) {
    focused = node;
    go({ walk: JSON.stringify(walk) });
  }

  function showBar() {
    const [start, chosen] = [openings()[0], { id: store.chosenId, kind: null }];
    fill(
      bar,
      start && h("strong", { class: "clip" }, `Around ${shortened(nodeName(start), 40)}`),
      graph && h("span", { class: "muted clip" }, summary(graph)),
      h("span", { class: "gap" }),
      chosen.id !== null &&
        !(start && isSame(start, chosen)) &&
        h("button", { onclick: () => showGraph(chosen) }, `Start from ${shortened(chosen.id, 16)}`),
      graph && h("div", { class: "line" }, selectors("/graph/select", { openings: openings() })),
    );
  }

  async function follow() {
    if (!element.isConnected) return;
    if (shownWalk !== store.place.walk) {
      [shownWalk, graph] = [store.place.walk, null];
      if ((await loadGraph()) && graph) reveal();
    }
    showBar();
  }

  function reveal() {
    const at = focused ? graph.nodes.findIndex((node) => isSame(node, focused)) : -1;
    const boxes = sheet.querySelectorAll(".box");
    boxes[graph.nodes.findIndex(({ parent }) => parent === at)]?.scrollIntoView({ block: "nearest" });
    boxes[at]?.lastChild.focus({ preventScroll: true });
    focused = null;
  }

  on("place", follow);

  return {
    title: "Graph",
    element,
    show() {
      const hasMoved = leftWith !== undefined && leftWith !== store.chosenId;
      shownWalk = NaN;
      if (store.chosenId !== null && (hasMoved || !store.place.walk))
        go({ walk: walkFrom({ id: store.chosenId }) }, true);
      follow();
    },
    hide: () => (leftWith = store.chosenId),
    exported: () =>
      graph && {
        what: `The ${counted(graph.nodes.filter(({ row }) => row).length, "row")} in the graph`,
        name: "graph",
        path: "/graph/export",
        body: { openings: openings() },
      },
  };
}
