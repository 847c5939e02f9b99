// What this tab keeps across a reload.

const kept = new Map(); // in a notebook's frame, a browser may refuse all storage

export function remembered(name, otherwise) {
  try {
    return JSON.parse(kept.get(name) ?? sessionStorage.getItem(`page:${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(name, value) {
  kept.set(name, JSON.stringify(value));
  try {
    sessionStorage.setItem(`page:${name}`, kept.get(name));
  } catch {
    // It then lasts until the next reload.
  }
}
