// What an answer would go to, and what is said once it has.

import { h } from "../dom.js";
import { counted, shortened, whole } from "../format.js";
import { fieldLine, fieldsOf, isLong } from "../record.js";

const named = (id) => h("strong", { title: id }, shortened(id, 60));

/** `aside` goes beside the question. Long text comes first, at full width. */
export function rowSubject(row, aside) {
  const { own, derived } = fieldsOf(row);
  const fields = own.length ? [...own.filter(isLong), ...own.filter((field) => !isLong(field))] : derived;
  return [
    h("header", {}, h("h2", {}, "What is ", named(row.id), "?"), aside),
    h("dl", { class: "values record", tabindex: 0 }, fields.map(fieldLine)),
  ];
}

export const selectionSubject = ({ count, labelled, title }, aside) => [
  h("header", {}, h("h2", {}, "What are the ", h("strong", {}, counted(count, "selected row")), "?"), aside),
  h(
    "p",
    { class: "muted" },
    `They are those ${title}. One answer labels them all, and Undo takes it back. `,
    labelled > 0 &&
      h("span", { class: "error" }, `${whole(labelled)} of them had a label, which it replaces.`),
  ),
];

/** `seen` is the label that the row had when it was put on show. */
export function describeSaved(id, { label, count, replaced, audited }, seen) {
  const [earlier] = Object.keys(replaced);
  const changed = Object.values(replaced).reduce((sum, some) => sum + some, 0);
  if (id === null)
    return [
      ["Saved: ", h("strong", {}, counted(count, "row")), ` as ${label}.`],
      changed > 0 && ` That replaced ${counted(changed, "other label")}.`,
      audited > 0 && ` It left ${counted(audited, "audited row")} alone.`,
    ];
  const conflict = `. That replaced “${earlier}”, given elsewhere meanwhile. Undo brings it back.`;
  return [
    ["Saved: ", named(id), ` is ${label}`],
    changed > 0 && (earlier === seen ? `, no longer ${earlier}` : h("span", { class: "error" }, conflict)),
  ];
}

export const describeUndone = ({ count, id }) =>
  count
    ? ["Undid your last step, for ", id === null ? h("strong", {}, counted(count, "row")) : named(id)]
    : "This tab has nothing to undo.";

export const did = (what, id) => [what, " ", named(id)];
