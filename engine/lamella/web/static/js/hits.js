// A list of neighbours, each with its distance as a bar that is split into parts.

import { hasPictures } from "./archive.js";
import { row, rowHeading, tile } from "./cards.js";
import { h, percent } from "./dom.js";
import { colourOf, distanceText, NO_COLOUR, PALETTE } from "./format.js";
import { empty } from "./notices.js";

const NAMED_PARTS = 5;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The parts that get a name of their own, in the server's order. */
function heaviest(parts) {
  const ranked = parts.toSorted((a, b) => sum(b.values) - sum(a.values)).slice(0, NAMED_PARTS);
  return parts.filter((part) => ranked.includes(part) && sum(part.values) > 0);
}

/** One colour for each name, so that lists side by side agree and, colours allowing, so do all queries. */
export function partColours(answers) {
  const namesOf = (pick) => new Set(answers.flatMap(({ parts }) => pick(parts).map(({ name }) => name)));
  const all = namesOf((parts) => parts);
  const names = all.size <= PALETTE.length ? all : namesOf(heaviest);
  return new Map([...names].map((name, index) => [name, colourOf(index)]));
}

function mainParts(parts, colours) {
  const named = heaviest(parts);
  const rest = parts.filter((part) => !named.includes(part) && sum(part.values) > 0);
  const coloured = named.map((part) => ({ ...part, colour: colours.get(part.name) }));
  if (!rest.length) return coloured;
  const values = rest[0].values.map((_, index) => sum(rest.map((part) => part.values[index])));
  return [...coloured, { name: `${rest.length} more`, values, colour: NO_COLOUR }];
}

export const legendEntry = (name, colour) => h("span.key", h("i", { style: { background: colour } }), name);

/** `others` holds the ids that a second metric found; those that only this one found are marked. */
export function hitList({ items, distances, parts, split }, colours, { others, pictureOptions } = {}) {
  if (!items.length) return empty("No other item matches the filters.");
  const shown = mainParts(parts, colours);
  const farthest = distances.at(-1) || 1;
  const amount = split === "components" ? distanceText : (share) => `${Math.round(100 * share)}%`;
  const distance = (index) => {
    const total = sum(shown.map(({ values }) => values[index])) || 1;
    const title = shown.map(({ name, values }) => `${name}: ${amount(values[index])}`).join("\n");
    const segment = ({ values, colour }) =>
      h("i", { style: { width: percent(values[index] / total), background: colour } });
    return h(
      "span.distance",
      { title },
      h("b", distanceText(distances[index])),
      h(
        "span.track",
        h("span.bar", { style: { width: percent(distances[index] / farthest) } }, shown.map(segment)),
      ),
    );
  };
  const entries = items.map((card, index) => {
    const entry = hasPictures()
      ? tile(card, { badge: index + 1, footer: distance(index), pictureOptions })
      : row(card, { leading: distance(index) });
    entry.classList.toggle("alone", others?.has(card.id) === false);
    return entry;
  });
  return [
    h(
      ".legend",
      { hidden: parts.length < 2 },
      h("span", split === "components" ? "Distance by component" : "Where the features differ"),
      shown.map(({ name, colour }) => legendEntry(name, colour)),
    ),
    hasPictures()
      ? h(".hits", entries)
      : h(".rows", rowHeading(items[0], { leading: h("span.distance", "distance") }), entries),
  ];
}
