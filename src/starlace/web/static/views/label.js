// The Label view. An answer goes to what is on show: the suggested row, another that was chosen, or the selection.

import { get, post, release } from "../api.js";
import { empty, failed, fill, h, loading, toast } from "../dom.js";
import { counted, percent } from "../format.js";
import { answerOf, classButton, classKeys, inKeyOrder, renameForm, showClasses } from "../label/classes.js";
import { standing } from "../label/standing.js";
import { describeSaved, describeUndone, did, rowSubject, selectionSubject } from "../label/subject.js";
import { remember, remembered } from "../memory.js";
import { choose, isBlind, on, readSelection, refresh, result, store } from "../store.js";

const MODES = {
  teach: { title: "Teach", origin: "Suggested row", end: "Every row has a label or was skipped." },
  find: {
    title: "Find",
    origin: "Brought by the search",
    end: "Every row has a label or was skipped.",
  },
  review: { title: "Review", origin: "Its label may be wrong", end: "No taught label is left to review." },
  audit: { title: "Audit", origin: "Drawn at random, its prediction hidden", end: "No row is left to draw." },
};
const MOST_DRAWN = 200;

export function labelView(map) {
  const { generation } = store.summary;
  // `drawn` has the rows last drawn for the audit: they are answered as such after an undo too.
  const state = remembered("label", { mode: "teach", find: "", drawn: [], refusal: null });
  if (state.generation !== generation) save({ generation, drawn: [] });
  let question = null; // from the server, or an Error
  let seen = { id: null, label: null }; // the row on show, and the label that it came with
  let forSelection = false;
  let [queue, waiting] = [Promise.resolve(), 0];

  const sought = () => (state.mode === "find" ? state.find : "");
  const seek = (find) => setMode({ mode: "find", find });
  const stand = standing(sought, seek);
  const modes = Object.entries(MODES).map(([mode, { title }]) =>
    h("button", { value: mode, onclick: () => setMode({ mode }) }, title),
  );
  const classInput = (title) =>
    h("input", { placeholder: title, "aria-label": title, list: "classes", autocomplete: "off" });
  const [typed, wanted] = [classInput("Type a class"), classInput("Class to find")];
  const findForm = h("form", { class: "line", onsubmit: submitted(wanted, seek) }, wanted, stand.hits);
  const subject = h("div", { class: "subject", "aria-live": "polite" });
  const classes = h("div", { class: "classes", role: "group", "aria-label": "Classes" });
  const known = h("datalist", { id: "classes" });
  const keyed = (key, title, onclick) => h("button", { onclick }, h("kbd", {}, key), title);
  const skipButton = keyed("s", "Skip", skip);
  const forgetButton = h("button", { onclick: forget }, "Remove label");
  const renameButton = h("button", { class: "link", popovertarget: "rename" }, "Rename or merge");
  const outcome = h("div", { class: "outcome", role: "status" });
  const onsubmit = submitted(typed, (label) => answer({ label, checked: true }));
  const below = h(
    "div",
    { class: "below" },
    h(
      "div",
      { class: "answers" },
      classes,
      h(
        "div",
        { class: "actions" },
        h("form", { class: "line", onsubmit }, h("kbd", {}, "n"), typed, h("button", {}, "Label")),
        h("div", { class: "line" }, skipButton, keyed("u", "Undo", undo), forgetButton, renameButton),
      ),
      outcome,
    ),
  );
  const element = h(
    "section",
    { class: "view column question", "aria-label": "Question" },
    h("div", { class: "bar" }, h("div", { class: "group" }, modes), findForm, stand.accuracy),
    [stand.overruled, subject, below, known, stand.misses, renameForm(rename)],
  );

  /** The id that an answer would go to. There is none while a row loads, lest one be labelled unseen. */
  const shownId = () =>
    question && !forSelection && store.row?.id === store.chosenId ? store.chosenId : null;
  const tell = (said) => fill(outcome, said);
  const tellError = (message) => tell(h("span", { class: "error" }, message));
  if (state.refusal) tellError(state.refusal);

  /** Do one thing after another. `action` gives what to say of it, and perhaps what to show next. */
  function work(action) {
    element.ariaBusy = ++waiting > 0;
    queue = queue.then(async () => {
      try {
        save({ refusal: null });
        const [said, next] = await action();
        if (said !== undefined) tell(said);
        await refresh();
        if (element.isConnected) await ask(next);
      } catch (error) {
        tellError(error.message);
        if (error.status === 409) save({ refusal: error.message }); // the page may be about to reload
      }
      element.ariaBusy = --waiting > 0;
      render();
    });
  }

  async function ask({ id = null, selection = false } = {}) {
    const { mode, find } = state;
    stand.update();
    question =
      mode === "find" && !find
        ? { id: null }
        : await get("/labels/next", { mode, find }).catch((error) => error);
    if (selection) await readSelection();
    if (!element.isConnected) return;
    id ??= question.id ?? null;
    if (mode === "audit" && question.id)
      save({ drawn: [...new Set([question.id, ...state.drawn])].slice(0, MOST_DRAWN) });
    store.auditedId = mode === "audit" ? (state.drawn.includes(id) ? id : question.id) : null;
    seen = { id: null };
    await choose(selection ? null : id, true);
    forSelection = selection && store.selection !== null;
  }

  /** Unlike an undo, an answer cannot wait its turn: it would go to a row that nobody has seen. */
  function withShown(action) {
    const id = shownId();
    if (waiting) toast({ message: "That came before the next row was on show, so it was not used." });
    else if (id !== null || forSelection) work(() => action(id));
  }

  function answer(given) {
    withShown(async (id) => {
      const saved = await post("/labels/teach", { ...given, id, generation, audit: isBlind() });
      if (saved.near.length) return [nearMiss(id, saved), { id, selection: forSelection }];
      typed.value = "";
      return [describeSaved(id, saved, seen.label)];
    });
  }

  function nearMiss(id, { label, near }) {
    const [first] = near;
    const option = (title, action) => h("button", { onclick: () => shownId() === id && action() }, title);
    const renamed = () =>
      withShown(async () => {
        await post("/labels/rename", { old: first, new: label });
        const saved = await post("/labels/teach", { label, id, generation, audit: isBlind() });
        typed.value = "";
        return [
          [
            `“${first}” is now “${label}”. `,
            describeSaved(id, saved, seen.label === first ? label : seen.label),
          ],
        ];
      });
    const options = [
      ...near.map((name) => option(`Use “${name}”`, () => answer(answerOf(name)))),
      option(`Rename “${first}” to “${label}”`, renamed),
      option(`New class “${label}”`, () => answer({ label })),
    ];
    setTimeout(() => options[0].focus());
    return h(
      "div",
      { class: "near" },
      h("p", {}, `Not saved yet: “${label}” is nearly the name of a class.`),
      options,
    );
  }

  function skip() {
    if (forSelection) return;
    withShown(async (id) => {
      await post("/labels/skip", { id, generation });
      return [did("Skipped", id)];
    });
  }

  function forget() {
    withShown(async (id) => {
      await post("/labels/forget", { id, generation });
      save({ drawn: state.drawn.filter((drawn) => drawn !== id) });
      return [did("Removed the label of", id), { id }];
    });
  }

  function undo() {
    work(async () => {
      const undone = await post("/labels/undo");
      return [describeUndone(undone), { id: undone.id }];
    });
  }

  function rename(old, name, merge) {
    work(async () => {
      const { count } = await post("/labels/rename", { old, new: name, merge });
      if (state.find === old) save({ find: name });
      return [
        `${merge ? "Merged" : "Renamed"} “${old}” ${merge ? "into" : "to"} “${name}”: ${counted(count, "row")}`,
      ];
    });
  }

  function save(changes) {
    remember("label", Object.assign(state, changes));
  }

  function setMode(changes) {
    work(() => {
      save(changes);
      subject.style.minHeight = "";
      return [null];
    });
    if (changes.mode !== "find" || changes.find || state.find) return;
    findForm.hidden = false;
    wanted.focus(); // at once, or the letters of the name would be taken for keys
  }

  function render() {
    if (!element.isConnected || (waiting && question)) return;
    const id = shownId();
    const label = id === null ? null : result("label");
    if (seen.id !== id) seen = { id, label };
    const hints = id === null ? new Map() : hintsFor(id, label);
    modes.forEach((button) => (button.ariaPressed = button.value === state.mode));
    findForm.hidden = state.mode !== "find";
    if (document.activeElement !== wanted) wanted.value = state.find;
    fill(subject, describeSubject(id, hints));
    // It only ever grows, so that the classes stay under the pointer from one row to the next.
    if (id !== null) subject.style.minHeight = `min(${subject.offsetHeight}px, 40%)`;
    showClasses(classes, answer, hints, id === null && !forSelection);
    fill(
      known,
      inKeyOrder().map(({ name }) => h("option", { value: name })),
    );
    skipButton.disabled = id === null || (label !== null && state.mode !== "review");
    forgetButton.hidden = label === null;
    renameButton.hidden = !store.summary.classes.length;
  }

  /** The classes that deserve a look, each with why. */
  function hintsFor(id, label) {
    const isAsked = id === question.id;
    const predicted = label === null && !isBlind() && result("predicted_label");
    const hints = [
      [isAsked && sought(), "sought"],
      [isAsked && question.suggested_label, "model's guess"],
      [predicted, `${percent(result("confidence"))} likely`],
      [label, label === seen.label ? "given" : "just given elsewhere"],
    ];
    return new Map(hints.filter(([name]) => name));
  }

  function describeSubject(id, hints) {
    if (question instanceof Error) return failed(question, () => work(() => []));
    if (question === null) return loading("Choosing a row to ask about…");
    const back =
      question.id !== null &&
      h("button", { class: "link", onclick: () => work(() => []) }, "Back to the suggestion");
    if (forSelection) return selectionSubject(store.selection, back);
    if (id === null && state.mode === "find" && !state.find)
      return empty(
        "Name the class to find",
        "Type it above and press Enter. It need not have an example yet.",
      );
    if (id === null)
      return question.id === null ? empty("Nothing is left to ask", MODES[state.mode].end) : back;
    const isAsked = id === question.id || isBlind();
    const own = state.mode === "audit" ? "Chosen by you, so no part of the random draw" : "Chosen by you";
    const hint = ([name, why]) =>
      classButton(name, answer, { class: "hint" }, h("span", { class: "badge" }, why));
    return rowSubject(store.row, [
      h("span", { class: "muted small" }, isAsked ? MODES[state.mode].origin : own),
      !isAsked && back,
      h("span", { class: "hints" }, [...hints].reverse().map(hint)),
    ]);
  }

  const classKey = classKeys(answer, tell);

  function key(event) {
    if (classKey(event)) return true;
    const action = !event.shiftKey && { n: () => typed.focus(), s: skip, u: undo }[event.key.toLowerCase()];
    if (action && !event.repeat) action();
    return action ? true : map.key(event);
  }

  function open() {
    const next = store.toLabel ?? undefined;
    store.toLabel = null;
    work(() => [undefined, next]);
  }

  on("toLabel", () => store.toLabel && open());
  on("choose", () => (forSelection &&= store.chosenId === null));
  on("row", render);
  on("selection", () => (forSelection && !store.selection && !waiting ? work(() => []) : render()));
  on("labels", () => element.isConnected && stand.update());
  addEventListener("pagehide", () => element.isConnected && release());

  return {
    title: "Label",
    element,
    key,
    show() {
      map.showIn(below, store.summary.names.predicted_label);
      question = null;
      render();
      open();
    },
    hide() {
      if (isBlind()) choose(null, true);
      [store.auditedId, forSelection] = [null, false];
      queue = queue.then(release);
    },
    exported: () => ({
      what: "Every row's given and predicted label, the audit, and each class's probability",
      name: "labels",
      path: "/labels/export",
    }),
  };
}

/** A form's handler, which hands on the text of its `input` and gives the keys back to the page. */
const submitted = (input, use) => (event) => {
  event.preventDefault();
  if (!input.value.trim()) return input.focus();
  input.blur();
  use(input.value.trim());
};
