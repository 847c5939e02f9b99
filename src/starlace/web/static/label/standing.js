// How the labelling stands: the hit rate, the accuracy and its misses, and answers that others have changed.

import { get } from "../api.js";
import { debounced, fill, h, loader } from "../dom.js";
import { counted, percent, shortened, whole } from "../format.js";
import { className, standsFor } from "../parts.js";
import { labelThis } from "../store.js";
import { classOf } from "./classes.js";

/** `sought` gives the class that is being searched for, or "". `seek` starts a search for another. */
export function standing(sought, seek) {
  const hits = h("span", { class: "line", role: "status", "aria-label": "Hit rate" });
  const accuracy = h("span", { class: "line accuracy", role: "status", "aria-label": "Accuracy" });
  const overruled = h("p", { class: "banner", role: "alert", hidden: true });
  const list = h("div", { class: "sheet" });
  const misses = h(
    "section",
    { id: "misses", class: "menu dialog", popover: true, "aria-label": "Misses" },
    h("h2", {}, "Audited rows that the model gets wrong"),
    list,
  );
  const missesButton = h("button", { class: "link", popovertarget: "misses" });
  let requests = 0;

  async function load() {
    const [request, find] = [++requests, sought()];
    const found = await get("/labels/standing", { find }).catch(() => null); // the question tells of failures
    if (!found || request !== requests) return;
    fill(hits, find && describeHits(find, found, seek));
    const missed = found.accuracy ? found.accuracy.asked - found.accuracy.correct : 0;
    fill(
      accuracy,
      describeAccuracy(found.accuracy),
      missed > 0 && fill(missesButton, counted(missed, "miss", "misses")),
    );
    fill(overruled, describeOverruled(found.overruled)).hidden = !found.overruled.length;
  }

  const loadMisses = loader(list, "Reading the audit…", () => get("/labels/misses"), missesTable);
  misses.addEventListener("beforetoggle", ({ newState }) => newState === "open" && loadMisses());
  list.addEventListener("click", ({ target }) => target.closest("[data-id]") && misses.hidePopover());

  return { hits, accuracy, overruled, misses, update: debounced(load, 30) };
}

function describeHits(find, { hit_rate: rate, near }, seek) {
  if (near.length)
    return ["Did you mean", h("button", { class: "link", onclick: () => seek(near[0]) }, `${near[0]}?`)];
  if (rate)
    return [
      h("span", { class: "muted" }, "Hit rate"),
      h("strong", {}, percent(rate.rate)),
      h("span", { class: "muted" }, `${whole(rate.hits)} of ${whole(rate.asked)}`),
    ];
  return h(
    "span",
    { class: "muted" },
    classOf(find) ? "No answer yet" : "No example yet: anomalies come first",
  );
}

function describeAccuracy(audit) {
  if (!audit) return h("span", { class: "muted" }, "Accuracy: Audit measures it");
  const { accuracy, low, high, correct, asked } = audit;
  return [
    h("strong", {}, percent(accuracy)),
    h("span", {}, `${whole(correct)} of ${counted(asked, "audited row")} right`),
    h(
      "span",
      { class: "muted", title: "More audits narrow it" },
      `95% interval ${percent(low)} to ${percent(high)}`,
    ),
  ];
}

function describeOverruled(rows) {
  if (!rows.length) return null;
  const { id, own, now } = rows.at(-1);
  return [
    `Your answer “${own}” for `,
    h("button", { class: "link", onclick: () => labelThis({ id }) }, shortened(id, 40)),
    now === null ? " was removed elsewhere." : ` was changed to “${now}” elsewhere.`,
    rows.length > 1 && ` So were ${whole(rows.length - 1)} more of yours.`,
  ];
}

function missesTable(rows) {
  const hasText = rows.some(({ caption }) => caption !== null);
  const titles = ["Row", hasText && "Text", "Answer", "Prediction"].filter(Boolean);
  const line = ({ id, caption, label, prediction }) =>
    h(
      "tr",
      standsFor(id),
      h("td", {}, h("button", { class: "link", title: id }, shortened(id, 30))),
      hasText && h("td", { title: caption }, caption),
      h("td", {}, className(label)),
      h("td", {}, prediction === null ? "none" : className(prediction)),
    );
  const head = h(
    "tr",
    {},
    titles.map((title) => h("th", { scope: "col" }, title)),
  );
  return h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(line)));
}
