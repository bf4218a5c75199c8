// The geodesic between two items, as a film strip or as rows.

import { ask, currentMetric, hasPictures, metricChoice, pathMetrics } from "../archive.js";
import { tile, tileAspect } from "../cards.js";
import { button, h } from "../dom.js";
import { distanceText, plural } from "../format.js";
import { cardList, gauge } from "../hits.js";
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
        metricChoice({}, pathMetrics()),
        button("Reverse", () => amend({ a: b, b: a })),
      ),
    ),
    shown(".body.page", ask("path", "path", { a, b, metric: currentMetric() }), filmStrip),
  );
}

function filmStrip({ items, steps, distances, columns }) {
  const [total, list] = [distances.at(-1), listOf(items)];
  const describe = (_, index) => ({
    badge: steps[index],
    footer: gauge(distanceText(distances[index]), distances[index] / total),
    place: { list, index },
  });
  const frame = (card, index) => h("li", { key: card.id }, tile(card, describe(card, index)));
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
    hasPictures()
      ? h("ol.film", { style: { "--aspect": tileAspect(), "--across": across } }, items.map(frame))
      : cardList(items, describe, { heading: h("span.distance", "from the start"), columns }),
  ];
}
