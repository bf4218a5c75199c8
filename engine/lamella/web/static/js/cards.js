// An item as a picture, a tile or a row.

import { archive, columnNamed, hasPictures, imageAddress, labelColumns } from "./archive.js";
import { clamp, h, percent } from "./dom.js";
import { exact, text } from "./format.js";
import { fresh, go, link, parameter } from "./route.js";
import { pick, selected } from "./selection.js";

export const SIDES = { small: 160, tile: 400, large: 1400 };
const CURVE_ASPECT = 1.6;
const VALUES_ON_A_TILE = 5;
const VALUES_IN_A_ROW = 40;

export const tileAspect = () =>
  archive.kind === "image" ? clamp(archive.aspect ?? 1, 0.75, 2) : CURVE_ASPECT;

/** Walking from neighbour to neighbour keeps the count, the second metric and the range. */
export function neighboursAddress({ id, collection = archive.collection }) {
  const kept = collection === archive.collection ? ["k", "versus", "from", "to"] : [];
  return fresh("neighbours", {
    collection,
    id,
    ...Object.fromEntries(kept.map((key) => [key, parameter(key)])),
  });
}

export const pictureAddress = ({ collection, id, upload, pixel, version }, options = {}) =>
  imageAddress("picture", { collection, id, upload, pixel, version, side: SIDES.tile, ...options });

export const scaleBar = ({ share, label }) => h("span.scale", { style: { width: percent(share) } }, label);

/** An <img> that says so if it fails. */
export const image = (src, properties) =>
  h("img", {
    src,
    alt: "",
    draggable: "false",
    onerror: ({ target }) => (target.alt = "No picture"),
    ...properties,
  });

const aspectOf = ({ frame }) => (frame ? frame.width / frame.height : CURVE_ASPECT);

/** Fits the picture in a box of the collection's usual shape, so that its scale bar stays true. `over` lies on it. */
export function picture(card, { src, over, ...options } = {}, boxAspect = tileAspect()) {
  const style = { "aspect-ratio": boxAspect };
  if (card.members && hasPictures(card.kind)) return h(".picture.mosaic", { style }, mosaic(card));
  if (!hasPictures(card.kind)) return h(".picture.values", valueList(card, { limit: VALUES_ON_A_TILE }));
  const aspect = aspectOf(card);
  return h(
    ".picture",
    { style },
    h(
      ".frame",
      { style: { "aspect-ratio": aspect, width: percent(Math.min(1, aspect / boxAspect)) } },
      image(src || pictureAddress(card, options), { loading: "lazy" }),
      over,
      card.frame && scaleBar(card.frame.scale),
    ),
  );
}

/** A strip for each of a sample's first collections that have pictures. */
function mosaic({ members }) {
  const strips = members.filter(({ items }) => hasPictures(items[0].kind)).slice(0, 2);
  const part = (item) =>
    image(pictureAddress(item, { side: SIDES.small }), { class: item.kind, loading: "lazy" });
  return strips.map(({ items }) =>
    h(".strip", { class: items[0].kind }, items.slice(0, items[0].kind === "curve" ? 1 : 2).map(part)),
  );
}

export function valueList(card, { limit = Infinity, differing = [] } = {}) {
  const known = Object.entries(card.values).filter(([, value]) => value != null && value !== "");
  const entry = ([name, value]) => [
    h("dt", { title: name }, name),
    h("dd", { title: exact(value), class: differing.includes(name) && "differs" }, text(value)),
  ];
  return h("dl", known.slice(0, limit).map(entry));
}

const isHere = (card) => card.collection === archive.collection;
const isSelected = (card) => isHere(card) && selected().has(card.id);

export const pickButton = (card, place) =>
  isHere(card) &&
  h("button.pick", {
    "aria-label": `Select ${card.id}`,
    "aria-pressed": String(isSelected(card)),
    onclick: (event) => pick(card.id, event, place),
  });

/** A click opens the item. With Shift, or where `picks` is set, it selects. */
function opener(card, { picks, place, opens = () => neighboursAddress(card) }) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.defaultPrevented || event.target.closest("button")) return;
    event.preventDefault();
    if ((picks || event.shiftKey) && isHere(card)) pick(card.id, event, place);
    else go(opens());
  };
  return { href: opens(), onclick };
}

