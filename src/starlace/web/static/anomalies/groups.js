// Groups of like anomalies, each with the rule that its rows share.

import { get } from "../api.js";
import { empty, h } from "../dom.js";
import { counted, score, whole } from "../format.js";
import { selectors } from "../nodes.js";
import { briefLine } from "../parts.js";
import { flagBadge, head, paged, tally } from "../ranking.js";

const MEMBERS = 50;

const read = (number, offset = 0) => get(`/anomalies/groups/${number}`, { offset });
const flaggedPart = ({ size, flagged }) => `${flagged === size && size > 1 ? "all" : whole(flagged)} flagged`;

const members = (group) =>
  h(
    "div",
    { class: "rows" },
    group.members.map((member) => briefLine(member, score(member.score))),
  );

export const groupSource = {
  path: "/anomalies/groups",
  slot: "item",
  heading: ({ total, marked }) => tally(counted(total, "group"), `of ${counted(marked, "row")}, worst first`),
  nothing: () => empty("No groups", "No row is flagged, and none stand apart together."),
  entry: (group) => ({
    key: `${group.group}`,
    title: counted(group.size, "row"),
    caption: group.flagged < group.size && flaggedPart(group),
    figure: score(group.score),
    text: group.rule,
  }),
  read: (number) => read(number),
  show: (group) => [
    head(
      `Group ${whole(group.group)}`,
      flagBadge(group.flagged > 0, flaggedPart(group)),
      counted(group.size, "row"),
      `worst score ${score(group.score)}`,
    ),
    h("p", { class: "statement" }, group.rule),
    h("div", { class: "buttons" }, selectors(`/anomalies/groups/${group.group}/select`)),
    paged("rows", MEMBERS, group.size, group, (offset) => read(group.group, offset), members),
  ],
  exported: () => ({
    what: "Every row of every group, with the group's rule",
    name: "anomaly-groups",
    path: "/anomalies/groups/export",
  }),
};
