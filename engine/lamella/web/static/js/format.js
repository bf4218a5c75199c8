// Values as text and as colours.

export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function text(value) {
  if (value == null) return "";
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return String(Math.abs(value) >= 1000 ? Number(value.toFixed(1)) : Number(value.toPrecision(4)));
}

export const distanceText = (distance) => (distance >= 1000 ? distance.toFixed(0) : distance.toPrecision(3));

export const PALETTE = [
  "#3fd0c0",
  "#f5a83d",
  "#7c9cff",
  "#f06f8e",
  "#a6d854",
  "#c792ea",
  "#ffe066",
  "#5cc8ff",
  "#d9926b",
  "#e8ecf2",
];
export const NO_COLOUR = "#5a6373";
export const colourOf = (index) => PALETTE[index] ?? NO_COLOUR;

/** From 0 to 1, dark violet through teal to yellow. Lightness rises, so it reads without colour vision. */
export const ramp = (share) => `oklch(${0.48 + 0.45 * share} 0.15 ${300 - 200 * share})`;
