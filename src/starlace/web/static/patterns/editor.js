// A box for a pattern, which can mark the spot of a mistake. A copy of the text lies behind the box: it carries
// the mark, and gives the box its height.

import { fill, h } from "../dom.js";

export function editor(oninput) {
  const behind = h("pre", { "aria-hidden": true });
  const problem = h("p", { id: "problem", class: "problem", role: "alert" });
  const box = h("textarea", {
    rows: 1,
    spellcheck: "false",
    autocapitalize: "off",
    placeholder: "MATCH (a)-[:SIMILAR]->(b) WHERE …",
    "aria-label": "Pattern",
    "aria-describedby": "problem",
    oninput() {
      mark(null);
      oninput(box.value);
    },
  });

  /** Show a `message` at a `position`, counted in code points; or, given null, show none. */
  function mark(mistake) {
    box.ariaInvalid = mistake !== null;
    fill(problem, mistake?.message);
    if (!Number.isInteger(mistake?.position)) return fill(behind, box.value, " ");
    const before = [...box.value].slice(0, mistake.position).join("");
    const [spot] = box.value.slice(before.length).match(/^([\p{L}\p{N}_.]+|.|)/u);
    fill(behind, before, h("mark", {}, spot || " "), box.value.slice(before.length + spot.length), " ");
    box.focus();
    box.setSelectionRange(before.length, before.length);
  }

  return {
    element: h("div", {}, h("div", { class: "editor" }, behind, box), problem),
    mark,
    get text() {
      return box.value;
    },
    set text(text) {
      box.value = text;
      box.dispatchEvent(new Event("input"));
    },
  };
}
