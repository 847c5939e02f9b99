// What the pointer and the keyboard do on the map.

const REACH = 12; // pixels from the pointer to a point that it picks
const SLACK = 4; // pixels that a click may wander
const KEY_STEP = 60;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** `hover` and `pick` take a point or -1, and `enclose` takes points. `lassoing` says if a plain drag selects. */
export function addGestures(plot, { hover, pick, enclose, lassoing }) {
  const { element } = plot;
  let drag = null;

  function placeOf(event) {
    const box = element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  function endDrag() {
    drag = null;
    plot.annotate({ lasso: [] });
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    drag = { last: placeOf(event), moved: false, lasso: (event.shiftKey || lassoing()) && [placeOf(event)] };
  });
  element.addEventListener("pointermove", (event) => {
    const [x, y] = placeOf(event);
    if (!drag) return hover(plot.nearest(x, y, REACH));
    const [right, down] = [x - drag.last[0], y - drag.last[1]];
    if (Math.hypot(right, down) < SLACK && (drag.lasso || !drag.moved)) return;
    Object.assign(drag, { last: [x, y], moved: true });
    hover(-1);
    if (!drag.lasso) return plot.pan(right, down);
    drag.lasso.push([x, y]);
    plot.annotate({ lasso: drag.lasso });
  });
  element.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) pick(plot.nearest(...placeOf(event), REACH));
    else if (drag?.lasso) enclose(plot.inside(drag.lasso));
    endDrag();
  });
  element.addEventListener("pointercancel", endDrag);
  element.addEventListener("pointerleave", () => hover(-1));
  element.addEventListener("dblclick", (event) => plot.zoom(2, ...placeOf(event)));
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      hover(-1);
      plot.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...placeOf(event)); // a pinch comes with ctrlKey
    },
    { passive: false },
  );

  /** Gives true if the key was used. */
  return function key({ key, target }) {
    if (key in PANS) plot.pan(...PANS[key].map((sign) => sign * KEY_STEP));
    else if (key in ZOOMS) plot.zoom(ZOOMS[key]);
    else if (key === "Home") plot.fit();
    else if (key === "Enter" && !target.matches("a, button"))
      pick(plot.nearest(plot.width / 2, plot.height / 2, Infinity));
    else return false;
    return true;
  };
}
