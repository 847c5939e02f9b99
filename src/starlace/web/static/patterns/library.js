// Queries to start from: those saved in the workspace, and examples made of its columns.

import { get, post } from "../api.js";
import { fill, h, loader, toast } from "../dom.js";

/** `asked()` gives the query in the editor, and `tryOut(query)` puts one there and runs it. */
export function library(asked, tryOut) {
  let saved = [];

  const element = h("div", { class: "library", role: "group", "aria-label": "Examples" });
  const name = h("input", {
    "aria-label": "Name of the query",
    placeholder: "Name",
    maxlength: 100,
    oninput: offer,
  });
  const [confirm, remove] = [h("button"), h("button", { type: "button", onclick: forget }, "Delete")];
  const opener = h("button", { onclick: () => showForm(true) }, "Save…");
  const form = h(
    "form",
    {
      class: "line",
      hidden: true,
      onsubmit: save,
      onkeydown: ({ key }) => key === "Escape" && showForm(false),
    },
    name,
    confirm,
    remove,
  );

  const named = () => saved.find((query) => query.name === name.value.trim());

  function chip(query, title, isSaved) {
    const onclick = () => {
      name.value = isSaved ? title : "";
      showForm(false);
      tryOut(query);
    };
    return h("button", { class: isSaved && "saved", title: query.pattern, onclick }, title);
  }

  const load = loader(
    element,
    "Making examples…",
    () => Promise.all([get("/queries").catch(toast), get("/examples")]),
    ([queries, examples]) => {
      saved = queries ?? [];
      offer();
      return [
        saved.map((query) => chip(query, query.name, true)),
        examples.map((query) => chip(query, query.title, false)),
      ];
    },
  );

  function showForm(isShown) {
    [form.hidden, opener.hidden] = [!isShown, isShown];
    offer();
    if (isShown) name.select();
  }

  /** Only the query that is in the editor can be deleted, so that a slip can be mended by saving it again. */
  function offer() {
    fill(confirm, named() ? "Replace" : "Save");
    remove.hidden = named()?.pattern !== asked().pattern;
  }

  async function change(path, body) {
    await post(path, { name: name.value, ...body }).then(() => showForm(false), toast);
    load();
  }

  function save(event) {
    event.preventDefault();
    change("/queries", { ...asked(), replace: Boolean(named()) });
  }

  function forget() {
    change("/queries/delete");
  }

  return { element, saver: [opener, form], load };
}
