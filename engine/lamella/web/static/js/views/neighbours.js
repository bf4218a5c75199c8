// One query, and its neighbours under one metric or two.

import { get } from "../api.js";
import { archive, hasPictures, metricChoice, metricNames, metricOf } from "../archive.js";
import { pickButton, valueList } from "../cards.js";
import { choice, fill, h, toggle } from "../dom.js";
import { condition } from "../filters.js";
import { hitList, partColours } from "../hits.js";
import { load } from "../notices.js";
import { amend, link } from "../route.js";
import { mark } from "../selection.js";
import { stage } from "../stage.js";

const COUNTS = [6, 12, 24, 48, 96];
const USUAL_COUNT = 12;

export function neighboursView() {
  const [toolbar, subject, results] = [h("header.toolbar"), h("aside.subject"), h(".results")];

  async function update(parameters, signal) {
    const query = { id: parameters.get("id"), upload: parameters.get("upload") };
    const [k, versus] = [parameters.get("k") ?? USUAL_COUNT, parameters.get("versus")];
    const rivals = [["", "nothing"], ...metricNames()];
    fill(
      toolbar,
      h(
        "h1",
        parameters.has("region") ? "Like a region of " : "Like ",
        h("em", query.id ?? parameters.get("name")),
      ),
      h(
        ".controls",
        metricChoice(parameters),
        rivals.length > 2 && choice("Compare with", rivals, versus ?? "", (name) => amend({ versus: name })),
        choice("Show", [...new Set([...COUNTS, Number(k)])], k, (number) => amend({ k: number })),
      ),
    );
    const search = { ...query, k, region: parameters.get("region"), where: condition(parameters) };
    const metrics = [metricOf(parameters), ...(versus ? [versus] : [])];
    await Promise.all([
      load(subject, signal, async () => subjectPanel(await get("item", query, signal), parameters)),
      load(results, signal, () => comparison(search, metrics, signal)),
    ]);
  }

  return {
    element: h(
      "section.view",
      toolbar,
      h(hasPictures() ? ".body.split" : ".body.split.of-rows", subject, results),
    ),
    update,
  };
}

/** The neighbours under each metric, side by side. */
export async function comparison(search, metrics, signal) {
  const answers = await Promise.all(metrics.map((metric) => get("nearest", { ...search, metric }, signal)));
  const pictureOptions = archive.kind === "curve" ? { behind: search.id, behindUpload: search.upload } : {};
  const colours = partColours(answers);
  if (answers.length === 1) return hitList(answers[0], colours, { pictureOptions });
  const column = (answer, side) => {
    const others = new Set(answers[1 - side].items.map(({ id }) => id));
    const alone = answer.items.filter(({ id }) => !others.has(id)).length;
    return h(
      "section",
      h("h2", metrics[side], h("small.alone", `${alone} of ${answer.items.length} only here`)),
      hitList(answer, colours, { others, pictureOptions }),
    );
  };
  return h(".sides", answers.map(column));
}

function subjectPanel(card, parameters) {
  const [overlay, region] = [parameters.has("overlay"), parameters.get("region")];
  const stored = card.id != null;
  const actions = h(
    ".actions",
    { "data-id": card.id },
    archive.kind === "image" &&
      toggle("Crop and particles", overlay, () => amend({ overlay: overlay ? null : 1 })),
    stored && h("a.button", { href: link("map", { id: card.id }) }, "On the map"),
    stored && h("label.field", h("span", "Select"), pickButton(card.id)),
  );
  const hint = overlay ? overlayKey(card) : "Drag a box to search for a region.";
  const whole = region && h("button.quiet", { onclick: () => amend({ region: null }) }, "Whole image");
  return [
    hasPictures() && stage(card, { overlay, region, onRegion: (chosen) => amend({ region: chosen }) }),
    archive.kind === "image" && h("p.hint", hint, whole),
    stored ? mark(actions) : actions,
    valueList(card),
  ];
}

function overlayKey({ values, frame }) {
  const particles = values.particle_count ? "Yellow: measured particles." : "No particles were measured.";
  return `${particles} ${frame?.databar === 0 ? "Nothing was cropped." : "Red: the cropped data bar."}`;
}
