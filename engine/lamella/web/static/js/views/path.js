// The geodesic between two items, as a film strip.

import { ask, currentMetric, metricChoice } from "../archive.js";
import { tile, tileAspect } from "../cards.js";
import { button, h } from "../dom.js";
import { distanceText, plural } from "../format.js";
import { gauge } from "../hits.js";
import { shown } from "../notices.js";
import { amend, parameter } from "../route.js";
import { listOf } from "../selection.js";

const MOST_ACROSS = 8;

export function pathView() {
  const [a, b] = [parameter("a"), parameter("b")];
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "From ", h("em", a), " to ", h("em", b)),
      h(
        ".controls",
        metricChoice(),
        button("Reverse", () => amend({ a: b, b: a })),
      ),
    ),
    shown(".body.page", ask("path", "path", { a, b, metric: currentMetric() }), filmStrip),
  );
}

function filmStrip({ items, steps, distances }) {
  const [total, list] = [distances.at(-1), listOf(items)];
  const frames = items.map((card, index) => {
    const footer = gauge(distanceText(distances[index]), distances[index] / total);
    return h("li", { key: card.id }, tile(card, { badge: steps[index], footer, place: { list, index } }));
  });
  // Strips of equal length, so that the last frame does not stand alone.
  const across = Math.ceil(items.length / Math.ceil(items.length / MOST_ACROSS));
  const direct = items.length === 2 && " No item lies between them under this metric.";
  const thinned = items.length <= steps.at(-1) && ` ${items.length} of them are shown.`;
  return [
    h(
      "p.lead",
      `${plural(steps.at(-1) ?? 0, "step")}, and a distance of ${distanceText(total)}.`,
      direct,
      thinned,
    ),
    h("ol.film", { style: { "--aspect": tileAspect(), "--across": across } }, frames),
  ];
}
