// The map with its controls. There is one, which the Map and Label views take turns to show.

import { get } from "../api.js";
import { debounced, failed, fill, h, loader, loading } from "../dom.js";
import { cell, counted, percent, shortened, whole } from "../format.js";
import { ends } from "../parts.js";
import { choose, columnOf, isBlind, labelThis, on, select, store } from "../store.js";
import { addGestures } from "./gestures.js";
import { legendOf, styleOf } from "./legend.js";
import { Plot } from "./plot.js";

const RESULTS = {
  label: "Given label",
  predicted_label: "Predicted label",
  confidence: "Confidence",
  anomaly_score: "Anomaly score",
  anomaly_flag: "Anomaly flag",
};

export function mapPanel() {
  const { names, caption } = store.summary;
  const plot = new Plot();
  let ids = [];
  let pointOf = new Map();
  let colored = null; // the column and revision that the colours are of
  let hovered = -1;
  let started = false;

  const chooser = columnChooser(recolor);
  const lasso = h(
    "button",
    { "aria-pressed": false, title: "Drag to select points (or hold Shift)", onclick: toggleLasso },
    "Lasso",
  );
  const zoomButton = (title, sign, onclick) => h("button", { "aria-label": title, title, onclick }, sign);
  const cover = h("div", { class: "cover" });
  const notes = {
    sample: h("span"),
    layout: h("span", { role: "status" }),
    chosen: h("span"),
    column: h("span"),
  };
  const selection = h("div", { class: "selection", role: "status", hidden: true });
  const tip = h("div", { class: "tip", role: "tooltip", hidden: true });
  const legend = h("div", { class: "legend", role: "group", "aria-label": "Legend" });
  const element = h(
    "section",
    { class: "map" },
    h(
      "div",
      { class: "bar" },
      h("label", { class: "line" }, h("span", { class: "muted" }, "Colour by"), chooser),
      h("span", { class: "gap" }),
      lasso,
      h(
        "div",
        { class: "group" },
        zoomButton("Zoom out", "−", () => plot.zoom(1 / 1.6)),
        zoomButton("Zoom in", "+", () => plot.zoom(1.6)),
        zoomButton("Show all points", "Fit", () => plot.fit()),
      ),
    ),
    h(
      "div",
      { class: "stage" },
      plot.element,
      cover,
      h("div", { class: "notes" }, Object.values(notes)),
      selection,
      tip,
    ),
    legend,
  );

  const selectPoints = (points, title = "on the map") => select({ points, title });
  const isLassoing = () => lasso.ariaPressed === "true";
  const key = addGestures(plot, {
    hover,
    pick: (point) => point >= 0 && choose(ids[point]),
    enclose: selectPoints,
    lassoing: isLassoing,
  });

  function toggleLasso() {
    lasso.ariaPressed = !isLassoing();
    plot.element.classList.toggle("lassoing", isLassoing());
  }

  async function load() {
    fill(cover, loading("Reading the rows…"));
    try {
      const points = await get("/map/points");
      ids = points.ids;
      pointOf = new Map(ids.map((id, point) => [id, point]));
      fill(
        notes.sample,
        ids.length < points.rows && `A random sample: ${whole(ids.length)} of ${whole(points.rows)} rows`,
      );
      await followLayout();
    } catch (error) {
      fill(notes.layout);
      fill(cover, failed(error, load));
    }
  }

  /** The map is usable from its first rough positions, and settles while it is looked at. */
  async function followLayout() {
    for (let since = -1; ; await new Promise((resolve) => setTimeout(resolve, 150))) {
      const { xy, progress, error } = await get("/map/positions", { since });
      if (xy?.length === 2 * ids.length) {
        since = progress;
        plot.setPositions(xy);
        fill(cover);
        markChosen();
        showSelection();
      }
      if (error && since < 0) throw new Error(error);
      element.dataset.settled = progress === 1;
      fill(notes.layout, error ?? (progress < 1 && since >= 0 && `Laying out the map: ${percent(progress)}`));
      if (error || progress === 1) return;
    }
  }

  const loadColors = loader(
    legend,
    "Colouring…",
    async () => [chooser.value, await get("/map/colors", { column: chooser.value })],
    ([column, colors]) => {
      const style = styleOf(column, colors);
      plot.setStyle(style);
      return legendOf(column, colors, style, selectPoints);
    },
  );

  function recolor() {
    const followsLabels = [names.label, names.predicted_label, names.confidence].includes(chooser.value);
    const wanted = `${followsLabels && store.summary.revision} ${chooser.value}`;
    if (!element.isConnected || wanted === colored) return;
    colored = wanted;
    fill(notes.column, columnOf(chooser.value).description);
    loadColors();
  }

  function markChosen() {
    const chosen = isBlind() ? -1 : (pointOf.get(store.chosenId) ?? -1);
    const similar = store.row?.id === store.chosenId ? store.row.similar : [];
    const near = similar.map(({ id }) => pointOf.get(id)).filter((point) => point !== undefined);
    plot.annotate({ chosen, near, title: shortened(store.chosenId ?? "", 32) });
    const absent = !!store.row?.id && ids.length > 0 && !pointOf.has(store.row.id);
    fill(notes.chosen, absent && "The chosen row is not in the sample");
    return chosen;
  }

  function showSelection() {
    const points = store.selection?.points ?? null;
    plot.setSelected(points);
    selection.hidden = !points;
    fill(
      selection,
      points && [
        h("strong", { title: store.selection.title }, `${counted(store.selection.count, "row")} selected`),
        h("a", { href: "#table" }, "Show in the table"),
        h("button", { class: "link", onclick: () => labelThis({ selection: true }) }, "Label them"),
        h("button", { class: "link", onclick: () => select(null) }, "Clear"),
      ],
    );
  }

  function hover(point) {
    if (point === hovered) return;
    hovered = point;
    plot.annotate({ hovered });
    tip.hidden = point < 0;
    if (point < 0) return;
    const [x, y] = plot.placeOf(point);
    const shift = [x > plot.width / 2, y > plot.height / 2].map((far) =>
      far ? "calc(-100% - 10px)" : "10px",
    );
    Object.assign(tip.style, { left: `${x}px`, top: `${y}px`, transform: `translate(${shift})` });
    fill(tip, h("strong", { class: "line" }, ends(ids[point])));
    describe(point);
  }

  const describe = debounced(async (point) => {
    if (point !== hovered) return;
    const query = [
      ["id", ids[point]],
      ...[caption ?? chooser.value, chooser.value].map((name) => ["column", name]),
    ];
    const found = await get("/map/cells", query).catch(() => null); // the id alone will do
    if (!found || point !== hovered) return;
    const line = ([name, value]) =>
      h("div", {}, h("span", { class: "muted" }, name, " "), shortened(cell(value ?? "missing"), 120));
    fill(tip, tip.firstChild, Object.entries(found).map(line));
  }, 70);

  on("choose", () => {
    const chosen = markChosen();
    if (chosen >= 0 && element.isConnected) plot.reveal(chosen);
  });
  on("row", markChosen);
  on("labels", debounced(recolor, 100)); // the next question goes first, since both need the model
  on("selection", showSelection);

  return {
    chooser,
    key,
    /** Move into `parent`, coloured by `column`. */
    showIn(parent, column) {
      parent.prepend(element);
      chooser.value = column;
      hover(-1);
      if (!started) load();
      started = true;
      recolor();
    },
    exported() {
      const count = store.selection?.points.length ?? ids.length;
      const what = `${counted(count, store.selection ? "selected row" : "row")} of the map, with all columns and positions`;
      return (
        plot.size > 0 && { what, name: "map", path: "/map/export", body: { selected: !!store.selection } }
      );
    },
  };
}

function columnChooser(onchange) {
  const { columns, names } = store.summary;
  const results = Object.keys(RESULTS).map((role) => names[role]);
  const own = columns.filter(({ name, kind }) => kind !== "vector" && !results.includes(name));
  return h(
    "select",
    { onchange },
    h(
      "optgroup",
      { label: "Results" },
      Object.entries(RESULTS).map(([role, title]) => h("option", { value: names[role] }, title)),
    ),
    h(
      "optgroup",
      { label: "Columns" },
      own.map(({ name }) => h("option", { value: name }, shortened(name, 40))),
    ),
  );
}
