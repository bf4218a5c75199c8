// One query, and its neighbours under one metric or two, or the places that are like a box in it.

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
import { heatToggle, placeList } from "../places.js";
import { pointAt, xRange } from "../plot.js";
import { amend, note, parameter } from "../route.js";
import { subjectPanel } from "../subject.js";
import { fileName, pixelSizeOf } from "../upload.js";

const USUAL_COUNT = 12;
const AMONG = [
  ["", "places"],
  ["1", "whole images"],
];

export function neighboursView() {
  const upload = parameter("upload");
  const query = { id: parameter("id"), upload, pixel: pixelSizeOf(upload) };
  if (query.id == null && !query.upload)
    return empty(
      "Click an item in any view to find what is like it.",
      hasPictures() && " Or drop a file on the page.",
    );
  const [k, region] = [parameter("k") ?? USUAL_COUNT, parameter("region")];
  const search = { ...query, k, region, where: condition() };
  const subject = ask("subject", "item", query);
  const places = region && !parameter("whole") && ask("places", "locate", search);
  // Without the parts that `locate` searches, a box can still be compared with whole images.
  const lacking = places?.error?.status === 404 && places.error;
  const { title, controls, hits, results } =
    places && !lacking ? placesOf(places) : neighboursOf(search, lacking);
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", title, h("em", query.id ?? fileName(query.upload)), hits && exampleCount()),
      h(
        ".controls",
        region && !lacking && choice("Find", AMONG, parameter("whole") ?? "", (whole) => amend({ whole })),
        controls,
        countChoice(k),
      ),
    ),
    h(
      ".body.split",
      { class: { table: "of-rows", curve: "of-curves" }[archive.kind] },
      subjectPanel(subject, hits),
      !subject.error && results,
    ),
  );
}

const placesOf = (places) => ({
  title: "Places like a box in ",
  controls: heatToggle(),
  results: shown(".results.places", places, placeList, scrolling(places)),
});

function neighboursOf(search, lacking) {
  const [versus, rivals] = [metricNamed(parameter("versus"))?.name, [["", "nothing"], ...metricNames()]];
  const found = askEach({ ...search, ...xRange(), ...examples() }, [
    currentMetric(),
    ...(versus ? [versus] : []),
  ]);
  const notes = lacking ? [`These are whole images that are like the box. ${lacking.message}`] : [];
  return {
    title: search.region ? "Like a region of " : "Like ",
    controls: [
      metricChoice(),
      rivals.length > 2 && choice("Compare with", rivals, versus ?? "", (name) => amend({ versus: name })),
    ],
    hits: (!found.error && found.value?.flatMap(({ items }) => items)) || [],
    results: shown(
      ".results",
      found,
      (answers, given) => [banners(notes), comparison(answers, given, thumbs)],
      scrolling(found),
    ),
  };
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
  const { id: behind, upload: behindUpload, from, to, where } = search ?? {};
  const query = !hasPictures() && behind != null && ask("reference", "item", { id: behind }).value;
  const reference = query && query.id === behind && { label: behind, values: query.values };
  const overlaid = (card) => ({
    pictureOptions: { behind, behindUpload, from, to },
    onPoint: () => pointAt(card.id),
  });
  const describe = (card) => ({ tools: tools?.(card), ...(archive.kind === "curve" && overlaid(card)) });
  const colours = partColours(answers);
  const notes = banners([...new Set(answers.flatMap((answer) => answer.notes))]);
  if (answers.length === 1) return [notes, hitList(answers[0], colours, { describe, where, reference })];
  // Where both lists have the same columns, they show them in one order.
  const [{ columns }, second] = answers;
  const order = columns.every((name) => second.columns.includes(name)) && { columns };
  const column = (answer, side) => {
    const others = new Set(answers[1 - side].items.map(({ id }) => id));
    const alone = answer.items.filter(({ id }) => !others.has(id)).length;
    return h(
      "section",
      h("h2", answer.metric, h("small.alone", `${alone} of ${answer.items.length} only here`)),
      hitList({ ...answer, ...order }, colours, { others, describe, where, reference }),
    );
  };
  return [notes, h(".sides", answers.map(column))];
}
