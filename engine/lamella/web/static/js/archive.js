// What the server last said of the archive and the collection on show, and questions about that collection.

import { address, answer, post, retryFailures } from "./api.js";
import { choice, h } from "./dom.js";
import { repaint } from "./paint.js";
import { amend, fresh, link, note, parameter, revise, route } from "./route.js";
import { openSession } from "./session.js";

export const archive = {};
let refreshes = 0;

export function refreshArchive() {
  refreshes++;
  retryFailures();
  repaint();
}

/** While the page is drawn: { ready, error }. It asks again at each step, since other processes write too. */
export function loadArchive() {
  const collection = parameter("collection");
  const { value, error, busy } = answer(
    "archive",
    "archive",
    { collection, asked: [route.visits, refreshes] },
    { lasting: true },
  );
  const ready = value != null && value.collection === (collection ?? value.collections[0]);
  if (ready) {
    const { undo, redo } = busy ? archive : value; // A write's own answer is newer than the last overview.
    Object.assign(archive, value, { undo, redo });
    route.usual = { collection: value.collections[0], metric: value.defaultMetric };
    openSession(value.file);
    if (value.collections.length > 1 && !collection) note({ collection: value.collection });
  }
  return { ready, error, busy };
}

/** `answer` for this collection as it is now. */
export const ask = (slot, name, parameters, options) =>
  answer(
    `${archive.collection} ${slot}`,
    name,
    { collection: archive.collection, version: archive.version, ...parameters },
    options,
  );

export const send = (name, parameters) => post(name, { collection: archive.collection, ...parameters });

/** For an <img>, which can send no header. */
export const imageAddress = (name, parameters) => address(name, { ...parameters, token: archive.pictureKey });

export const hasPictures = (kind = archive.kind) => kind !== "table";
export const columnNames = () => archive.columns.map((column) => column.name);
export const columnNamed = (wanted) =>
  archive.columns.find(({ name }) => name.toLowerCase() === wanted?.trim().toLowerCase());
export const varies = (column) => column.distinct > 1 || column.min < column.max;
export const metricNamed = (wanted) => archive.metrics.find(({ name }) => name === wanted);
export const metricNames = () => archive.metrics.map((metric) => metric.name);

/** The user's own columns of few values, which make the best captions and colours. */
export const labelColumns = () =>
  archive.columns
    .filter((column) => ["attribute", "cluster", "prediction"].includes(column.role) && column.distinct > 1)
    .sort((a, b) => (a.scale === "numeric") - (b.scale === "numeric"));

/** The address's metric, or the default if that one is gone. A bookmark must name it, as the default may change. */
export function currentMetric() {
  if (!parameter("metric") && archive.defaultMetric) note({ metric: archive.defaultMetric });
  return metricNamed(parameter("metric"))?.name ?? archive.defaultMetric;
}

/** The metrics that can show a path, the current one first. */
export const pathMetrics = () =>
  [...new Set([metricNamed(parameter("metric") ?? archive.defaultMetric), ...archive.metrics])]
    .filter((metric) => metric?.hasPaths)
    .map(({ name }) => name);

export function metricChoice(changes = {}, offered = metricNames()) {
  const metric = metricNamed(currentMetric());
  const names = metricNames().filter((name) => name === metric?.name || offered.includes(name));
  return (
    metric && [
      choice("Metric", names, metric.name, (name) => amend({ metric: name, ...changes })),
      metric.kind === "learned" &&
        h(
          "a.button",
          link(() => fresh("teach", { learned: metric.name })),
          "Weights",
        ),
    ]
  );
}

export function lostMetrics() {
  const lost = ["metric", "versus"].map(parameter).filter((name) => name && !metricNamed(name));
  const instead = archive.defaultMetric ? ` This is ${currentMetric()}.` : "";
  return lost.map((name) => `The archive has no metric ${name} any more.${instead}`);
}

// A specimen may well be named by a number.
const batches = (labels) =>
  archive.columns
    .filter(
      (other) => other !== columnNamed(labels) && varies(other) && ["attribute", "path"].includes(other.role),
    )
    .map(({ name }) => name);

/** The column whose groups are held out whole when these labels are learned or predicted. */
export const heldApart = (labels) => batches(labels).find((name) => name === parameter("apart"));

export function holdOutChoice(labels) {
  const why =
    "Images of one specimen find each other easily. Holding out whole specimens gives an honest score.";
  const others = batches(labels);
  return (
    others.length > 0 &&
    choice(
      "Hold out by",
      [["", "automatic"], ...others],
      heldApart(labels) ?? "",
      (apart) => revise({ apart }),
      why,
    )
  );
}
