// Building elements. Strings always become text nodes, so no cell, column name or label is ever parsed as HTML.

const isShown = (child) => child !== null && child !== undefined && child !== false;

function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) =>
  made(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

export const loading = (text) =>
  h("div", { class: "state slow", role: "status" }, h("span", { class: "spinner" }), text);

export const empty = (title, advice) => h("div", { class: "state" }, h("strong", {}, title), advice);

export const failed = (error, retry) =>
  h(
    "div",
    { class: "state error", role: "alert" },
    error.message,
    retry && h("button", { onclick: retry }, "Try again"),
  );

/** Give a function that fills `element` from `fetch`, with loading and error states. Only its last call
 * counts, and that one gives true. */
export function loader(element, text, fetch, render) {
  let calls = 0;
  return async function load() {
    const call = ++calls;
    if (!element.firstChild || element.querySelector(":scope > .state")) fill(element, loading(text));
    else element.setAttribute("aria-busy", true);
    let show;
    try {
      const answer = await fetch();
      show = () => render(answer);
    } catch (error) {
      show = () => failed(error, load);
    }
    if (call !== calls) return;
    element.removeAttribute("aria-busy");
    fill(element, show());
    return true;
  };
}

let toastTimer;

/** Tell of an error, or of anything else with a `message`, that belongs to no one part of the page. */
export function toast({ message }) {
  const element = fill(document.getElementById("toast"), message);
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 8000);
}

export function debounced(action, delay) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(action, delay, ...values);
  };
}
