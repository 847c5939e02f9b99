// The Anomalies view: the ranking, and the reason for the chosen row's score.

import { get } from "../api.js";
import { empty, h, loader } from "../dom.js";
import { counted, score, whole } from "../format.js";
import { histogram } from "../histogram.js";
import { flag, revealChosen, standsFor } from "../parts.js";
import { choose, chooseNearby, on, store } from "../store.js";

const STEP = 50;
const MOST = 2000;

export function anomaliesView() {
  const { rows, flagged } = store.summary;
  let top = STEP;
  let ids = [];

  const list = h("div", { class: "ranking", role: "group", "aria-label": "Ranking" });
  const reason = h("section", { class: "reason", "aria-label": "Reason" });
  const element = h(
    "div",
    { class: "view" },
    h(
      "section",
      { class: "ranked" },
      h(
        "div",
        { class: "bar" },
        h("strong", {}, `${whole(flagged)} flagged`),
        h("span", { class: "muted" }, `of ${counted(rows, "row")}, worst first`),
      ),
      list,
    ),
    reason,
  );

  const loadList = loader(
    list,
    "Finding rules…",
    () => get("/anomalies", { top }),
    (found) => {
      ids = found.map(({ id }) => id);
      if (store.chosenId === null && element.isConnected) choose(ids[0], true);
      return [
        found.map((anomaly, at) => [at === flagged && h("h3", {}, "Not flagged"), entry(anomaly, at)]),
        top < Math.min(rows, MOST) && h("button", { class: "link", onclick: showMore }, "Show more"),
      ];
    },
  );

  const loadReason = loader(
    reason,
    "Finding the rule…",
    () => store.chosenId !== null && get("/anomalies/explanation", { id: store.chosenId }),
    (found) =>
      found
        ? explanation(found)
        : empty("No row is chosen", "Choose one from the ranking to see what sets it apart."),
  );

  function showMore() {
    top = Math.min(2 * top, MOST);
    loadList();
  }

  function key({ key }) {
    if (key !== "ArrowUp" && key !== "ArrowDown") return false;
    chooseNearby(ids, key === "ArrowUp" ? -1 : 1);
    revealChosen(list);
    return true;
  }

  on("choose", () => element.isConnected && loadReason());

  return {
    title: "Anomalies",
    element,
    key,
    async show() {
      loadReason();
      await loadList();
      revealChosen(list);
    },
    exported: () =>
      ids.length > 0 && {
        what: `The ${counted(ids.length, "row")} listed, with scores and rules`,
        name: "anomalies",
        path: "/anomalies/export",
        query: { top },
      },
  };
}

const entry = (anomaly, at) =>
  h(
    "button",
    standsFor(anomaly.id),
    h("span", { class: "rank" }, whole(at + 1)),
    h(
      "span",
      { class: "line" },
      h("strong", { class: "clip" }, anomaly.id),
      anomaly.flagged && flag(),
      h("span", { class: "caption clip" }, anomaly.caption),
      h("span", { class: "figure", title: "Anomaly score" }, score(anomaly.score)),
    ),
    h("span", { class: "rule" }, anomaly.rule),
  );

function explanation(found) {
  const { conditions, matches, out_of: tested, histograms } = found;
  const sampled = tested < store.summary.rows;
  const among = `${counted(tested, "row")}${sampled ? " that the detector keeps" : ""}`;
  const reach =
    matches === 1 && !sampled
      ? `No other of the ${among} meets this rule.`
      : `${whole(matches)} of the ${among} meet this rule.`;
  return [
    h(
      "header",
      {},
      h(
        "h2",
        { class: "line" },
        h("span", { class: "clip" }, found.id),
        h(
          "span",
          { class: `badge ${found.flagged ? "warm" : ""}` },
          found.flagged ? "flagged" : "not flagged",
        ),
      ),
      h(
        "p",
        { class: "muted" },
        `Score ${score(found.score)}, ranked ${whole(found.rank)} of ${whole(store.summary.rows)}`,
      ),
    ),
    conditions.length > 0
      ? [
          h(
            "p",
            { class: "conditions" },
            conditions.map((text, at) => [at > 0 && " and ", h("code", {}, text)]),
          ),
          h("p", { class: "muted" }, reach),
        ]
      : h(
          "p",
          {},
          "No short rule sets this row apart.",
          histograms[0].column !== store.summary.names.anomaly_score &&
            " It is most unusual in these columns.",
        ),
    h("div", { class: "histograms" }, histograms.map(histogram)),
  ];
}
