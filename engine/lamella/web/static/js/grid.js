// A scrolling grid of any number of items. Only those on the screen exist, and they are fetched by the page.

import { get } from "./api.js";
import { hasPictures } from "./archive.js";
import { row, rowHeading, tile, tileAspect } from "./cards.js";
import { h } from "./dom.js";
import { empty, toast } from "./notices.js";

const PAGE = 120;
const GAP = 12;
const CAPTION_HEIGHT = 44;
const ROW_HEIGHT = 32;
const SPARE_LINES = 2;
const FETCH_DELAY = 50; // Dragging the scroll bar passes many pages that nobody will see.
const TALLEST = 8e6; // Browsers cap an element's height, so a longer list scrolls in proportion.

/** Resolves to { element, total }. `query` holds the filter and order; `start` is the first item to show. */
export async function itemGrid({ query, tileWidth, start = 0, onScroll, title, ...cardOptions }, signal) {
  const fetchPage = (page) => get("items", { ...query, offset: page * PAGE, limit: PAGE }, signal);
  const { total, items } = await fetchPage(0);
  if (!total) return { total, element: empty("No item matches.") };

  const asTiles = hasPictures();
  const pages = new Map([[0, items]]); // null while a page is on its way.
  const shown = new Map();
  const sheet = h(asTiles ? ".sheet.tiles" : ".sheet");
  const spacer = h(".spacer", sheet);
  const scroller = h(".scroller", { tabindex: 0 }, !asTiles && rowHeading(items[0], { title }), spacer);
  let across = 1,
    lineHeight = ROW_HEIGHT,
    stretch = 1,
    timer;

  function measure() {
    if (!scroller.clientHeight) return;
    if (asTiles) {
      const width = spacer.clientWidth + GAP;
      across = Math.max(1, Math.round(width / (tileWidth + GAP)));
      lineHeight = Math.round((width / across - GAP) / tileAspect()) + CAPTION_HEIGHT + GAP;
    }
    const height = Math.ceil(total / across) * lineHeight;
    const room = scroller.clientHeight;
    stretch = height > TALLEST ? (height - room) / (TALLEST - room) : 1;
    spacer.style.height = `${Math.min(height, TALLEST)}px`;
    sheet.style.setProperty("--across", across);
    sheet.style.setProperty("--line", `${lineHeight - (asTiles ? GAP : 0)}px`);
    scroller.scrollTop = (Math.floor(start / across) * lineHeight) / stretch;
    draw();
  }

  function draw() {
    const top = scroller.scrollTop * stretch;
    const firstLine = Math.max(0, Math.floor(top / lineHeight) - SPARE_LINES);
    const lastLine = Math.ceil((top + scroller.clientHeight) / lineHeight) + SPARE_LINES;
    const from = firstLine * across,
      to = Math.min(total, lastLine * across);
    start = Math.round(top / lineHeight) * across;
    sheet.style.transform = `translateY(${firstLine * lineHeight - top + scroller.scrollTop}px)`;

    for (const [index, element] of shown) {
      const arrived = element.classList.contains("blank") && pages.get(Math.floor(index / PAGE));
      if (index >= from && index < to && !arrived) continue;
      element.querySelector("img")?.removeAttribute("src"); // Cancels its download.
      element.remove();
      shown.delete(index);
    }
    // From the end, so that each new element knows its successor and the others stay untouched.
    for (let index = to - 1; index >= from; index--) {
      if (shown.has(index)) continue;
      const card = pages.get(Math.floor(index / PAGE))?.[index % PAGE];
      shown.set(
        index,
        card ? (asTiles ? tile : row)(card, cardOptions) : h(asTiles ? ".tile.blank" : ".row.blank"),
      );
      sheet.insertBefore(shown.get(index), shown.get(index + 1) ?? null);
    }
    clearTimeout(timer);
    timer = setTimeout(() => settle(from, to), FETCH_DELAY);
  }

  function settle(from, to) {
    if (signal.aborted) return;
    onScroll?.(start);
    for (let page = Math.floor(from / PAGE); page * PAGE < Math.min(total, to + PAGE / 2); page++) {
      if (pages.has(page)) continue;
      pages.set(page, null);
      fetchPage(page).then(
        (answer) => (pages.set(page, answer.items), draw()),
        (error) => (pages.delete(page), signal.aborted || toast(error)),
      );
    }
  }

  const observer = new ResizeObserver(measure);
  observer.observe(scroller);
  scroller.addEventListener("scroll", draw, { passive: true, signal });
  signal.addEventListener("abort", () => observer.disconnect());
  return { total, element: scroller };
}
