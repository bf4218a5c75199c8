// Lists of items as tiles or rows, and distances as bars that are split into parts.

import { archive, hasPictures } from "./archive.js";
import { referenceRow, row, rowHeading, tile } from "./cards.js";
import { colourOf, legendEntry, NO_COLOUR, PALETTE } from "./colours.js";
import { choice, h, percent } from "./dom.js";
import { passing } from "./filters.js";
import { distanceText } from "./format.js";
import { empty } from "./notices.js";
import { amend } from "./route.js";
import { listOf } from "./selection.js";
import { keep, recall } from "./session.js";

const COUNTS = [6, 12, 24, 48, 96, 480];
const NAMED_PARTS = 5;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * `describe(card, index)` gives a tile's options. If the items are rows, its `footer` goes under `heading`,
 * `columns` are shown in that order, and the `reference` stands above them.
 */
export function cardList(items, describe, { heading, columns, reference } = {}) {
  const list = listOf(items);
  const described = items.map((card, index) => ({ place: { list, index }, ...describe(card, index) }));
  if (hasPictures())
    return h(
      ".hits",
      items.map((card, index) => tile(card, described[index])),
    );
  const leading = [described[0]?.tools && h("span.tools"), heading];
  return h(
    ".rows",
    rowHeading({ leading, columns }),
    reference && referenceRow(reference, { leading, columns }),
    items.map((card, index) => row(card, { ...described[index], columns, leading: described[index].footer })),
  );
}

export const countChoice = (k) =>
  choice("Show", [...new Set([...COUNTS, Number(k)])], k, (number) => amend({ k: number }));

/** A number, and a bar of this share of the full length. */
export const gauge = (label, share, { title, segments = h("i.plain") } = {}) =>
  h(
    "span.distance",
    { title },
    h("b", label),
    h("span.track", h("span.bar", { style: { width: percent(share || 0) } }, segments)),
  );

/** The parts that get a name of their own. */
const heaviest = (parts) =>
  parts
    .filter(({ values }) => sum(values) > 0)
    .sort((a, b) => sum(b.values) - sum(a.values))
    .slice(0, NAMED_PARTS);

/** One colour for each name, so that lists side by side agree and, colours allowing, so do all queries. */
export function partColours(answers) {
  const names = [...new Set(answers.flatMap(({ parts }) => heaviest(parts).map(({ name }) => name)))];
  const owners = recall("parts", archive.collection) ?? keep([], "parts", archive.collection);
  for (const name of names.filter((each) => !owners.includes(each)))
    owners[
      owners.length < PALETTE.length ? owners.length : owners.findIndex((other) => !names.includes(other))
    ] = name;
  return new Map(names.map((name) => [name, colourOf(owners.indexOf(name))]));
}

function mainParts(parts, colours) {
  const named = heaviest(parts);
  const rest = parts.filter((part) => !named.includes(part) && sum(part.values) > 0);
  const coloured = named.map((part) => ({ ...part, colour: colours.get(part.name) }));
  if (!rest.length) return coloured;
  const values = rest[0].values.map((_, index) => sum(rest.map((part) => part.values[index])));
  return [...coloured, { name: `${rest.length} more`, values, colour: NO_COLOUR }];
}

/** `others` holds the ids that a second metric found; those that only this one found are marked. */
export function hitList(
  { items, distances, parts, columns },
  colours,
  { others, describe, where, reference },
) {
  if (!items.length) return empty(`There is no other item${passing(where)} to compare with.`);
  const shown = mainParts(parts, colours);
  const distance = (index) => {
    const total = sum(shown.map(({ values }) => values[index])) || 1;
    const title = shown.map(({ name, values }) => `${name}: ${distanceText(values[index])}`).join("\n");
    const segment = ({ values, colour }) =>
      h("i", { style: { width: percent(values[index] / total), background: colour } });
    const share = distances[index] / Math.max(...distances);
    return gauge(
      distanceText(distances[index]),
      share,
      shown.length ? { title, segments: shown.map(segment) } : {},
    );
  };
  const options = (card, index) => ({
    badge: index + 1,
    footer: distance(index),
    marks: others?.has(card.id) === false && "alone",
    ...describe?.(card, index),
  });
  return [
    parts.length > 1 &&
      h(
        ".legend",
        h("span", "Distance by part"),
        shown.map(({ name, colour }) => legendEntry(name, colour)),
      ),
    cardList(items, options, { heading: h("span.distance", "distance"), columns, reference }),
  ];
}
