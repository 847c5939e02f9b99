// The points of the map, a camera over them, and the rings and lasso that are drawn on top.

import { debounced, fill, h, svg } from "../dom.js";
import { channels, MISSING, mixed, OTHER } from "../palette.js";
import { isDark, onTheme } from "../theme.js";
import { stamp, stampOf } from "./stamps.js";

const MARGIN = 30; // pixels around the whole map
const MAX_ZOOM = 400;
const MANY = 20_000; // points; from here a moving map is drawn at one pixel to a CSS pixel
const EMPHASIS = 1.5; // the radius of an emphasised point, as a multiple
const FADED = 0.15; // the share of its colour that an unselected point keeps
const PANEL = ["#ffffff", "#1b1f27"]; // as in base.css
const INK = ["#1c2330", "#e4e7ed"];

export class Plot {
  #canvas = h("canvas");
  #overlay = svg("svg", { "aria-hidden": true });
  #image = null;
  #xy = new Float32Array(); // around (0, 0)
  #extent = [1, 1];
  #camera = { x: 0, y: 0, zoom: 1 };
  #style = null;
  #selected = null;
  #notes = { chosen: -1, title: "", near: [], hovered: -1, lasso: [] };
  #queued = false;
  #moving = false;
  #settleSoon = debounced(() => {
    this.#moving = false;
    this.#redraw();
  }, 150);
  width = 0;
  height = 0;
  element = h(
    "div",
    { class: "plot", tabindex: 0, role: "application", "aria-label": "Map of the rows" },
    this.#canvas,
    this.#overlay,
  );

  constructor() {
    new ResizeObserver(([{ contentRect }]) => {
      ({ width: this.width, height: this.height } = contentRect);
      this.#draw();
    }).observe(this.element);
    onTheme(() => this.#redraw());
  }

  get size() {
    return this.#xy.length / 2;
  }

  /** `xy` has x and y of each point in turn, from 0 up. */
  setPositions(xy) {
    const extent = [0, 0];
    xy.forEach((value, at) => (extent[at % 2] = Math.max(extent[at % 2], value)));
    this.#xy = Float32Array.from(xy, (value, at) => (value - extent[at % 2] / 2) * (at % 2 ? -1 : 1));
    this.#extent = extent.map((length) => length || 1);
    this.#redraw();
  }

  /** Point `i` is drawn as `marks[markOf[i]]`, in the given `order`; those `emphasised` go on top. */
  setStyle(style) {
    this.#style = style;
    this.#redraw();
  }

  setSelected(points) {
    this.#selected = points && new Uint8Array(this.size);
    points?.forEach((point) => (this.#selected[point] = 1));
    this.#redraw();
  }

  annotate(notes) {
    Object.assign(this.#notes, notes);
    this.#drawNotes();
  }

  // The camera. Distances are in CSS pixels.

  #scale() {
    const room = [this.width, this.height].map((length) => Math.max(length - 2 * MARGIN, 1));
    return this.#camera.zoom * Math.min(room[0] / this.#extent[0], room[1] / this.#extent[1]);
  }

  /** [scale, left, top]: a point at x, y is shown at left + scale * x, top + scale * y. */
  #transform() {
    const scale = this.#scale();
    return [scale, this.width / 2 - this.#camera.x * scale, this.height / 2 - this.#camera.y * scale];
  }

  placeOf(point, [scale, left, top] = this.#transform()) {
    return [left + scale * this.#xy[2 * point], top + scale * this.#xy[2 * point + 1]];
  }

  pan(right, down) {
    const within = (value, length) => Math.min(Math.max(value, -length / 2), length / 2);
    const scale = this.#scale();
    this.#camera.x = within(this.#camera.x - right / scale, this.#extent[0]);
    this.#camera.y = within(this.#camera.y - down / scale, this.#extent[1]);
    this.#moving = this.size > MANY && devicePixelRatio > 1;
    if (this.#moving) this.#settleSoon();
    this.#redraw();
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const before = this.#camera.zoom;
    this.#camera.zoom = Math.min(Math.max(before * factor, 1), MAX_ZOOM);
    const growth = this.#camera.zoom / before - 1;
    this.pan((this.width / 2 - x) * growth, (this.height / 2 - y) * growth);
  }

  fit() {
    this.#camera = { x: 0, y: 0, zoom: 1 };
    this.#redraw();
  }

  reveal(point) {
    const [x, y] = this.placeOf(point);
    if (x < 0 || y < 0 || x > this.width || y > this.height)
      this.pan(this.width / 2 - x, this.height / 2 - y);
  }

  // Finding points.

  /** The point nearest to a place and within `reach` of it, or -1. */
  nearest(x, y, reach) {
    const [scale, left, top] = this.#transform();
    const xy = this.#xy;
    let [best, least] = [-1, reach * reach];
    for (let point = 0; point < this.size; point++) {
      const distance = (left + scale * xy[2 * point] - x) ** 2 + (top + scale * xy[2 * point + 1] - y) ** 2;
      if (distance < least) [best, least] = [point, distance];
    }
    return best;
  }

  /** The points inside a polygon, by counting the sides that a ray from each crosses. */
  inside(corners) {
    const sides = corners.map((corner, at) => [...corner, ...corners.at(at - 1)]);
    const transform = this.#transform();
    const found = [];
    for (let point = 0; point < this.size; point++) {
      const [x, y] = this.placeOf(point, transform);
      let odd = false;
      for (const side of sides) {
        if (side[1] > y === side[3] > y) continue;
        if (x < side[0] + ((y - side[1]) * (side[2] - side[0])) / (side[3] - side[1])) odd = !odd;
      }
      if (odd) found.push(point);
    }
    return found;
  }

  // Drawing.

  #radius() {
    const room = Math.min(this.width, this.height);
    const usual = Math.min(Math.max((0.24 * room) / Math.sqrt(this.size), 0.9), 3.5);
    return Math.min(usual * this.#camera.zoom ** 0.45, 5.5);
  }

  #redraw() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      this.#draw();
    });
  }

  #draw() {
    const density = Math.min(devicePixelRatio, this.#moving ? 1 : 2);
    const [width, height] = [this.width, this.height].map((length) => Math.round(length * density));
    if (!width || !height) return;
    if (this.#image?.width !== width || this.#image.height !== height) {
      this.#image = new ImageData(width, height);
      Object.assign(this.#canvas, { width, height });
    }
    const theme = Number(isDark());
    const [ground] = new Uint32Array(Uint8Array.of(...channels(PANEL[theme]), 255).buffer);
    const pixels = new Uint32Array(this.#image.data.buffer).fill(ground);
    const [scale, left, top] = this.#transform().map((value) => value * density);
    const { marks, markOf, order, emphasised } = this.#style ?? this.#unstyled();
    const [xy, selected, radius] = [this.#xy, this.#selected, this.#radius() * density];

    const put = (point, stamps) => {
      const x = Math.floor(left + scale * xy[2 * point]);
      const y = Math.floor(top + scale * xy[2 * point + 1]);
      stamp(pixels, width, height, x, y, stamps[markOf[point]]);
    };
    for (const wanted of this.size === 0 ? [] : selected ? [0, 1] : [1]) {
      const hexOf = (color) => {
        if (!wanted) return mixed(PANEL[theme], color[theme], FADED);
        return (selected && color === MISSING.color ? OTHER.color : color)[theme]; // or it would look faded
      };
      const stampsOf = (size, only) =>
        marks.map(({ shape, color }) => stampOf(shape, hexOf(only ?? color), size));
      const usual = stampsOf(radius);
      for (const point of order) if (!selected || selected[point] === wanted) put(point, usual);
      // Many outlines on a small map must shrink, or they would hide all else.
      const room = Math.min(width, height) * Math.sqrt(this.#camera.zoom / emphasised.length);
      const unit = Math.min(Math.max(room / 30, 0.4 * density), density);
      const large = Math.max(radius * EMPHASIS, 3.5 * unit);
      const layers = [
        stampsOf(large + 2 * unit, PANEL),
        stampsOf(large + 1.2 * unit, INK),
        stampsOf(large, PANEL),
        stampsOf(large),
      ];
      for (const point of emphasised) {
        if (!selected || selected[point] === wanted) layers.forEach((stamps) => put(point, stamps));
      }
    }
    this.#canvas.getContext("2d").putImageData(this.#image, 0, 0);
    this.#drawNotes();
  }

  #unstyled() {
    const order = Uint32Array.from({ length: this.size }, (_, point) => point);
    return { marks: [MISSING], markOf: new Uint8Array(this.size), order, emphasised: [] };
  }

  #drawNotes() {
    if (!this.size || !this.width) return;
    const { chosen, title, near, hovered, lasso } = this.#notes;
    const ring = (point, kind, gap) => {
      const [cx, cy] = this.placeOf(point);
      return svg("circle", { class: kind, cx, cy, r: this.#radius() + gap });
    };
    const [x, y] = this.placeOf(Math.max(chosen, 0));
    const toLeft = x > this.width * 0.7;
    fill(
      this.#overlay,
      chosen >= 0 && [
        near.map((point) => [
          svg("path", { class: "near", d: `M${x} ${y}L${this.placeOf(point)}` }),
          ring(point, "near", 1.5),
        ]),
        ring(chosen, "halo", 6),
        ring(chosen, "chosen", 6),
        svg(
          "text",
          { x: x + (toLeft ? -13 : 13), y: y - 11, "text-anchor": toLeft ? "end" : "start" },
          title,
        ),
      ],
      hovered >= 0 && ring(hovered, "hovered", 3),
      lasso.length > 1 && svg("polygon", { class: "lasso", points: lasso.join(" ") }),
    );
  }
}
