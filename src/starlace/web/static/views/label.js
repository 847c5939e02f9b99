// The Label view. An answer goes to the row that is on show: the suggested one, or any other that was chosen.

import { get, post } from "../api.js";
import { empty, failed, fill, h, loading } from "../dom.js";
import { counted, percent, whole } from "../format.js";
import { className } from "../parts.js";
import { choose, isBlind, on, refresh, result, store } from "../store.js";

const KEYS = "1234567890abcdefghijklmopqrtvwxyz"; // all but n, s and u
const MOST_BUTTONS = 200;

export function labelView(map) {
  const { generation } = store.summary;
  let auditing = false;
  let question = null; // from the server, or an Error
  let working = false;

  const modeButton = (title, audit) =>
    h("button", { "aria-pressed": audit === auditing, onclick: () => setMode(audit) }, title);
  const modes = [modeButton("Teach", false), modeButton("Audit", true)];
  const subject = h("div", { class: "subject", "aria-live": "polite" });
  const classes = h("div", { class: "classes", role: "group", "aria-label": "Classes" });
  const known = h("datalist", { id: "classes" });
  const typed = h("input", {
    placeholder: "New class",
    "aria-label": "New class",
    list: "classes",
    autocomplete: "off",
  });
  const keyed = (key, title, onclick) => h("button", { onclick }, h("kbd", {}, key), title);
  const skipButton = keyed("s", "Skip", skip);
  const forgetButton = h("button", { onclick: forget }, "Remove label");
  const outcome = h("p", { class: "outcome", role: "status" });
  const accuracy = h("section", { class: "accuracy", "aria-label": "Accuracy" });
  const panel = h(
    "section",
    { class: "question", "aria-label": "Question" },
    h("div", { class: "bar" }, h("div", { class: "group" }, modes)),
    subject,
    classes,
    h(
      "div",
      { class: "actions" },
      h(
        "form",
        { class: "line", onsubmit: submit },
        h("kbd", {}, "n"),
        typed,
        known,
        h("button", {}, "Label"),
      ),
      h("div", { class: "line" }, skipButton, keyed("u", "Undo", undo), forgetButton),
      outcome,
    ),
    accuracy,
  );
  const element = h("div", { class: "view" }, panel);

  /** The id that an answer would go to. There is none while a row loads, lest one be labelled unseen. */
  const shownId = () => (store.row?.id === store.chosenId ? store.chosenId : null);

  async function ask(instead) {
    question = await get("/labels/next", { audit: auditing }).catch((error) => error);
    const id = instead ?? question.id ?? null;
    store.auditedId = auditing ? question.id : null;
    if (element.isConnected) await choose(id, true);
  }

  /** Do one thing at a time. `action` gives what to say of it, and perhaps a row to show next. */
  async function work(action) {
    if (working) return;
    panel.ariaBusy = working = true;
    try {
      const [said, next] = await action();
      fill(outcome, said).classList.remove("error");
      await refresh();
      await ask(next);
    } catch (error) {
      fill(outcome, error.message).classList.add("error");
    }
    panel.ariaBusy = working = false;
    render();
  }

  const withRow = (action) => shownId() !== null && work(() => action(shownId()));
  const askAgain = () => work(() => []);

  function teach(label) {
    withRow(async (id) => {
      await post("/labels/teach", { id, generation, label, audit: auditing && id === question?.id });
      typed.value = "";
      return [["Saved: ", h("strong", {}, id), ` is ${label}`]];
    });
  }

  function skip() {
    withRow(async (id) => {
      await post("/labels/skip", { id, generation });
      return [["Skipped ", h("strong", {}, id)]];
    });
  }

  function forget() {
    withRow(async (id) => {
      await post("/labels/forget", { id, generation });
      return [["Removed the label of ", h("strong", {}, id)], id];
    });
  }

  function undo() {
    work(async () => {
      const { ids } = await post("/labels/undo");
      if (!ids.length) return ["There is nothing to undo."];
      return [
        ["Undid the answer for ", h("strong", {}, ids.length > 1 ? counted(ids.length, "row") : ids[0])],
        ids[0],
      ];
    });
  }

  function submit(event) {
    event.preventDefault();
    const label = typed.value.trim();
    if (!label) return typed.focus();
    typed.blur();
    // "spam" for "Spam" is a slip far more often than it is a second class.
    const same = [...store.slots.keys()].find((name) => name.toLowerCase() === label.toLowerCase());
    teach(store.slots.has(label) ? label : (same ?? label));
  }

  function setMode(audit) {
    work(() => {
      auditing = audit;
      modes.forEach((button, at) => (button.ariaPressed = Boolean(at) === audit));
      return [];
    });
  }

  function render() {
    if (!element.isConnected) return;
    const hasRow = question !== null && shownId() !== null;
    const label = hasRow ? result("label") : null;
    const predicted = hasRow && !isBlind() && label === null ? result("predicted_label") : null;
    const focused = [...classes.children].indexOf(document.activeElement);
    fill(subject, describeSubject());
    const bySlot = store.summary.classes.toSorted(
      (first, second) => store.slots.get(first.name) - store.slots.get(second.name),
    );
    fill(
      classes,
      bySlot.slice(0, MOST_BUTTONS).map(({ name, count }) =>
        h(
          "button",
          {
            disabled: !hasRow,
            class: (name === label || name === predicted) && "likely",
            onclick: () => teach(name),
          },
          h("kbd", {}, KEYS[store.slots.get(name)]),
          className(name),
          name === predicted &&
            h(
              "span",
              { class: "badge", title: "Predicted, with this confidence" },
              percent(result("confidence")),
            ),
          name === label && h("span", { class: "badge" }, "given"),
          h("span", { class: "figure", title: "Rows with this label" }, whole(count)),
        ),
      ),
    );
    if (!bySlot.length)
      fill(
        classes,
        h(
          "p",
          { class: "muted" },
          "There are no classes yet. Name this row's class below; from then on it has a key.",
        ),
      );
    classes.children[focused]?.focus();
    fill(
      known,
      bySlot.slice(KEYS.length).map(({ name }) => h("option", { value: name })),
    );
    skipButton.disabled = !hasRow || label !== null;
    forgetButton.hidden = label === null;
    fill(accuracy, h("h3", {}, "Accuracy"), describeAccuracy(question?.accuracy));
  }

  function describeSubject() {
    if (question instanceof Error) return failed(question, askAgain);
    if (question === null) return loading("Choosing a row to ask about…");
    if (shownId() === null)
      return question.id === null && empty("Nothing is left to ask", "Every row has a label or was skipped.");
    const isAsked = shownId() === question.id;
    const origin = !isAsked
      ? "Chosen by you"
      : auditing
        ? "Drawn at random, its prediction hidden"
        : "Suggested row";
    return [
      h(
        "p",
        { class: "line muted" },
        origin,
        !isAsked &&
          question.id !== null &&
          h("button", { class: "link", onclick: askAgain }, "Back to the suggestion"),
      ),
      h("h2", {}, "What is ", h("strong", {}, shownId()), "?"),
    ];
  }

  function key(event) {
    const pressed = event.shiftKey ? event.key : event.key.toLowerCase();
    const named = [...store.slots].find(([, slot]) => KEYS[slot] === pressed);
    const action = named ? () => teach(named[0]) : { n: () => typed.focus(), s: skip, u: undo }[pressed];
    if (!action) return map.key(event);
    if (!event.repeat) action(); // a key held down must not answer for rows that nobody has seen
    return true;
  }

  on("row", () => working || render());

  return {
    title: "Label",
    element,
    key,
    show() {
      map.showIn(element, store.summary.names.predicted_label);
      if (!working) question = null;
      render();
      work(() => [null, store.toLabel?.id]);
      store.toLabel = null;
    },
    hide: () => isBlind() && choose(null),
    exported: () => ({
      what: "Every row's id, given label, predicted label and confidence",
      name: "labels",
      path: "/labels/export",
    }),
  };
}

function describeAccuracy(audit) {
  if (!audit)
    return h(
      "p",
      { class: "muted" },
      "Not measured yet. Audit asks about random rows, and scores the predictions by your answers.",
    );
  const { accuracy, low, high, correct, asked } = audit;
  return [
    h(
      "p",
      { class: "line" },
      h("strong", { class: "large" }, percent(accuracy)),
      `${whole(correct)} of ${counted(asked, "audited row")} right`,
    ),
    h(
      "div",
      { class: "interval" },
      h("div", { style: { left: `${100 * low}%`, width: `${100 * (high - low)}%` } }),
      h("span", { style: { left: `${100 * accuracy}%` } }),
    ),
    h(
      "p",
      { class: "muted small" },
      `95% interval: ${percent(low)} to ${percent(high)}. More audits narrow it.`,
    ),
  ];
}
