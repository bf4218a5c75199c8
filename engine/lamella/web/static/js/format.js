// Values as text.

const TYPED_DIGITS = 11; // A number with more was computed, and its last digits say nothing.

export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const exact = (value) =>
  value == null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);

export function text(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return exact(value);
  const typed = Number(value.toPrecision(TYPED_DIGITS));
  if (Math.abs(typed - value) <= 1e-15 * Math.abs(value)) return String(typed);
  return String(Number(Math.abs(value) >= 1e5 ? value.toFixed(1) : value.toPrecision(6)));
}

export const distanceText = (distance) =>
  distance == null ? "" : distance >= 1000 ? distance.toFixed(0) : distance.toPrecision(3);
