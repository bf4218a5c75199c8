// One colour for each group, in every view.

import { archive, columnNamed } from "./archive.js";
import { h } from "./dom.js";
import { keep, recall } from "./session.js";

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

/** Past the palette, hues go round by the golden angle. */
export const colourOf = (index) =>
  PALETTE[index] ?? `oklch(${index % 2 ? 0.62 : 0.8} 0.15 ${(index * 137.5) % 360})`;

/** From 0 to 1, dark violet through teal to yellow. Lightness rises, so it reads without colour vision. */
export const ramp = (share) => `oklch(${0.48 + 0.45 * share} 0.15 ${300 - 200 * share})`;

const coloured = (column) =>
  recall("colours", archive.collection, column) ?? keep([], "colours", archive.collection, column);

/** Levels follow the ramp. Other groups keep the colour that they first got, however they grow. */
export function groupColour(name, group) {
  const column = columnNamed(name);
  const listed = column?.values?.map(([value]) => value) ?? [];
  if (column?.scale === "ordinal") return ramp(listed.indexOf(group) / Math.max(1, listed.length - 1));
  const known = coloured(column?.name ?? name);
  if (!known.flat().includes(group))
    for (const each of [...listed, group]) if (!known.flat().includes(each)) known.push([each]);
  return colourOf(known.findIndex((names) => names.includes(group)));
}

export function keepColour(column, group, renamed) {
  const known = coloured(column);
  if (!known.flat().includes(renamed)) known.find((names) => names.includes(group))?.push(renamed);
}

export const legendEntry = (name, colour) =>
  h("span.key", { key: name }, h("i", { style: { background: colour } }), name);
