// The archive as a 2-D map.

import { get } from "../api.js";
import { archive, columnNames, hasPictures, labelColumns, metricChoice, metricOf } from "../archive.js";
import { caption, neighboursLink, picture } from "../cards.js";
import { choice, fill, h, toggle } from "../dom.js";
import { condition } from "../filters.js";
import { colourOf, NO_COLOUR, PALETTE, ramp, text } from "../format.js";
import { legendEntry } from "../hits.js";
import { problem, waiting } from "../notices.js";
import { amend, go, remember } from "../route.js";
import { Scatter } from "../scatter.js";

const RAMP_STEPS = 32;
const HOVER_PAUSE = 80;

export function mapView() {
  const [toolbar, legend, status] = [h("header.toolbar"), h(".legend.strip"), h(".status")];
  const tip = h(".tile.tip", { hidden: true });
  const scatter = new Scatter({
    onClick: (id) => go(neighboursLink(id)),
    onHover: tooltip(tip),
    onMove: (camera) => remember({ camera }),
  });
  const body = h(".body.map", scatter.element, tip, status);
  let drawnFor;

  async function update(parameters, signal) {
    const metric = metricOf(parameters);
    const chosen = parameters.get("colour") ?? labelColumns()[0]?.name;
    const column = archive.columns.find(({ name }) => name === chosen);
    const pictures = hasPictures() && !parameters.has("dots");
    fill(
      toolbar,
      h("h1", "Map"),
      h("span.hint", "Scroll to zoom. Shift-drag to select."),
      h(
        ".controls",
        metricChoice(parameters),
        choice("Colour", [["-", "none"], ...columnNames()], column?.name ?? "-", (colour) =>
          amend({ colour }),
        ),
        hasPictures() && toggle("Pictures", pictures, () => amend({ dots: pictures ? 1 : null })),
        h("button", { onclick: () => amend({ camera: null }) }, "Fit"),
      ),
    );
    body.setAttribute("aria-busy", "true");
    try {
      const wanted = `${metric} ${archive.version}`;
      if (drawnFor !== wanted) {
        fill(status, waiting("Laying out the map"));
        scatter.setPoints(await get("map", { metric }, signal));
        drawnFor = wanted;
      }
      const answer = await get("colours", { column: column?.name, where: condition(parameters) }, signal);
      const { key, ...colours } = colouring(answer, column);
      scatter.show(
        {
          ...colours,
          matches: answer.matches,
          pictures,
          camera: parameters.get("camera"),
          marked: parameters.get("id"),
        },
        signal,
      );
      fill(legend, key).hidden = !key;
      fill(status);
    } catch (error) {
      if (signal.aborted) return;
      fill(status, problem(error));
    }
    body.removeAttribute("aria-busy");
  }

  return { element: h("section.view", toolbar, body, legend), update };
}

/** A palette, each item's index in it, and the legend. */
function colouring({ names, codes, numbers }, column) {
  if (names) {
    const ordered = column.scale === "ordinal";
    const listed = ordered ? names : names.slice(0, PALETTE.length);
    const palette = listed.map((_, index) =>
      ordered ? ramp(index / Math.max(1, listed.length - 1)) : colourOf(index),
    );
    const shades = codes.map((code) => (code != null && code < listed.length ? code : listed.length));
    const key = listed.map((name, index) => legendEntry(name, palette[index]));
    if (shades.includes(listed.length)) key.push(legendEntry("other or none", NO_COLOUR));
    return { palette: [...palette, NO_COLOUR], shades, key: [h("strong", column.name), key] };
  }
  const sorted = Float64Array.from(numbers?.filter((number) => number != null) ?? []).sort();
  if (!sorted.length) return { palette: [colourOf(0)] };
  // One outlier must not take the whole ramp.
  const [low, high] = [0.02, 0.98].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const palette = Array.from({ length: RAMP_STEPS }, (_, step) => ramp(step / (RAMP_STEPS - 1)));
  const shade = (number) =>
    Math.round(Math.min(1, Math.max(0, (number - low) / (high - low || 1))) * (RAMP_STEPS - 1));
  const label = (number) =>
    column.scale === "time" ? new Date(1000 * number).toISOString().slice(0, 10) : text(number);
  const bar = h("i.ramp", { style: { background: `linear-gradient(to right, ${palette})` } });
  return {
    palette: [...palette, NO_COLOUR],
    shades: numbers.map((number) => (number == null ? RAMP_STEPS : shade(number))),
    key: [h("strong", column.name), h("span.key", label(low), bar, label(high))],
  };
}

function tooltip(element) {
  let hovered, timer;
  return (id, x, y) => {
    if (id === hovered) return;
    hovered = id;
    element.hidden = true;
    clearTimeout(timer);
    if (id == null) return;
    timer = setTimeout(async () => {
      const card = await get("item", { id }).catch(() => null);
      if (!card || id !== hovered || !element.isConnected) return;
      fill(element, picture(card), h("span.name", h("bdi", id)), caption(card)).hidden = false;
      const { clientWidth, clientHeight } = element.parentElement;
      const beside = (at, size, room) => `${at + size + 24 < room ? at + 16 : at - size - 16}px`;
      element.style.left = beside(x, element.offsetWidth, clientWidth);
      element.style.top = beside(y, element.offsetHeight, clientHeight);
    }, HOVER_PAUSE);
  };
}
