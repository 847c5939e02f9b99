// The chosen row's links and entities, in its panel.

import { get } from "./api.js";
import { fill, h, toast } from "./dom.js";
import { cell, digitsFor, whole } from "./format.js";
import { standsForNode } from "./nodes.js";
import { briefLine, ends, section } from "./parts.js";
import { showGraph } from "./views/graph.js";

const DIRECTIONS = { out: "Links out", in: "Links in", either: "Links" };
const FIRST_LINKS = 5;
const STEP = 1000;

export function linkSections(row) {
  const toGraph = h("button", { class: "link", onclick: () => showGraph(row) }, "Show as a graph");
  const hasAny = row.entities.length > 0 || row.links.some(({ total }) => total > 0);
  return [
    hasAny && h("section", {}, toGraph),
    row.entities.length > 0 &&
      section("Entities", null, h("div", { class: "rows" }, row.entities.map(entity))),
    row.links.map((group) => links(row, group)),
  ];
}

const entity = (node) =>
  h("button", standsForNode(node), h("span", { class: "caption clip" }, node.column), ends(node.id, "id"));

function links({ id, link_columns: columns }, { direction, total, first }) {
  const known = [...first];
  const [list, more] = [h("div", { class: "rows" }), h("button", { class: "link", onclick: showMore })];

  function show(count) {
    const digits = digitsFor(known.map(({ values }) => values[0]));
    const line = (link) => {
      const all = columns.map((name, at) => `${name}: ${cell(link.values[at], digits)}`).join("\n");
      return briefLine(link, cell(link.values[0] ?? null, digits), all);
    };
    const left = total - fill(list, known.slice(0, count).map(line)).children.length;
    fill(more, left > STEP ? `Show ${whole(STEP)} more of ${whole(left)}` : `Show ${whole(left)} more`);
    more.hidden = left <= 0;
  }

  async function showMore() {
    const wanted = Math.min(list.children.length + STEP, total);
    more.disabled = true;
    try {
      if (known.length < wanted)
        known.push(...(await get("/links", { id, direction, offset: known.length })));
      show(wanted);
    } catch (error) {
      toast(error);
    }
    more.disabled = false;
  }

  show(FIRST_LINKS);
  const title = [DIRECTIONS[direction], h("span", { class: "count" }, whole(total))];
  return section(title, total > 0 && columns[0], [list, more]);
}
