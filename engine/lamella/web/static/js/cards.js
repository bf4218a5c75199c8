// An item as a picture, a tile or a row.

import { address } from "./api.js";
import { archive, hasPictures, labelColumns } from "./archive.js";
import { clamp, h, percent } from "./dom.js";
import { text } from "./format.js";
import { current, go, link } from "./route.js";
import { mark, toggleSelected } from "./selection.js";

const CURVE_ASPECT = 1.6;
const VALUES_ON_A_TILE = 5;

export const tileAspect = () =>
  archive.kind === "image" ? clamp(archive.aspect ?? 1, 0.75, 2) : CURVE_ASPECT;

/** Walking from neighbour to neighbour keeps the count and the second metric. */
export function neighboursLink(id) {
  const { parameters } = current();
  return link("neighbours", { id, k: parameters.get("k"), versus: parameters.get("versus") });
}

export const pictureAddress = ({ id, upload, version }, options = {}) =>
  address("picture", { id, upload, version, ...options });

export function scaleBar({ share, label }) {
  return h("span.scale", { style: { width: percent(share) } }, label);
}

/** Fits the picture in a box of the archive's usual shape, so that its scale bar stays true. */
export function picture(card, options) {
  if (!hasPictures()) return h(".picture.values", valueList(card, VALUES_ON_A_TILE));
  const aspect = card.frame ? card.frame.width / card.frame.height : tileAspect();
  const image = h("img", {
    src: pictureAddress(card, options),
    alt: "",
    loading: "lazy",
    draggable: "false",
  });
  const box = h(
    ".picture",
    { style: { "aspect-ratio": tileAspect() } },
    h(
      ".frame",
      { style: { "aspect-ratio": aspect, width: percent(Math.min(1, aspect / tileAspect())) } },
      image,
      card.frame && scaleBar(card.frame.scale),
    ),
  );
  image.onerror = () => box.replaceChildren(h("span.missing", "No picture"));
  return box;
}

export function valueList(card, limit = Infinity) {
  const known = Object.entries(card.values).filter(([, value]) => value != null);
  return h(
    "dl",
    known.slice(0, limit).map(([name, value]) => [h("dt", { title: name }, name), h("dd", text(value))]),
  );
}

export function pickButton(id) {
  return h("button.pick", { "aria-label": `Select ${id}`, onclick: () => toggleSelected(id) });
}

/** A click shows the neighbours. With Shift, or where `picks` is set, it selects. */
function opener(id, picks) {
  return (event) => {
    if (event.ctrlKey || event.metaKey || event.target.closest(".pick")) return;
    event.preventDefault();
    if (picks || event.shiftKey) toggleSelected(id);
    else go(neighboursLink(id));
  };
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

export function tile(card, { picks, captionColumns, badge, footer, pictureOptions } = {}) {
  return mark(
    h(
      "article.tile",
      { "data-id": card.id },
      h(
        "a",
        { href: neighboursLink(card.id), onclick: opener(card.id, picks) },
        picture(card, pictureOptions),
        h("span.name", { title: card.id }, h("bdi", card.id)),
        caption(card, captionColumns),
        footer,
      ),
      badge != null && h("span.badge", badge),
      pickButton(card.id),
    ),
  );
}

/** A small picture with no caption. */
export function chip(card) {
  const content = hasPictures() ? picture(card) : h("span", card.id);
  return h("a.mini", { href: neighboursLink(card.id), title: card.id, "aria-label": card.id }, content);
}

export function cell(value) {
  return h(typeof value === "number" ? "span.number" : "span", { title: text(value) }, text(value));
}

/** A table's row. `leading` cells stand between the id and the values. */
export function row(card, { picks, leading = [] } = {}) {
  return mark(
    h(
      ".row",
      { "data-id": card.id, onclick: opener(card.id, picks) },
      pickButton(card.id),
      h("a.name", { href: neighboursLink(card.id), title: card.id }, card.id),
      leading,
      Object.values(card.values).map(cell),
    ),
  );
}

/** `title` makes a column's heading from its name. */
export function rowHeading(card, { leading = [], title = (name) => name } = {}) {
  const numeric = new Set(archive.columns.filter(({ scale }) => scale === "numeric").map(({ name }) => name));
  return h(
    ".row.heading",
    h("span.pick-space"),
    h("span.name", title("id")),
    leading,
    Object.keys(card.values).map((name) =>
      h(numeric.has(name) ? "span.number" : "span", { title: name }, title(name)),
    ),
  );
}
