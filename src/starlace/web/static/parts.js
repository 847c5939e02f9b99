// Small pieces that several views use.

import { h } from "./dom.js";
import { cell, whole } from "./format.js";
import { markOf, OTHER, swatch } from "./palette.js";
import { choose, on, store } from "./store.js";

export const classSwatch = (name) => swatch(store.slots.has(name) ? markOf(store.slots.get(name)) : OTHER);

export const className = (name) =>
  h("span", { class: "class-name", title: name }, classSwatch(name), h("span", { class: "clip" }, name));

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

export const valueCell = (tag, value, isNumber = typeof value === "number") =>
  h(tag, { class: isNumber && "number", title: value !== null && `${value}` }, cell(value));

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
