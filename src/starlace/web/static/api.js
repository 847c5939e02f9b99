// Requests to the server. The token arrives after the # of the address, and is then kept for this tab alone.

import { remember, remembered } from "./memory.js";

const RELEASE = "/labels/release";
const RELOAD_TAKES = 2000; // milliseconds for the page before a reload to let go of the tab's name

export class Refusal extends Error {
  /** `status` is 0 where no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(method, path, query = {}, body = undefined, token = remembered("token")) {
  const response = await fetch(`/api${path}?${new URLSearchParams(query)}`, {
    method,
    headers: {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      "X-Tab": remembered("tab", "0"),
    },
    body: JSON.stringify(body),
    keepalive: path === RELEASE,
  }).catch(() => {
    throw new Refusal(0, "The server does not answer. Is 'starlace serve' still running?");
  });
  if (response.ok) return response;
  if (response.status === 413) throw new Refusal(413, "That is more than the server takes in one request.");
  throw new Refusal(response.status, (await response.json()).message);
}

export const get = async (path, query) => (await request("GET", path, query)).json();

export async function post(path, body) {
  const response = await request("POST", path, {}, body);
  return response.status === 204 ? null : response.json();
}

export async function download(path, query, body, name) {
  const url = URL.createObjectURL(await (await request("POST", path, query, body)).blob());
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export const addressHasKey = () => /^#(token|ticket)=/.test(location.hash);

/** Let other tabs be asked about this one's row. The request outlives the page. */
export const release = () => request("POST", RELEASE).catch(() => {});

/** A name that outlasts a reload. A duplicated tab inherits it, finds it locked, and takes another. */
async function nameTab() {
  const claim = (name) =>
    new Promise((claimed) => {
      const hold = () => new Promise(() => claimed(true));
      const held = navigator.locks?.request(name, { signal: AbortSignal.timeout(RELOAD_TAKES) }, hold);
      (held ?? Promise.reject()).catch((error) => claimed(error?.name !== "TimeoutError"));
    });
  if (remembered("tab") && (await claim(remembered("tab")))) return;
  remember("tab", crypto.getRandomValues(new Uint32Array(2)).join("-"));
  await claim(remembered("tab"));
}

export async function signIn() {
  await nameTab();
  if (!addressHasKey()) return;
  const [, kind, key] = location.hash.match(/^#(\w+)=([\w-]*)/);
  history.replaceState(null, "", location.pathname + location.search);
  const token =
    kind === "token" ? key : (await (await request("POST", "/token", {}, undefined, key)).json()).token;
  remember("token", token);
}
