// An item as a picture, a tile or a row.

import { archive, hasPictures, imageAddress, labelColumns } from "./archive.js";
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
  if (!hasPictures(card.kind)) return h(".picture.values", valueList(card, VALUES_ON_A_TILE));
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

export function valueList(card, limit = Infinity) {
  const known = Object.entries(card.values).filter(([, value]) => value != null && value !== "");
  const entry = ([name, value]) => [
    h("dt", { title: name }, name),
    h("dd", { title: exact(value) }, text(value)),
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

/** `shows` stands in for the picture, and `tools` are buttons that lie on it. */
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

const rowColumns = () => archive.columns.slice(0, VALUES_IN_A_ROW);
const widthOf = (characters, most) => ({ width: `calc(${clamp(characters, 4, most)}ch + 22px)` });

function cell({ name, scale, length }, title, content) {
  const style = widthOf(
    Math.max(Math.min(name.length + 2, 22), scale === "numeric" ? Math.min(length, 13) : length),
    40,
  );
  return h(scale === "numeric" ? "span.number" : "span", { title, style }, content);
}

/** It stays in view while the row scrolls sideways. */
const rowStart = (...content) =>
  h("span.start", { style: widthOf(1.15 * archive.idLength + 5, 70) }, content);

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
    rowColumns().map((column) =>
      cell(column, exact(card.values[column.name]), text(card.values[column.name])),
    ),
  );
}

/** `title` makes a column's heading from its name. */
export const rowHeading = ({ leading, title = (name) => name } = {}) =>
  h(
    ".row.heading",
    rowStart(h("span.pick-space"), title("id")),
    leading,
    rowColumns().map((column) => cell(column, column.name, title(column.name))),
  );
