// The chosen row's links, in its panel.

import { h } from "./dom.js";
import { cell, counted, whole } from "./format.js";
import { briefLine, section, shortList } from "./parts.js";

const DIRECTIONS = { out: "Links out", in: "Links in", either: "Links" };
const FIRST_LINKS = 5;

export const linkSections = (row) => row.links.map((group) => links(group, row.link_columns));

function links({ direction, total, first }, columns) {
  const line = (link) => {
    const all = columns.map((name, at) => `${name}: ${cell(link.values[at])}`).join("\n");
    return briefLine(link, cell(link.values[0] ?? null), all);
  };
  const rest =
    total > first.length &&
    `The first ${whole(first.length)}. A pattern finds all ${counted(total, "link")}.`;
  const title = [DIRECTIONS[direction], h("span", { class: "count" }, whole(total))];
  return section(title, total > 0 && columns[0], shortList("div", "rows", first, FIRST_LINKS, line, rest));
}
