// Small pieces that several views use.

import { fill, h } from "./dom.js";
import { cell, whole } from "./format.js";
import { remember, remembered } from "./memory.js";
import { markOf, OTHER, swatch } from "./palette.js";
import { choose, on, store } from "./store.js";

const END = 8; // characters
const RIGHT_TO_LEFT = /[\u0590-\u08ff]/;

/** A name that gives way in the middle where room is short, since names tend to differ at their ends. */
export function ends(text, kind = "") {
  const letters = [...text];
  if (letters.length <= 2 * END || RIGHT_TO_LEFT.test(text))
    return h("span", { class: `clip ${kind}` }, text);
  const parts = [letters.slice(0, -END), letters.slice(-END)].map((part) => h("span", {}, part.join("")));
  return h("span", { class: `ends ${kind}`, "aria-label": text }, parts);
}

export const classSwatch = (name) => swatch(store.slots.has(name) ? markOf(store.slots.get(name)) : OTHER);

export const className = (name) =>
  h("span", { class: "class-name", title: name }, classSwatch(name), ends(name));

export const flag = () =>
  h("span", { class: "flag", title: "Flagged as anomalous", role: "img", "aria-label": "flagged" }, "!");

/** The attributes of anything that stands for a row: a click chooses it, and it lights up while chosen. */
export const standsFor = (id) => ({
  "data-id": id,
  "aria-current": id === store.chosenId,
  onclick: () => choose(id),
});

on("choose", () => {
  for (const element of document.querySelectorAll("[data-id]")) {
    element.setAttribute("aria-current", element.dataset.id === store.chosenId);
  }
});

export const revealChosen = (element) =>
  element.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });

export const valueCell = (tag, value, isNumber = typeof value === "number", digits = undefined) =>
  h(tag, { class: isNumber && "number", title: value !== null && `${value}` }, cell(value, digits));

/** "1–50 of 3,504", between buttons that call `turn` with a new offset. It keeps its buttons, and so the focus. */
export function pager(noun, size, turn) {
  let offset = 0;
  const text = h("span");
  const back = h("button", { "aria-label": `Previous ${noun}`, onclick: () => turn(offset - size) }, "‹");
  const next = h("button", { "aria-label": `Next ${noun}`, onclick: () => turn(offset + size) }, "›");
  const element = h("div", { class: "pager", hidden: true }, text, back, next);

  function set(first, total, title = "") {
    offset = first;
    text.textContent = `${title} ${whole(first + 1)}–${whole(Math.min(first + size, total))} of ${whole(total)}`;
    [back.disabled, next.disabled, element.hidden] = [first === 0, first + size >= total, total <= size];
  }

  return { element, set, step: (step) => (step < 0 ? back : next).click() };
}

// Parts of the panel beside the views.

export const section = (title, aside, body) =>
  h("section", {}, h("h3", {}, h("span", {}, title), h("span", { class: "aside clip" }, aside)), body);

export const briefLine = ({ id, caption, label, flagged }, figure, details = "") =>
  h(
    "button",
    {
      ...standsFor(id),
      title: [id, caption, label !== null && `Label: ${label}`, details].filter(Boolean).join("\n"),
    },
    ends(id, "id"),
    flagged && flag(),
    h("span", { class: "caption clip" }, caption),
    label !== null && classSwatch(label),
    h("span", { class: "figure clip" }, figure),
  );

/** The first few of `items`, and a button for the rest. The choice holds for later rows too. */
export function shortList(tag, name, items, few, line, afterAll = false) {
  const list = h(tag, { class: tag === "dl" ? "values" : "rows" });
  const note = h("p", { class: "muted small" });
  const more =
    items.length > few + 1 && h("button", { class: "link", onclick: () => show(!remembered(name, false)) });

  function show(all) {
    remember(name, all);
    fill(list, (all || !more ? items : items.slice(0, few)).map(line));
    fill(note, all && afterAll);
    if (more) fill(more, all ? "Show fewer" : `Show ${whole(items.length - few)} more`);
  }

  show(remembered(name, false));
  return [list, note, more];
}
