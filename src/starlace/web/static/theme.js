// Light or dark: as the system has it, until the button says otherwise. Styles follow by `light-dark()`.

import { remember, remembered } from "./memory.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const events = new EventTarget();

export const isDark = () => remembered("dark", system.matches);
export const onTheme = (listener) => events.addEventListener("change", () => listener());

function apply() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  events.dispatchEvent(new Event("change"));
}

export function switchTheme() {
  remember("dark", !isDark());
  apply();
}

system.addEventListener("change", apply);
apply();
