// What the server last said of the archive as a whole.

import { get } from "./api.js";
import { choice } from "./dom.js";
import { amend } from "./route.js";

export const archive = {};

/** Resolves to whether anything changed, as it does when another process ingests. */
export async function refreshArchive(signal) {
  const latest = await get("archive", {}, signal);
  const changed = JSON.stringify(latest) !== JSON.stringify(archive);
  Object.assign(archive, latest);
  return changed;
}

export const hasPictures = () => archive.kind === "image" || archive.kind === "curve";
export const columnNames = () => archive.columns.map((column) => column.name);
export const varies = (column) => column.distinct > 1 || column.min < column.max;
export const metricNames = () => archive.metrics.map((metric) => metric.name);
export const metricOf = (parameters) => parameters.get("metric") ?? archive.defaultMetric;

/** The user's own columns of few values, which make the best captions and colours. */
export const labelColumns = () =>
  archive.columns
    .filter((column) => ["attribute", "cluster"].includes(column.role) && column.distinct > 1)
    .sort((a, b) => (a.scale === "numeric") - (b.scale === "numeric"));

export const metricChoice = (parameters) =>
  archive.metrics.length > 0 &&
  choice("Metric", metricNames(), metricOf(parameters), (metric) => amend({ metric }));
