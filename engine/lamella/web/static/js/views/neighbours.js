// One query, and its neighbours under one metric or two.

import {
  archive,
  ask,
  currentMetric,
  hasPictures,
  metricChoice,
  metricNamed,
  metricNames,
} from "../archive.js";
import { choice, h } from "../dom.js";
import { examples, exampleCount, thumbs } from "../examples.js";
import { condition } from "../filters.js";
import { countChoice, hitList, partColours } from "../hits.js";
import { banners, empty, shown } from "../notices.js";
import { amend, note, parameter } from "../route.js";
import { pointAt, subjectPanel, xRange } from "../subject.js";
import { fileName } from "../upload.js";

const USUAL_COUNT = 12;

export function neighboursView() {
  const query = { id: parameter("id"), upload: parameter("upload"), pixel: parameter("pixel") };
  if (query.id == null && !query.upload)
    return empty(
      "Click an item in any view to find what is like it.",
      hasPictures() && " Or drop a file on the page.",
    );
  const [k, versus, region] = [
    parameter("k") ?? USUAL_COUNT,
    metricNamed(parameter("versus"))?.name,
    parameter("region"),
  ];
  const rivals = [["", "nothing"], ...metricNames()];
  const subject = ask("subject", "item", query);
  const found = askEach({ ...query, ...xRange(), ...examples(), k, region, where: condition() }, [
    currentMetric(),
    ...(versus ? [versus] : []),
  ]);
  return h(
    "section.view",
    h(
      "header.toolbar",
      h(
        "h1",
        region ? "Like a region of " : "Like ",
        h("em", query.id ?? fileName(query.upload)),
        exampleCount(),
      ),
      h(
        ".controls",
        metricChoice(),
        rivals.length > 2 && choice("Compare with", rivals, versus ?? "", (name) => amend({ versus: name })),
        countChoice(k),
      ),
    ),
    h(
      ".body.split",
      { class: { table: "of-rows", curve: "of-curves" }[archive.kind] },
      subjectPanel(subject, !found.error && (found.value?.flatMap(({ items }) => items) ?? [])),
      !subject.error &&
        shown(".results", found, (answers, search) => comparison(answers, search, thumbs), scrolling(found)),
    ),
  );
}

/** Each query's list starts at its top, and Back returns to where it was left. */
const scrolling = ({ given = {}, busy }) => ({
  key: JSON.stringify([given.id, given.upload, given.region]),
  placed: (element, isNew) => isNew && (element.scrollTop = Number(parameter("top"))),
  onscroll: ({ target }) => busy || note({ top: Math.round(target.scrollTop) || null }),
});

/** The neighbours under each metric, as one answer. */
export function askEach(search, metrics) {
  const each = metrics.map((metric, side) => ask(`nearest ${side}`, "nearest", { ...search, metric }));
  const value = each.filter((one) => one.value).map((one) => ({ ...one.value, metric: one.given.metric }));
  return {
    value: value.length ? value : null,
    given: each[0].given,
    busy: each.some(({ busy }) => busy),
    error: each.find(({ error }) => error)?.error,
  };
}

export function comparison(answers, search, tools) {
  const { id: behind, upload: behindUpload, from, to } = search ?? {};
  const overlaid = (card) => ({
    pictureOptions: { behind, behindUpload, from, to },
    onPoint: () => pointAt(card.id),
  });
  const describe = (card) => ({ tools: tools?.(card), ...(archive.kind === "curve" && overlaid(card)) });
  const colours = partColours(answers);
  const notes = banners([...new Set(answers.flatMap((answer) => answer.notes))]);
  if (answers.length === 1) return [notes, hitList(answers[0], colours, { describe })];
  const column = (answer, side) => {
    const others = new Set(answers[1 - side].items.map(({ id }) => id));
    const alone = answer.items.filter(({ id }) => !others.has(id)).length;
    return h(
      "section",
      h("h2", answer.metric, h("small.alone", `${alone} of ${answer.items.length} only here`)),
      hitList(answer, colours, { others, describe }),
    );
  };
  return [notes, h(".sides", answers.map(column))];
}