export function caption(
  card,
  columns = labelColumns()
    .slice(0, 2)
    .map(({ name }) => name),
) {
  const known = columns.filter((name) => card.values[name] != null);
  const named = (name) => `${name} ${text(card.values[name])}`;
  // A bare number would not say what it is.
  const brief = (name) => (typeof card.values[name] === "number" ? named(name) : text(card.values[name]));
  return h("span.caption", { title: known.map(named).join("\n") }, known.map(brief).join(" · "));
}

export const nameOf = (id) => h("span.name", { title: id }, h("bdi", id));

/** `shows` stands in for the picture, `tools` are buttons that lie on it, and `below` is outside the link. */
export function tile(card, options = {}) {
  const {
    key = card.id,
    captionColumns,
    badge,
    footer,
    pictureOptions,
    shows,
    tools,
    marks,
    place,
  } = options;
  return h(
    "article.tile",
    {
      key,
      "data-id": card.id,
      class: [isSelected(card) && "selected", marks],
      onpointerenter: options.onPoint,
    },
    h(
      "a",
      opener(card, options),
      shows ?? picture(card, pictureOptions),
      nameOf(card.id),
      caption(card, captionColumns),
      footer,
    ),
    options.below && h("footer", options.below),
    badge != null && h("span.badge", badge),
    tools && h(".tools", tools),
    pickButton(card, place),
  );
}

/** A small picture with no caption. */
export function chip(card) {
  const content = hasPictures(card.kind)
    ? picture(card, { side: SIDES.small }, isHere(card) ? tileAspect() : aspectOf(card))
    : h("span", card.id);
  return h(
    "a.mini",
    { key: card.id, title: card.id, "aria-label": card.id, ...link(() => neighboursAddress(card)) },
    content,
  );
}

/** The named columns, or else the first. One that the overview does not list is taken for numbers. */
const rowColumns = (names) =>
  names?.map((name) => columnNamed(name) ?? { name, scale: "numeric", length: 13 }) ??
  archive.columns.slice(0, VALUES_IN_A_ROW);
const widthOf = (characters, most) => ({ width: `calc(${clamp(characters, 4, most)}ch + 22px)` });

/** A long heading wraps, so a column is as wide as its values, its longest word or a third of its name. */
function cell({ name, scale, length }, properties, content) {
  const words = name.split(/[\s_]/).map((word) => 1.1 * word.length + 1);
  const values = scale === "numeric" ? Math.min(length, 13) : length;
  const style = widthOf(
    Math.max(...words, name.length <= 14 ? name.length + 2 : name.length / 3, values),
    40,
  );
  return h(scale === "numeric" ? "span.number" : "span", { ...properties, style }, content);
}

const valueCells = ({ values }, { columns, differing }) =>
  rowColumns(columns).map((column) => {
    const value = values[column.name];
    return cell(
      column,
      { title: exact(value), class: differing?.includes(column.name) && "differs" },
      text(value),
    );
  });

/** It stays in view while the row scrolls sideways. */
const rowStart = (...content) =>
  h("span.start", { style: widthOf(1.15 * Math.max(archive.idLength, 6) + 5, 70) }, content);

/** A table's row. `leading` cells stand between the id and the values. */
export function row(card, options = {}) {
  const { href, onclick } = opener(card, options);
  return h(
    ".row",
    {
      key: options.key ?? card.id,
      "data-id": card.id,
      class: [isSelected(card) && "selected", options.marks],
      onclick,
    },
    rowStart(pickButton(card, options.place), h("a.name", { href, title: card.id }, h("bdi", card.id))),
    options.tools && h("span.tools", options.tools),
    options.leading,
    valueCells(card, options),
  );
}

/** A row to compare the others with. It has a `label` and `values`, and is no link. */
export const referenceRow = (reference, options) =>
  h(
    ".row.reference",
    rowStart(h("span.pick-space"), h("span.name", { title: reference.label }, h("bdi", reference.label))),
    options.leading,
    valueCells(reference, options),
  );

/** `title` makes a column's heading from its name. */
export const rowHeading = ({ leading, columns, title = (name) => name } = {}) =>
  h(
    ".row.heading",
    rowStart(h("span.pick-space"), title("id")),
    leading,
    rowColumns(columns).map((column) => cell(column, { title: column.name }, title(column.name))),
  );
