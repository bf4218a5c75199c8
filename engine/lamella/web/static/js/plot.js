// A query curve, large, with a hit on it. A drag across it sets the range of x to compare.

import { request } from "./api.js";
import { archive } from "./archive.js";
import { picture, pictureAddress, SIDES } from "./cards.js";
import { legendEntry } from "./colours.js";
import { clamp, follow, h, percent, quiet } from "./dom.js";
import { toast } from "./notices.js";
import { repaint } from "./paint.js";
import { amend, parameter } from "./route.js";
import { SMALLEST_DRAG } from "./stage.js";
import { fileName } from "./upload.js";

const [QUERY_LINE, HIT_LINE] = ["#8b93a1", "#2fb3a5"]; // As the server draws them.
let pointed, dragged;

/** The large plot shows this hit on the query. */
export const pointAt = (id) => ((pointed = id), repaint());
export const xRange = () =>
  archive.kind === "curve" ? { from: parameter("from"), to: parameter("to") } : {};

export function plot(card, hits) {
  const ranged = "from" in xRange();
  const hit = ranged && (hits.find(({ id }) => id === pointed) ?? hits[0]);
  const behind = hit && { behind: card.id, behindUpload: card.upload };
  const src = pictureAddress(hit || card, { ...behind, ...xRange(), side: SIDES.large });
  const over =
    dragged && h(".region", { style: { inset: `0 ${percent(1 - dragged[1])} 0 ${percent(dragged[0])}` } });
  const end = (key) =>
    h("input", {
      key,
      "aria-label": `Range ${key}`,
      placeholder: key === "from" ? "start" : "end",
      value: parameter(key),
      onchange: ({ target }) => amend({ [key]: target.value }),
    });
  return [
    h(
      ".plot",
      { class: ranged && "ranged", onpointerdown: (down) => ranged && dragRange(down, src) },
      picture(hit || card, { src, over }, 1.6),
    ),
    h(
      ".legend",
      hit && [legendEntry(card.id ?? fileName(card.upload), QUERY_LINE), legendEntry(hit.id, HIT_LINE)],
    ),
    ranged && [
      h(".x-range", "Compare x from", end("from"), "to", end("to")),
      h(
        "p.hint",
        "Or drag across the plot.",
        (parameter("from") || parameter("to")) && quiet("Whole curve", () => amend({ from: null, to: null })),
      ),
    ],
  ];
}

function dragRange(down, src) {
  if (down.button !== 0) return;
  const { x, width } = down.currentTarget.getBoundingClientRect();
  const sharesTo = (event) =>
    [down, event].map(({ clientX }) => clamp((clientX - x) / width, 0, 1)).sort((a, b) => a - b);
  follow(
    down,
    (move) => ((dragged = sharesTo(move)), repaint()),
    (up) => {
      dragged = null;
      repaint();
      if (up.type === "pointerup" && Math.abs(up.clientX - down.clientX) >= SMALLEST_DRAG)
        rangeAt(sharesTo(up), src).then(([from, to]) => amend({ from, to }), toast);
    },
  );
}

/** The values of x at these shares of a plot's width. The plot states the values at its two edges. */
async function rangeAt(shares, src) {
  const svg = await (await request(src)).text();
  const [, left, right, scale] = svg.match(/data-x="(\S+) (\S+) (\w+)"/);
  const values = shares
    .map((share) => Number(left) + share * (right - left))
    .map((value) => (scale === "log" ? 10 ** value : value));
  // Three digits of the range's width are as fine as a hand can drag.
  const digits = (value) => 3 + Math.max(0, Math.ceil(Math.log10(Math.abs(value) / (values[1] - values[0]))));
  return values.map((value) => String(Number(value.toPrecision(Math.min(17, digits(value))))));
}
