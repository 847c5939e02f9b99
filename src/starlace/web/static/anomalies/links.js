// Anomalous links.

import { h } from "../dom.js";
import { counted, score, shortened } from "../format.js";
import { briefLine } from "../parts.js";
import { flagBadge, head, tally } from "../ranking.js";
import { fieldLine } from "../record.js";
import { store } from "../store.js";
import { graphButton } from "../views/graph.js";

const nameOf = ({ source, target }) => `${source.id} ${store.summary.directed ? "→" : "–"} ${target.id}`;

export const linkSource = {
  path: "/anomalies/links",
  slot: "item",
  heading: ({ total }) => tally(counted(total, "link"), "worst first"),
  entry: (link, at) => ({
    key: `${at}`,
    title: nameOf(link),
    flagged: link.flagged,
    figure: score(link.score),
    text: link.rule,
  }),
  read: async (at, listed) => (await listed).items[at],
  show: (link) => [
    head(nameOf(link), flagBadge(link.flagged), `Score ${score(link.score)}`),
    h("p", { class: "statement" }, link.rule),
    h(
      "div",
      { class: "buttons" },
      [link.source, link.target].map((end) => graphButton(end, `Graph around ${shortened(end.id, 16)}`)),
    ),
    h("h3", {}, "Ends"),
    h(
      "div",
      { class: "rows" },
      [link.source, link.target].map((end, at) =>
        briefLine(end, store.summary.directed && ["from", "to"][at]),
      ),
    ),
    link.values.length > 0 && h("h3", {}, "Values"),
    h(
      "dl",
      { class: "values" },
      link.values.map(([name, value]) => fieldLine({ name, value })),
    ),
  ],
  exported: (items, top) => ({
    what: `The ${counted(items.length, "link")} listed, with scores and rules`,
    name: "anomalous-links",
    path: "/anomalies/links/export",
    query: { top },
  }),
};
