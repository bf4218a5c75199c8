// The geodesic between two items, as a film strip.

import { get } from "../api.js";
import { metricChoice, metricOf } from "../archive.js";
import { tile, tileAspect } from "../cards.js";
import { fill, h, percent } from "../dom.js";
import { distanceText, plural } from "../format.js";
import { load } from "../notices.js";
import { amend } from "../route.js";

const MOST_ACROSS = 8;

export function pathView() {
  const [toolbar, body] = [h("header.toolbar"), h(".body.page")];

  async function update(parameters, signal) {
    const [a, b] = [parameters.get("a"), parameters.get("b")];
    fill(
      toolbar,
      h("h1", "From ", h("em", a), " to ", h("em", b)),
      h(
        ".controls",
        metricChoice(parameters),
        h("button", { onclick: () => amend({ a: b, b: a }) }, "Reverse"),
      ),
    );
    await load(body, signal, async () =>
      filmStrip(await get("path", { a, b, metric: metricOf(parameters) }, signal)),
    );
  }

  return { element: h("section.view", toolbar, body), update };
}

function filmStrip({ items, steps, distances }) {
  const total = distances.at(-1);
  const frames = items.map((card, index) => {
    const progress = h(
      "span.bar",
      { style: { width: percent(total && distances[index] / total) } },
      h("i.plain"),
    );
    const footer = h("span.distance", h("b", distanceText(distances[index])), h("span.track", progress));
    return h("li", tile(card, { badge: steps[index], footer }));
  });
  // Strips of equal length, so that the last frame does not stand alone.
  const across = Math.ceil(items.length / Math.ceil(items.length / MOST_ACROSS));
  const direct = items.length === 2 && " No item lies between them under this metric.";
  const thinned = items.length <= steps.at(-1) && ` ${items.length} of them are shown.`;
  return [
    h(
      "p.lead",
      `${plural(steps.at(-1), "step")}, and a distance of ${distanceText(total)}.`,
      direct,
      thinned,
    ),
    h("ol.film", { style: { "--aspect": tileAspect(), "--across": across } }, frames),
  ];
}
