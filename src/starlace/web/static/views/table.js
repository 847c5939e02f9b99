// The Table view: search, sort and page through the rows, or through those that are selected.

import { post } from "../api.js";
import { debounced, empty, fill, h, loader } from "../dom.js";
import { counted, digitsFor, shortened, whole } from "../format.js";
import { remember, remembered } from "../memory.js";
import { className, ends, flag, pager, revealChosen, standsFor, valueCell } from "../parts.js";
import { choose, chooseNearby, columnOf, labelThis, on, select, store } from "../store.js";

const ROWS = 50;
const COLUMNS = 60; // at a time, beside the id
const WIDEST = { id: 36, name: 48 }; // characters
const DERIVED_DIGITS = 4;

export function tableView() {
  const { names, texts } = store.summary;
  const idColumn = columnOf(names.id);
  const others = store.summary.columns.filter((column) => column !== idColumn);
  const asked = remembered("table", { search: "", by_meaning: false, sort: null, descending: false });
  if (!columnOf(asked.sort)) asked.sort = null; // a rebuild has taken the column away
  asked.by_meaning &&= texts.length > 0;
  let [offset, firstColumn] = [0, 0];
  let page = { total: 0, ids: [] };

  const search = h("input", {
    type: "search",
    maxlength: 200,
    value: asked.search,
    "aria-label": "Search",
    // Half a word means nothing, so a search by meaning waits for Enter.
    oninput: debounced(() => isPending() && !(asked.by_meaning && search.value) && change({}), 150),
    onkeydown: (event) => ["Enter", "ArrowDown"].includes(event.key) && !event.isComposing && leaveSearch(),
  });
  const ways = ["Words", "Meaning"].map((title, at) =>
    h("button", { onclick: () => change({ by_meaning: at === 1 }) }, title),
  );
  const total = h("span", { class: "muted", role: "status" });
  const filters = h("div", { class: "bar filters", role: "group", "aria-label": "Filters" });
  const rowPager = pager("rows", ROWS, turnTo);
  const columnPager = pager("columns", COLUMNS, (first) => {
    firstColumn = first;
    load();
  });
  const sheet = h("div", { class: "sheet", tabindex: 0, role: "region", "aria-label": "Rows" });
  const element = h(
    "div",
    { class: "view column" },
    h(
      "div",
      { class: "bar" },
      search,
      texts.length > 0 && h("div", { class: "group" }, ways),
      total,
      h("span", { class: "gap" }),
      columnPager.element,
      rowPager.element,
    ),
    filters,
    sheet,
  );

  const isPending = () => search.value.trim() !== asked.search;
  const query = () => ({ ...asked, selected: store.selection !== null });
  const shownColumns = () => [idColumn, ...others.slice(firstColumn, firstColumn + COLUMNS)];

  const load = loader(
    sheet,
    "Reading the rows…",
    () => {
      page = { total: 0, ids: [] };
      showFilters();
      const columns = [...shownColumns().map(({ name }) => name), names.anomaly_flag];
      return post("/rows", { ...query(), columns, offset, limit: ROWS });
    },
    (answer) => {
      page = answer;
      const all = store.summary.rows;
      const some = page.distances ? `The nearest ${whole(page.total)} of ` : `${whole(page.total)} of `;
      fill(total, page.total < all && some, counted(all, "row"));
      rowPager.set(offset, page.total);
      columnPager.set(firstColumn, others.length, "Columns");
      showFilters();
      return page.total ? table() : nothingFound();
    },
  );

  function showFilters() {
    const { selection } = store;
    const chip = (what, text, onclick) =>
      h(
        "span",
        { class: "chip", title: text },
        ends(text),
        h("button", { class: "link", "aria-label": `Clear the ${what}`, onclick }, "×"),
      );
    const action = (title, onclick) => h("button", { class: "link", onclick }, title);
    const order = asked.descending ? "descending" : "ascending";
    ways.forEach((button, at) => (button.ariaPressed = (at === 1) === asked.by_meaning));
    search.placeholder = asked.by_meaning ? "Type a phrase, then Enter" : "Search all columns";
    fill(
      filters,
      asked.search &&
        chip("search", `${asked.by_meaning ? "Means" : "Holds"} “${asked.search}”`, clearSearch),
      selection &&
        chip("selection", `Selected: ${counted(selection.count, "row")} ${selection.title}`, () =>
          select(null),
        ),
      asked.sort && chip("order", `Sorted by ${asked.sort}, ${order}`, () => change({ sort: null })),
      asked.search
        ? page.total > 0 && action(`Select these ${whole(page.total)}`, selectFound)
        : selection && action("Label them", () => labelThis({ selection: true })),
    );
  }

  function nothingFound() {
    if (store.selection)
      return empty("No selected row matches", [
        `The search kept to the ${counted(store.selection.count, "row")} selected ${store.selection.title}.`,
        h(
          "div",
          { class: "line" },
          h("button", { onclick: clearSearch }, "Show the whole selection"),
          h("button", { onclick: () => select(null) }, "Search all rows"),
        ),
      ]);
    const advice = asked.by_meaning
      ? "No text has a word that is like one of these."
      : "Every word must appear in some column of the row.";
    return empty("No row matches", advice);
  }

  function change(changes) {
    remember("table", Object.assign(asked, { search: search.value.trim() }, changes));
    return turnTo(0);
  }

  function clearSearch() {
    search.value = "";
    return change({});
  }

  async function selectFound() {
    await select(query(), "/rows/select");
    clearSearch();
  }

  async function turnTo(first) {
    offset = first;
    const isLatest = await load();
    sheet.scrollTop = 0;
    return isLatest;
  }

  /** The rows on show may be those of an earlier text, so the first is chosen only once this text's are in. */
  async function leaveSearch() {
    sheet.focus();
    if ((await change({})) && page.total) choose(page.ids[0]);
  }

  function table() {
    const columns = shownColumns().map((column, place) => {
      const isDerived = column.description || Object.values(names).includes(column.name);
      const values = page.rows.map((row) => row[place]);
      return { ...column, digits: digitsFor(values, isDerived ? DERIVED_DIGITS : undefined) };
    });
    const [first, ...rest] = columns.map(heading);
    const distance = page.distances && h("th", { class: "number", scope: "col" }, "distance");
    const lines = page.rows.map((values, at) => line(columns, values, at));
    return h("table", {}, h("thead", {}, h("tr", {}, first, distance, rest)), h("tbody", {}, lines));
  }

  function heading({ name, kind, description }, at) {
    const sorted = asked.sort !== name ? "none" : asked.descending ? "descending" : "ascending";
    async function onclick() {
      await change({ sort: sorted === "descending" ? null : name, descending: sorted === "ascending" });
      sheet.querySelectorAll("th button")[at]?.focus();
    }
    return h(
      "th",
      { class: kind === "number" && "number", scope: "col", "aria-sort": sorted },
      h("button", { title: name, disabled: kind === "vector", onclick }, ends(name)),
      description && h("div", { class: "said", title: description }, description),
    );
  }

  function line(columns, values, at) {
    const id = page.ids[at];
    const [, ...cells] = columns.map(({ name, kind, digits }, place) => {
      const value = values[place];
      if (typeof value !== "string") return valueCell("td", value, kind === "number", digits);
      if ([names.label, names.predicted_label].includes(name)) return h("td", {}, className(value));
      if (kind === "text") return h("td", { class: "text", title: value }, value);
      return h(
        "td",
        { class: kind === "number" ? "number" : "name", title: value },
        shortened(value, WIDEST.name),
      );
    });
    const isFlagged = values[page.columns.indexOf(names.anomaly_flag)];
    return h(
      "tr",
      standsFor(id),
      h("td", { class: "name", title: id }, shortened(id, WIDEST.id), isFlagged && flag()),
      page.distances && h("td", { class: "number" }, page.distances[at].toFixed(3)),
      cells,
    );
  }

  function key({ key }) {
    if (key === "ArrowLeft" || key === "ArrowRight") rowPager.step(key === "ArrowLeft" ? -1 : 1);
    else if (key === "ArrowUp" || key === "ArrowDown") {
      chooseNearby(page.ids, key === "ArrowUp" ? -1 : 1);
      revealChosen(sheet);
    } else return false;
    return true;
  }

  on("labels", () => element.isConnected && load());
  on("selection", () => {
    offset = 0;
    if (element.isConnected) load();
  });

  return {
    title: "Table",
    element,
    show: load,
    key,
    focusSearch() {
      search.focus();
      search.select();
    },
    exported: () =>
      page.total > 0 && {
        what: `${counted(page.total, "row")}, in the order shown`,
        name: "rows",
        path: "/rows/export",
        body: query(),
      },
  };
}
