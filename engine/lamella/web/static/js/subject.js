// The panel beside the neighbours: the query, what is known of it, and how to narrow it.

import { archive } from "./archive.js";
import { chip, pickButton, picture, SIDES, valueList } from "./cards.js";
import { legendEntry } from "./colours.js";
import { h, quiet, toggle } from "./dom.js";
import { exampleLists } from "./examples.js";
import { count } from "./format.js";
import { shown } from "./notices.js";
import { queryPrediction } from "./predictions.js";
import { repaint } from "./paint.js";
import { amend, amended, fresh, link, listed, parameter, resumed } from "./route.js";
import { stage } from "./stage.js";
import { fileName } from "./upload.js";

const [QUERY_LINE, HIT_LINE] = ["#8b93a1", "#2fb3a5"]; // As the server draws them.
let pointed;

/** The large plot shows this hit on the query. */
export const pointAt = (id) => ((pointed = id), repaint());
export const xRange = () =>
  archive.kind === "curve" ? { from: parameter("from"), to: parameter("to") } : {};

export function subjectPanel(subject, hits) {
  const [upload, together] = [parameter("upload"), parameter("together") != null];
  return h(
    "aside.subject",
    { key: JSON.stringify([subject.given?.id, subject.given?.upload]) },
    h(
      ".files",
      listed("files").map((file) => fileLink(file, file === upload)),
      listed("files").length > 1 &&
        toggle("All together", together, () => amend({ together: together ? null : 1 })),
    ),
    upload && archive.kind === "image" && pixelSize(subject),
    shown(".about", subject, (card) => about(card, hits || [])),
  );
}

const fileLink = (upload, current) =>
  h(
    "a.button",
    {
      key: upload,
      "aria-current": current && "true",
      ...link(() => amended({ upload, region: null, top: null })),
    },
    fileName(upload),
  );

/** A file may not record it, and an archive that compares at a physical scale cannot do without. */
function pixelSize({ value, error }) {
  return h(
    "label.field",
    h("span", "Pixel size in nm"),
    h("input", {
      "aria-label": "Pixel size in nm",
      inputmode: "decimal",
      size: 9,
      value: parameter("pixel"),
      placeholder: (!error && value?.values.pixel_size_nm?.toPrecision(4)) || "unknown",
      onchange: ({ target }) => amend({ pixel: target.value }),
    }),
  );
}

function plot(card, hits) {
  const hit = archive.kind === "curve" && (hits.find(({ id }) => id === pointed) ?? hits[0]);
  const behind = hit && { behind: card.id, behindUpload: card.upload };
  const end = (key) =>
    h("input", {
      key,
      "aria-label": `Range ${key}`,
      placeholder: key === "from" ? "start" : "end",
      value: parameter(key),
      onchange: ({ target }) => amend({ [key]: target.value }),
    });
  return [
    h(".plot", picture(hit || card, { ...behind, ...xRange(), side: SIDES.large }, 1.6)),
    h(
      ".legend",
      hit && [legendEntry(card.id ?? fileName(card.upload), QUERY_LINE), legendEntry(hit.id, HIT_LINE)],
    ),
    archive.kind === "curve" && h(".x-range", "Compare x from", end("from"), "to", end("to")),
  ];
}

function about(card, hits) {
  const [overlay, region] = [parameter("overlay") != null, parameter("region")];
  const [stored, isImage] = [
    card.id != null && card.collection === archive.collection,
    archive.kind === "image",
  ];
  const onRegion = (chosen) =>
    chosen !== parameter("region") && amend({ region: chosen, top: null, heat: null });
  const { sample } = card.values;
  return [
    card.members?.map(measurements),
    card.kind === "curve" && plot(card, hits),
    card.kind === "image" && stage(card, { overlay, region, onRegion: isImage ? onRegion : () => {} }),
    isImage &&
      h(
        "p.hint",
        overlay ? overlayKey(card) : "Drag a box to find it elsewhere.",
        region && quiet("Whole image", () => onRegion(null)),
      ),
    h(
      ".actions",
      isImage && toggle("Crop and particles", overlay, () => amend({ overlay: overlay ? null : 1 })),
      stored &&
        h(
          "a.button",
          link(() => resumed("map", { id: card.id, camera: null })),
          "On the map",
        ),
      sample != null &&
        !card.members &&
        archive.collections.includes("samples") &&
        h(
          "a.button",
          link(() => fresh("neighbours", { collection: "samples", id: sample })),
          `Sample ${sample}`,
        ),
      stored && h("label.field", h("span", "Select"), pickButton(card)),
    ),
    exampleLists(),
    queryPrediction(card),
    valueList(card),
  ];
}

const measurements = ({ collection, count: size, items }) =>
  h(
    "section.measurements",
    { key: collection },
    h("h2", collection, h("small", count(size))),
    h(".members", items.map(chip)),
  );

function overlayKey({ values, frame }) {
  const particles = values.particle_count ? "Yellow: measured particles." : "No particles were measured.";
  return `${particles} ${frame?.databar === 0 ? "Nothing was cropped." : "Red: the cropped data bar."}`;
}
