// Values as people read them.

/** Takes a number, or a string of any number of digits. */
export const whole = (count) => BigInt(count).toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${`${count}` === "1" ? one : many}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

const DIGITS = 7;
const TYPED = 10; // a number of no more digits than this is as somebody wrote it
const ALL = 17;

/** Money keeps its cents, however large. */
const rounded = (value, digits) =>
  Number(Math.abs(value) >= 10 ** (digits - 2) ? value.toFixed(2) : value.toPrecision(digits));

/** A long decimal is rounded to so many significant `digits`. */
export function cell(value, digits = DIGITS) {
  if (value === null) return "";
  if (typeof value !== "number" || rounded(value, TYPED) === value) return `${value}`;
  return `${rounded(value, digits)}`;
}

/** The fewest digits, from `least` up, at which `cell` shows these values apart and in their true order. */
export function digitsFor(values, least = DIGITS) {
  const numbers = [...new Set(values.filter((value) => typeof value === "number"))].sort((a, b) => a - b);
  const areApart = (digits) =>
    numbers.map((value) => Number(cell(value, digits))).every((value, at, all) => !at || all[at - 1] < value);
  let digits = least;
  while (digits < ALL && !areApart(digits)) digits++;
  return digits;
}

export const score = (value) => value.toFixed(2);

/** Cut text in the middle, since ids tend to differ at their ends. */
export function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const head = Math.floor((most - 1) / 3);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - most).join("")}`;
}
