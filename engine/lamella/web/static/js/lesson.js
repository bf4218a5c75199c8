// What learning found: the weights, the held-out scores and the new neighbours.

import { get } from "./api.js";
import { metricNames } from "./archive.js";
import { chip } from "./cards.js";
import { choice, h, percent } from "./dom.js";
import { condition } from "./filters.js";
import { amend, amended, link } from "./route.js";
import { comparison } from "./views/neighbours.js";

const SHOWN_WEIGHTS = 8;
const SHOWN_NEIGHBOURS = 6;
const SCORES = [
  { key: "map", name: "Retrieval (mAP)", better: 1 },
  { key: "ari", name: "Clustering (ARI)", better: 1 },
  { key: "pair_error", name: "Pair error", better: -1 },
];

export async function lessonPanel(parameters, groups, signal) {
  const metric = parameters.get("learned");
  const lesson = await get("lesson", { metric }, signal);
  const unscored = "These weights were set by hand, so they have no held-out score.";
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Learned ", h("em", metric)),
      h(".controls", h("a.button", { href: amended({ learned: null, example: null }) }, "Back to grouping")),
    ),
    h(
      ".body.page",
      h(
        ".panels",
        h("section.panel", h("h2", "Weights"), weightBars(lesson.weights)),
        h("section.panel", h("h2", "Held-out score"), lesson.after ? scores(lesson) : h("p.hint", unscored)),
      ),
      await newNeighbours(metric, lesson.compared_with, groups, parameters, signal),
    ),
  );
}

function weightBars(weights) {
  const line = ([name, weight]) => [
    h("span", { title: name }, name),
    h("span.track", h("span.bar", { style: { width: percent(weight / weights[0][1]) } }, h("i.plain"))),
    h("b", weight.toFixed(3)),
  ];
  const lighter = weights.length - SHOWN_WEIGHTS;
  return [
    h(".weights", weights.slice(0, SHOWN_WEIGHTS).map(line)),
    lighter > 0 && h("p.hint", `And ${lighter} lighter.`),
  ];
}

function scores({ before, after, compared_with, notes }) {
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
    h("p", notes.at(-1)),
    notes.slice(0, -1).map((note) => h("p.hint", note.replace(/:$/, "."))),
  ];
}

async function newNeighbours(metric, comparedWith, groups, parameters, signal) {
  const filled = groups.filter(({ items }) => items.length);
  const group = filled.find(({ name }) => name === parameters.get("example")) ?? filled[0];
  const others = metricNames().filter((name) => name !== metric);
  const rival = others.includes(comparedWith) ? comparedWith : others.at(-1);
  if (!group) return null;
  const [card] = group.items;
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
        h("a.button", { href: link("neighbours", { id: card.id, metric, versus: rival }) }, "Open"),
      ),
    ),
    await comparison(
      { id: card.id, k: SHOWN_NEIGHBOURS, where: condition(parameters) },
      rival ? [rival, metric] : [metric],
      signal,
    ),
  ];
}
