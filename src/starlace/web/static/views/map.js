// The Map view: the map alone, in the colours last chosen here.

import { h } from "../dom.js";
import { remember, remembered } from "../memory.js";
import { store } from "../store.js";

export function mapView(map) {
  const element = h("div", { class: "view", onchange: () => remember("color", map.chooser.value) });

  function show() {
    const { names, columns, classes } = store.summary;
    const last = remembered("color", null);
    const usual = classes.length > 1 ? names.predicted_label : names.anomaly_score;
    map.showIn(element, columns.some(({ name, kind }) => name === last && kind !== "vector") ? last : usual);
  }

  return { title: "Map", element, show, key: map.key, exported: map.exported };
}
