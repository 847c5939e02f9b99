// A ranked list, with the chosen entry's details beside it. It shows one source at a time, which has:
//   path, query         the route of the list, which gives {total, marked, items}
//   heading(listing)    what stands above the list; `nothing` stands in for an empty one
//   entry(item)         {key, title, caption, flagged, figure, text}
//   read(key, listed)   the details, given a promise of the list; `show(details)` draws them
//   exported(items, top)
// Its keys are row ids if it is `ofRows`. Otherwise the chosen key is kept in the place, under its `slot`.

import { get } from "./api.js";
import { empty, fill, h, loader } from "./dom.js";
import { whole } from "./format.js";
import { ends, flag, pager, revealChosen } from "./parts.js";
import { choose, go, on, store } from "./store.js";

const STEP = 50;
const MOST = 2000;

const isLong = (caption) => caption?.length > 20; // it then gets a line of its own

/** The parts of a view. `sourceNow()` may give another source after any change of place. */
export function ranking(sourceNow, controls) {
  let [source, shownKey, top, items, listed] = [null, undefined, STEP, [], null];

  const heading = h("div", { class: "line heading" });
  const list = h("div", { class: "ranking", role: "group", "aria-label": "Ranking" });
  const details = h("section", { class: "reason", "aria-label": "Reason" });
  const ranked = h("section", { class: "ranked" }, h("div", { class: "bar" }, controls, heading), list);
  const element = h("div", { class: "view" }, ranked, details);

  const chosen = () => (source.ofRows ? store.chosenId : (store.place[source.slot] ?? null));
  const keys = () => items.map((item, at) => source.entry(item, at).key);
  const pick = (key, inPassing) =>
    source.ofRows ? choose(key, inPassing) : go({ [source.slot]: key }, inPassing);

  const loadList = loader(
    list,
    "Working it out…",
    () => (listed = get(source.path, { ...source.query, top })),
    (listing) => {
      ({ items } = listing);
      fill(heading, source.heading(listing));
      if (!items.length) return source.nothing();
      const entries = items.map(source.entry);
      const firstPlain = entries.findIndex(({ flagged }) => flagged === false);
      return [
        entries.map((entry, at) => [at === firstPlain && h("h3", {}, "Not flagged"), button(entry, at)]),
        top < Math.min(listing.total, MOST) && h("button", { class: "link", onclick: showMore }, "Show more"),
        top === MOST &&
          listing.total > MOST &&
          h("h3", {}, `The first ${whole(MOST)} of ${whole(listing.total)}`),
      ];
    },
  );

  const loadDetails = loader(
    details,
    "Reading…",
    () => chosen() !== null && source.read(chosen(), listed),
    (found) =>
      found ? source.show(found) : items.length > 0 && empty("Nothing is chosen", "Click an entry."),
  );

  const button = ({ key, title, caption, flagged, figure, text }, at) =>
    h(
      "button",
      { class: "entry", "data-key": key, "aria-current": key === chosen(), onclick: () => pick(key) },
      h("span", { class: "rank" }, whole(at + 1)),
      h(
        "span",
        { class: "line" },
        h("strong", { class: "line", title }, ends(title)),
        flagged && flag(),
        !isLong(caption) && h("span", { class: "caption clip" }, caption),
        h("span", { class: "figure" }, figure),
      ),
      isLong(caption) && h("span", { class: "long clip" }, caption),
      h("span", { class: "rule" }, text),
    );

  function showMore() {
    top = Math.min(2 * top, MOST);
    loadList();
  }

  /** Bring the list and the details into line with the place. */
  async function follow(afresh = false) {
    if (!element.isConnected) return;
    const isNew = source !== sourceNow();
    if (isNew) {
      [source, top, items] = [sourceNow(), STEP, []];
      for (const part of [heading, list, details]) fill(part);
    }
    const loading = (isNew || afresh) && loadList();
    if (loading || shownKey !== chosen()) {
      if (shownKey !== chosen()) details.scrollTop = 0;
      shownKey = chosen();
      for (const entry of list.querySelectorAll(".entry")) entry.ariaCurrent = entry.dataset.key === shownKey;
      loadDetails();
    }
    if (!(await loading)) return;
    if (chosen() === null && items.length && element.isConnected) pick(keys()[0], true);
    revealChosen(list);
  }

  function key({ key }) {
    if ((key !== "ArrowUp" && key !== "ArrowDown") || !items.length) return false;
    const at = keys().indexOf(chosen());
    pick(keys()[Math.min(Math.max(at + (key === "ArrowUp" ? -1 : 1), 0), items.length - 1)], at >= 0);
    revealChosen(list);
    return true;
  }

  on("place", follow);
  on("choose", follow);
  on("labels", () => element.isConnected && loadDetails());

  return {
    element,
    key,
    show: () => follow(true),
    exported: () => items.length > 0 && source.exported(items, top),
  };
}

/** The head of the details: a title with what goes beside it, and a line of facts. */
export const head = (title, beside, ...facts) =>
  h(
    "header",
    {},
    h("h2", { class: "line", title }, ends(title), beside),
    h(
      "p",
      { class: "muted points" },
      facts.filter(Boolean).map((fact, at) => [at > 0 && " · ", h("span", {}, fact)]),
    ),
  );

export const flagBadge = (isFlagged, text = isFlagged ? "flagged" : "not flagged") =>
  h("span", { class: `badge ${isFlagged ? "warm" : ""}` }, text);

export const tally = (figure, rest) => [h("strong", {}, figure), h("span", { class: "muted clip" }, rest)];

/** A part of the details that is read a page at a time. `read(offset)` gives what `show` draws. */
export function paged(noun, size, total, first, read, show) {
  let offset = 0;
  const body = h("div", { class: "paged" }, show(first));
  const load = loader(body, "Reading…", () => read(offset), show);
  const pages = pager(noun, size, (wanted) => {
    pages.set((offset = wanted), total);
    load();
  });
  pages.set(0, total);
  return [h("div", { class: "line" }, h("h3", {}, noun), h("span", { class: "gap" }), pages.element), body];
}
