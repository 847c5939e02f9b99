// The ways to name a class: its button, its key, typing it, and the form that renames or merges it.

import { fill, h } from "../dom.js";
import { counted, whole } from "../format.js";
import { className } from "../parts.js";
import { store } from "../store.js";

const MOST_BUTTONS = 200;

export const classOf = (name) => store.summary.classes.find((known) => known.name === name);

export const inKeyOrder = () =>
  store.summary.classes.toSorted(
    (first, second) => store.slots.get(first.name) - store.slots.get(second.name),
  );

/** What to send for a class. Its key still means it if another tab has just renamed it. */
export const answerOf = (name) => ({ label: name, key: classOf(name)?.key });

export const classButton = (name, answer, attributes, ...more) =>
  h(
    "button",
    { ...attributes, onclick: () => answer(answerOf(name)) },
    h("kbd", {}, classOf(name)?.key),
    className(name),
    more,
  );

/** Fill `element` with a button a class. `marks` has a word for some of them. */
export function showClasses(element, answer, marks, disabled) {
  const focused = [...element.children].indexOf(document.activeElement);
  const classes = inKeyOrder();
  const button = ({ name, count }) =>
    classButton(
      name,
      answer,
      { disabled, class: marks.has(name) && "likely" },
      h("span", { class: "figure", title: "Rows with this label" }, whole(count)),
    );
  const note = (text) => h("p", { class: "muted" }, text);
  fill(
    element,
    classes.slice(0, MOST_BUTTONS).map(button),
    classes.length > MOST_BUTTONS && note(`Type any of the other ${whole(classes.length - MOST_BUTTONS)}.`),
    !classes.length && note("There are no classes yet. Name one below; from then on it has a key."),
  );
  element.children[focused]?.focus();
}

/** Give a function that takes key presses, and gives true for those that are, or start, a class's key. */
export function classKeys(answer, tell) {
  let first = "";
  return function press({ key, shiftKey, repeat }) {
    if (key === "Shift" || repeat) return false; // a key held down must not answer for rows that nobody has seen
    const { classes } = store.summary;
    const typed = first + (shiftKey ? key : key.toLowerCase()); // Caps Lock changes nothing
    const named = classes.find((known) => known.key === typed);
    const wasBegun = first !== "";
    first = !named && classes.some((known) => known.key?.[0] === typed) ? typed : "";
    if (named) answer(answerOf(named.name));
    else if (first) tell(`${first}…`);
    else if (wasBegun) tell(key === "Escape" ? "" : `No class has the key ${typed}.`);
    return Boolean(named || first || wasBegun);
  };
}

/** A form for a popover. It calls `rename` with the old name, the new one, and whether that is a class. */
export function renameForm(rename) {
  const old = h("select", { "aria-label": "Class" });
  const name = h("input", { "aria-label": "New name", list: "classes", autocomplete: "off", required: true });
  const button = h("button", { class: "primary" });
  const effect = h("p", { class: "muted small" });
  const merges = () => name.value.trim() !== old.value && classOf(name.value.trim()) !== undefined;
  const element = h(
    "form",
    { id: "rename", class: "menu dialog", popover: true, oninput: explain, onsubmit, onbeforetoggle },
    h("h2", {}, "Rename or merge a class"),
    h("label", {}, "Class", old),
    h("label", {}, "New name, or the class to join", name),
    effect,
    button,
  );

  function onbeforetoggle({ newState }) {
    if (newState !== "open") return;
    fill(
      old,
      inKeyOrder().map(({ name }) => h("option", { value: name }, name)),
    );
    name.value = "";
    explain();
  }

  function explain() {
    const rows = counted(classOf(old.value)?.count ?? 0, "row");
    fill(button, merges() ? "Merge" : "Rename");
    fill(
      effect,
      merges() ? `Its ${rows} will join that class.` : `It keeps its ${rows} and its key.`,
      " Undo takes this back.",
    );
  }

  function onsubmit(event) {
    event.preventDefault();
    element.hidePopover();
    rename(old.value, name.value.trim(), button.textContent === "Merge");
  }

  return element;
}
