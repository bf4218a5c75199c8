// What learning found: the weights, the held-out scores and the new neighbours.

import { archive, ask, metricNamed, metricNames } from "./archive.js";
import { chip } from "./cards.js";
import { choice, h, percent } from "./dom.js";
import { condition } from "./filters.js";
import { banners, empty, shown } from "./notices.js";
import { amend, amended, fresh, link, parameter } from "./route.js";
import { askEach, comparison } from "./views/neighbours.js";

const SHOWN_NEIGHBOURS = 6;
const SCORES = [
  { key: "map", name: "Retrieval (mAP)", better: 1 },
  { key: "ari", name: "Clustering (ARI)", better: 1 },
  { key: "pair_error", name: "Pair error", better: -1 },
];

export function lessonPanel(name) {
  const metric = metricNamed(name);
  const back = h(
    "a.button",
    link(() => amended({ learned: null, example: null })),
    "Back to grouping",
  );
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Learned ", h("em", name), name === archive.defaultMetric && ", the default"),
      h(".controls", back),
    ),
    metric
      ? shown(".body.page", ask("lesson", "lesson", { metric: name }), (lesson) => panels(metric, lesson))
      : empty("The archive has no such metric now."),
  );
}

function panels(metric, lesson) {
  const { labels, group, without, where } = lesson;
  const unscored = "These weights were not fitted to labels, so they have no held-out score.";
  const recipe = [
    labels && `From ${labels}`,
    where && `where ${where}`,
    group && `held out by ${group}`,
    without?.length && `without ${without.join(", ")}`,
  ];
  return [
    banners(metric.notes),
    h(
      ".panels",
      h("section.panel", h("h2", "Weights"), weightBars(lesson.weights)),
      h(
        "section.panel",
        h("h2", "Held-out score", h("small", recipe.filter(Boolean).join(", "))),
        lesson.after ? scores(metric.name, lesson) : h("p.hint", unscored),
      ),
    ),
    labels && newNeighbours(metric.name, lesson),
  ];
}

function weightBars(weights) {
  const line = ([name, weight, meaning]) => [
    h("span", { title: name }, name, meaning && h("small", meaning)),
    h("span.track", h("span.bar", { style: { width: percent(weight / weights[0][1]) } }, h("i.plain"))),
    h("b", weight.toFixed(3)),
  ];
  return h(".weights", weights.map(line));
}

const standing = (name) =>
  name === archive.defaultMetric
    ? "It is the default metric."
    : `The default metric is ${archive.defaultMetric}. To use this one, choose it under Metric.`;

function scores(name, { before, after, compared_with, notes }) {
  const line = ({ key, name, better }) => {
    const gain = better * (after[key] - before[key]);
    const verdict = Math.abs(gain) < 0.0005 ? "" : gain > 0 ? ".better" : ".worse";
    return h(
      "tr",
      h("td", name),
      h("td.number", before[key]?.toFixed(3)),
      h(`td.number${verdict}`, after[key]?.toFixed(3)),
    );
  };
  return [
    after.map != null &&
      h(
        "table.scores",
        h("tr", h("th"), h("th.number", compared_with), h("th.number", "learned")),
        SCORES.map(line),
      ),
    h("p", standing(name)),
    notes.map((note) => h("p.hint", note.replace(/:$/, "."))),
  ];
}

function newNeighbours(metric, { labels, compared_with }) {
  const filled =
    ask("examples", "groups", { column: labels }).value?.groups.filter(({ items }) => items.length) ?? [];
  const group = filled.find(({ name }) => name === parameter("example")) ?? filled[0];
  const others = metricNames().filter((name) => name !== metric);
  const rival = others.includes(compared_with) ? compared_with : others.at(-1);
  if (!group) return null;
  const [card] = group.items;
  const found = askEach(
    { id: card.id, k: SHOWN_NEIGHBOURS, where: condition() },
    rival ? [rival, metric] : [metric],
  );
  return [
    h(
      "header.toolbar",
      chip(card),
      h("h1", "Like ", h("em", card.id)),
      h(
        ".controls",
        choice(
          "Example of",
          filled.map(({ name }) => name),
          group.name,
          (example) => amend({ example }),
        ),
        h(
          "a.button",
          link(() => fresh("neighbours", { id: card.id, metric, versus: rival })),
          "Open",
        ),
      ),
    ),
    shown(".examples", found, (answers, search) =>
      comparison(
        answers.map((answer) => ({ ...answer, notes: [] })),
        search,
      ),
    ),
  ];
}
