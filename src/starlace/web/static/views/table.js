// The Table view: search, sort and page through the rows, or through those selected on the map.

import { post } from "../api.js";
import { debounced, empty, fill, h, loader } from "../dom.js";
import { counted, whole } from "../format.js";
import { className, flag, pager, revealChosen, standsFor, valueCell } from "../parts.js";
import { chooseNearby, on, remember, remembered, select, store } from "../store.js";

const ROWS = 50;
const COLUMNS = 60; // at a time, beside the id

export function tableView() {
  const { names } = store.summary;
  const idColumn = store.summary.columns.find(({ name }) => name === names.id);
  const others = store.summary.columns.filter((column) => column !== idColumn);
  let order = { sort: null, descending: false };
  let [offset, firstColumn] = [0, 0];
  let page = { total: 0, ids: [] };

  const search = h("input", {
    type: "search",
    maxlength: 200,
    value: remembered("search", ""),
    placeholder: "Search all columns",
    "aria-label": "Search",
    oninput: debounced(() => turnTo(0), 150),
    onkeydown: (event) => ["Enter", "ArrowDown"].includes(event.key) && leaveSearch(),
  });
  const total = h("span", { class: "muted", role: "status" });
  const selection = h("span", { class: "line" });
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
      total,
      selection,
      h("span", { class: "gap" }),
      columnPager.element,
      rowPager.element,
    ),
    sheet,
  );

  const query = () => ({ search: search.value, ...order, selection: store.selection });
  const shownColumns = () => [idColumn, ...others.slice(firstColumn, firstColumn + COLUMNS)];

  const load = loader(
    sheet,
    "Reading the rows…",
    () => {
      const columns = [...shownColumns().map(({ name }) => name), names.anomaly_flag];
      return post("/rows", { ...query(), columns, offset, limit: ROWS });
    },
    (answer) => {
      page = answer;
      const all = store.summary.rows;
      fill(total, page.total < all && `${whole(page.total)} of `, counted(all, "row"));
      rowPager.set(offset, page.total);
      columnPager.set(firstColumn, others.length, "Columns");
      fill(
        selection,
        store.selection && [
          h("span", { class: "badge" }, "Selected on the map"),
          h("button", { class: "link", onclick: () => select(null) }, "Clear"),
        ],
      );
      if (!page.total) return empty("No row matches", "Every word must appear in some column of the row.");
      return h(
        "table",
        {},
        h("thead", {}, h("tr", {}, shownColumns().map(heading))),
        h("tbody", {}, page.rows.map(line)),
      );
    },
  );

  async function turnTo(first) {
    offset = first;
    remember("search", search.value);
    await load();
    sheet.scrollTop = 0;
  }

  function leaveSearch() {
    sheet.focus();
    chooseNearby(page.ids.slice(0, 1), 0);
  }

  function heading({ name, kind }, at) {
    const sorted = order.sort !== name ? "none" : order.descending ? "descending" : "ascending";
    async function onclick() {
      order = { sort: sorted === "descending" ? null : name, descending: sorted === "ascending" };
      await turnTo(0);
      sheet.querySelectorAll("th button")[at]?.focus();
    }
    return h(
      "th",
      { class: kind === "number" && "number", scope: "col", "aria-sort": sorted },
      h("button", { title: name, disabled: kind === "vector", onclick }, h("span", { class: "clip" }, name)),
    );
  }

  function line(values, at) {
    const id = page.ids[at];
    const cells = shownColumns().map(({ name, kind }, place) => {
      const value = values[place];
      if (name === names.id)
        return h("td", { title: id }, id, values[page.columns.indexOf(names.anomaly_flag)] && flag());
      const isClass = value !== null && [names.label, names.predicted_label].includes(name);
      return isClass ? h("td", {}, className(value)) : valueCell("td", value, kind === "number");
    });
    return h("tr", standsFor(id), cells);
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
