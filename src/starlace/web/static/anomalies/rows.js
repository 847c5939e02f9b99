// Anomalous rows, and the reason for any row's score.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, score, whole } from "../format.js";
import { histogram } from "../histogram.js";
import { flagBadge, head, tally } from "../ranking.js";
import { sideBySide } from "../records.js";
import { store } from "../store.js";

export const rowSource = {
  path: "/anomalies",
  ofRows: true,
  heading: ({ total, marked }) =>
    tally(`${whole(marked)} flagged`, `of ${counted(total, "row")}, worst first`),
  entry: (row) => ({ ...row, key: row.id, title: row.id, figure: score(row.score), text: row.rule }),
  read: (id) => get("/anomalies/explanation", { id }),
  show: (found) => [
    head(
      found.id,
      flagBadge(found.flagged),
      `Score ${score(found.score)}, ranked ${whole(found.rank)} of ${whole(store.summary.rows)}`,
    ),
    found.conditions.length > 0 ? rule(found) : found.distances.length > 0 ? distances(found) : noRule(found),
    h("div", { class: "histograms" }, found.histograms.map(histogram)),
  ],
  exported: (items, top) => ({
    what: `The ${counted(items.length, "row")} listed, with scores and rules`,
    name: "anomalies",
    path: "/anomalies/export",
    query: { top },
  }),
};

function rule({ statements, conditions, matches, out_of: tested }) {
  const isSample = tested < store.summary.rows;
  const among = isSample ? `a sample of ${counted(tested, "row")}` : `the ${counted(tested, "row")}`;
  return [
    statements.map((text) => h("p", { class: "statement" }, text)),
    h(
      "p",
      { class: "conditions" },
      conditions.map((text, at) => [at > 0 && " and ", h("code", {}, text)]),
    ),
    h(
      "p",
      { class: "muted" },
      matches === 1 && !isSample
        ? `No other of ${among} meets this rule.`
        : `${whole(matches)} of ${among} ${matches === 1 ? "meets" : "meet"} this rule.`,
    ),
  ];
}

const distances = (found) => [
  found.distances.map(({ statement }) => h("p", { class: "statement" }, statement)),
  found.nearest &&
    sideBySide(
      [
        { ...found, role: "this row" },
        { ...found.nearest, role: "nearest that is not flagged" },
      ],
      found.distances.map((far) => ({ name: far.column, values: [far.value, far.nearest_value] })),
      false,
    ),
];

const noRule = ({ histograms }) =>
  h(
    "p",
    {},
    "No short rule sets this row apart.",
    histograms[0].column !== store.summary.names.anomaly_score && " It is most unusual in these columns.",
  );
