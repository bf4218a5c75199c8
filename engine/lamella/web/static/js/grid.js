// A scrolling grid of any number of items. Only those on the screen exist, and they are fetched by the page.

import { ask, hasPictures, send } from "./archive.js";
import { row, rowHeading, tile, tileAspect } from "./cards.js";
import { h } from "./dom.js";
import { passing } from "./filters.js";
import { empty, problem } from "./notices.js";
import { repaint } from "./paint.js";
import { note, parameter } from "./route.js";

export const PAGE = 120;
const GAP = 12;
const CAPTION_HEIGHT = 44;
const ROW_HEIGHT = 32;
const SPARE_LINES = 2;
const FETCH_DELAY = 50; // Dragging the scroll bar passes many pages that nobody will see.
const TALLEST = 8e6; // Browsers cap an element's height, so a longer list scrolls in proportion.

let scroller, laidOut;
const observer = new ResizeObserver(repaint);

/** `first` is the first page of the items that `query` lists. The address's `at` is the first item on the screen. */
export function itemGrid(first, query, { tileWidth, title, ...cardOptions }) {
  const { total } = first;
  const { where, search, sort, descending, collection } = query;
  if (!total)
    return empty(search ? `No item${passing(where)} holds “${search}”.` : "No item passes the filters.");
  const key = JSON.stringify([collection, where, search, sort, descending]);
  const asTiles = hasPictures();
  const measured = scroller?.isConnected;
  const [width, room] = measured ? [scroller.lastChild.clientWidth + GAP, scroller.clientHeight] : [0, 0];
  const across = asTiles ? Math.max(1, Math.round(width / (tileWidth + GAP))) : 1;
  const lineHeight = asTiles
    ? Math.round((width / across - GAP) / tileAspect()) + CAPTION_HEIGHT + GAP
    : ROW_HEIGHT;
  const height = Math.ceil(total / across) * lineHeight;
  const stretch = height > TALLEST ? (height - room) / (TALLEST - room) : 1;

  // The scroll position leads, unless the layout or the address has changed under it.
  const at = Math.min(total - 1, Number(parameter("at")) || 0);
  const layout = [key, across, lineHeight].join();
  const inStep = measured && laidOut?.layout === layout && laidOut.at === at;
  const top = inStep
    ? scroller.scrollTop * stretch
    : Math.max(0, Math.min(Math.floor(at / across) * lineHeight, height - room));
  const firstLine = Math.max(0, Math.floor(top / lineHeight) - SPARE_LINES);
  const [from, to] = [
    firstLine * across,
    Math.min(total, (Math.ceil((top + room) / lineHeight) + SPARE_LINES) * across),
  ];

  const pages = new Map([[0, { value: first }]]);
  for (
    let page = Math.floor(from / PAGE) || 1;
    measured && page * PAGE < Math.min(total, to + PAGE / 2);
    page++
  )
    pages.set(
      page,
      ask(`${key} ${page}`, "items", { ...query, offset: page * PAGE }, { delay: FETCH_DELAY }),
    );
  const list = { key, slice: (offset, end) => send("ids", { ...query, offset, limit: end - offset }) };
  const entries = Array.from({ length: measured ? to - from : 0 }, (_, step) => {
    const index = from + step;
    const card = pages.get(Math.floor(index / PAGE))?.value?.items[index % PAGE];
    return card
      ? (asTiles ? tile : row)(card, { ...cardOptions, place: { list, index } })
      : h(asTiles ? ".tile.blank" : ".row.blank");
  });

  function placed(element, isNew) {
    if (isNew) {
      observer.disconnect();
      observer.observe((scroller = element)); // It reports at once, and the grid is drawn again with its size.
    }
    if (!inStep) element.scrollTop = top / stretch;
    laidOut = isNew ? null : { layout, at };
  }

  function onscroll({ target }) {
    if (!laidOut) return;
    laidOut.at = Math.min(total - 1, Math.round((target.scrollTop * stretch) / lineHeight) * across);
    note({ at: laidOut.at || null });
    repaint();
  }

  const style = {
    "--across": across,
    "--line": `${lineHeight - (asTiles ? GAP : 0)}px`,
    transform: `translateY(${firstLine * lineHeight - top + top / stretch}px)`,
  };
  const failed = [...pages.values()].find(({ error }) => error);
  return h(
    ".scroller",
    { tabindex: 0, placed, onscroll },
    !asTiles && rowHeading({ title }),
    h(
      ".spacer",
      { style: { height: `${Math.min(height, TALLEST)}px` } },
      h(asTiles ? ".sheet.tiles" : ".sheet", { style }, failed ? problem(failed.error) : entries),
    ),
  );
}
