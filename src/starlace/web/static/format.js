// Values as people read them.

/** Takes a number, or a string of any number of digits. */
export const whole = (count) => BigInt(count).toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${`${count}` === "1" ? one : many}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export function cell(value) {
  if (value === null) return "";
  if (typeof value !== "number" || Number.isInteger(value)) return `${value}`;
  const size = Math.abs(value);
  return `${Number(size >= 100 ? value.toFixed(2) : value.toPrecision(size >= 1 ? 5 : 4))}`;
}

export const score = (value) => value.toFixed(2);

/** Cut text in the middle, since ids tend to differ at their ends. */
export function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const head = Math.floor((most - 1) / 3);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - most).join("")}`;
}

export const clipped = (text, most) =>
  text.length <= most ? text : `${[...text].slice(0, most - 1).join("")}…`;
