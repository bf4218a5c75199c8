// The oddest items, or the likeliest wrong labels.

import { ask, columnNamed, holdOutChoice, metricChoice, metricNamed, metricNames } from "../archive.js";
import { choice, h } from "../dom.js";
import { condition, passing } from "../filters.js";
import { distanceText } from "../format.js";
import { cardList, countChoice, gauge } from "../hits.js";
import { empty, shown } from "../notices.js";
import { acceptButton, labelKey, labelOptions, predictable, rough } from "../predictions.js";
import { amend, parameter } from "../route.js";

const USUAL_COUNT = 24;

export function outliersView() {
  const labels = predictable().find((name) => name === parameter("labels"));
  const k = parameter("k") ?? USUAL_COUNT;
  // An index hides what is new, so odd items are found by their features unless the user names a metric here.
  const by = metricNamed(parameter("by"))?.name;
  const options = labels ? labelOptions(labels) : { metric: by };
  const measures = [["", "automatic"], ...metricNames()];
  const questions = [["", "odd items"], ...predictable().map((name) => [name, `wrong ${name}`])];
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Outliers"),
      choice("Find", questions, labels ?? "", (name) => amend({ labels: name })),
      labels && holdOutChoice(labels),
      h(
        ".controls",
        labels ? metricChoice() : choice("Metric", measures, by ?? "", (name) => amend({ by: name })),
        countChoice(k),
      ),
    ),
    shown(".body.page", ask("outliers", "outliers", { ...options, k, where: condition() }), outliers),
  );
}

function outliers({ items, records, notes, scale, columns, typical }, { labels, where }) {
  if (!items.length)
    return empty(
      `No item${passing(where)} ${labels ? "has a label that can be" : "can be"} judged. `,
      notes.join(" "),
    );
  const numbers = scale === "numbers";
  const score = ({ score: value }) =>
    gauge(distanceText(value), labels && !numbers ? value : value / records[0].score);
  const suggestion = (card, record) => {
    const differs = record.prediction !== record.label;
    const words = differs ? `→ ${rough(record.prediction)}` : "as predicted";
    return {
      captionColumns: [columnNamed(labels)?.name],
      footer: h(
        "span.finding",
        numbers ? h("span.key", words) : labelKey(labels, record.prediction, words),
        score(record),
      ),
      tools: !numbers && [
        differs && acceptButton("Accept", labels, [record], { "aria-label": `Accept for ${card.id}` }),
      ],
    };
  };
  const describe = (card, index) => ({
    badge: index + 1,
    ...(labels ? suggestion(card, records[index]) : { footer: score(records[index]) }),
  });
  const meaning = !labels
    ? "A score of 1 is as far from its neighbours as the median item. There is always a top of the list, so look for a drop."
    : numbers
      ? "The score is the error over the usual error. Above 4 is suspect."
      : "Above a score of 0.5, most of the evidence is against the item's label.";
  const heading = labels
    ? h("span.finding", h("span", "likelier"), h("span", "score"))
    : h("span.distance", "score");
  const reference = { label: "median", values: typical };
  return [
    h("p.lead", [meaning, ...notes].join(" ")),
    cardList(items, describe, { heading, columns, reference }),
  ];
}
