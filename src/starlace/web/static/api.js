// Requests to the server. The token arrives after the # of the address, and is then kept for this tab alone.

export class Refusal extends Error {
  /** `status` is 0 where no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(method, path, query = {}, body = undefined, token = sessionStorage.getItem("token")) {
  const response = await fetch(`/api${path}?${new URLSearchParams(query)}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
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

export async function signIn() {
  if (!addressHasKey()) return;
  const [, kind, key] = location.hash.match(/^#(\w+)=([\w-]*)/);
  history.replaceState(null, "", "/");
  const token =
    kind === "token" ? key : (await (await request("POST", "/token", {}, undefined, key)).json()).token;
  sessionStorage.setItem("token", token);
}
