// The archive as a 2-D map.

import {
  archive,
  ask,
  columnNamed,
  columnNames,
  currentMetric,
  labelColumns,
  metricChoice,
} from "../archive.js";
import { caption, nameOf, neighboursAddress, picture } from "../cards.js";
import { colourOf, groupColour, legendEntry, NO_COLOUR, ramp } from "../colours.js";
import { button, choice, clamp, h, toggle } from "../dom.js";
import { condition } from "../filters.js";
import { text } from "../format.js";
import { problem, waiting } from "../notices.js";
import { repaint } from "../paint.js";
import { amend, go, note, parameter } from "../route.js";
import { Scatter } from "../scatter.js";
import { pick, select, selected } from "../selection.js";
import { groupColumn } from "../writes.js";

const RAMP_STEPS = 32;
const HOVER_PAUSE = 80;
const colourings = new WeakMap();
let scatter, hovered;

const listeners = {
  onClick: (id, event) =>
    event.shiftKey || parameter("lasso") ? pick(id, {}) : go(neighboursAddress({ id })),
  onSelect: select,
  onMove: (camera) => note({ camera }),
  onHover: (id, x, y) => {
    if (id === hovered?.id) return;
    hovered = id == null ? null : { id, x, y };
    repaint();
  },
};

export function mapView() {
  const taught = columnNamed(groupColumn());
  const column = columnNamed(parameter("colour") ?? taught?.name ?? labelColumns()[0]?.name);
  const canPicture = archive.kind === "image" || archive.kind === "curve";
  const [pictures, lasso] = [canPicture && !parameter("dots"), parameter("lasso") != null];
  const points = ask("map", "map", { metric: currentMetric() });
  const colours = ask("colours", "colours", {
    column: column?.name,
    asGroups: column === taught,
    where: condition(),
  });
  const [error, busy] = [points.error ?? colours.error, points.busy || colours.busy];
  if (colours.value && !colourings.has(colours.value))
    colourings.set(colours.value, colouring(colours.value, columnNamed(colours.given.column)));
  const { key, ...style } = colourings.get(colours.value) ?? {};

  function placed(canvas, isNew) {
    if (isNew) [scatter, hovered] = [new Scatter(canvas, listeners), null];
    const shown = {
      pictures,
      lasso,
      selected: selected(),
      marked: parameter("id"),
      camera: parameter("camera"),
    };
    // The points and their colours are shown only together, since they may list other items meanwhile.
    if (!busy && !error)
      scatter.show({ ...shown, ...style, points: points.value, matches: colours.value.matches });
  }

  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Map"),
      h(
        "span.hint",
        lasso ? "Draw around items to select them." : "Scroll to zoom. Shift-drag around items to select.",
      ),
      h(
        ".controls",
        metricChoice({ camera: null }),
        choice("Colour", [["-", "none"], ...columnNames()], column?.name ?? "-", (colour) =>
          amend({ colour }),
        ),
        canPicture && toggle("Pictures", pictures, () => amend({ dots: pictures ? 1 : null })),
        toggle("Lasso", lasso, () => amend({ lasso: lasso ? null : 1 })),
        button("Fit", () => amend({ camera: null })),
      ),
    ),
    h(
      ".body.map",
      { "aria-busy": busy && "true" },
      h("canvas", { role: "img", "aria-label": "Map of the archive", placed }),
      hovered && tooltip(hovered),
      h(".status", error ? problem(error) : points.busy && waiting("Laying out the map")),
    ),
    h(".legend.strip", key),
  );
}

/** A palette, each item's index in it, and the legend. */
function colouring({ names, codes, numbers }, column) {
  if (column && names) {
    const palette = names.map((name) => groupColour(column.name, name));
    const key = names.map((name, index) => legendEntry(name, palette[index]));
    if (codes.includes(null))
      key.push(legendEntry(column.distinct > names.length ? "other or none" : "none", NO_COLOUR));
    return {
      palette: [...palette, NO_COLOUR],
      shades: codes.map((code) => code ?? names.length),
      key: [h("strong", column.name), key],
    };
  }
  const sorted = Float64Array.from(numbers?.filter((number) => number != null) ?? []).sort();
  if (!column || !sorted.length) return { palette: [colourOf(0)], shades: null };
  // One outlier must not take the whole ramp.
  const [low, high] = [0.02, 0.98].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const palette = Array.from({ length: RAMP_STEPS }, (_, step) => ramp(step / (RAMP_STEPS - 1)));
  const shade = (number) => Math.round(clamp((number - low) / (high - low || 1), 0, 1) * (RAMP_STEPS - 1));
  const label = (number) =>
    column.scale === "time" ? new Date(1000 * number).toISOString().slice(0, 10) : text(number);
  const bar = h("i.ramp", { style: { background: `linear-gradient(to right, ${palette})` } });
  return {
    palette: [...palette, NO_COLOUR],
    shades: numbers.map((number) => (number == null ? RAMP_STEPS : shade(number))),
    key: [h("strong", column.name), h("span.key", label(low), bar, label(high))],
  };
}

function tooltip({ id, x, y }) {
  const { value: card, busy } = ask("hovered", "item", { id }, { delay: HOVER_PAUSE, lasting: true });
  function placed(element) {
    const { clientWidth, clientHeight } = element.parentElement;
    const beside = (at, size, room) => `${at + size + 24 < room ? at + 16 : at - size - 16}px`;
    element.style.left = beside(x, element.offsetWidth, clientWidth);
    element.style.top = beside(y, element.offsetHeight, clientHeight);
  }
  return !busy && card?.id === id && h(".tile.tip", { placed }, picture(card), nameOf(id), caption(card));
}
