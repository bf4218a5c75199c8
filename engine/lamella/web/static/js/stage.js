// The query, large. On an image, a dragged box becomes the region to search for.

import { ask } from "./archive.js";
import { image, pictureAddress, scaleBar, SIDES } from "./cards.js";
import { clamp, follow, h, percent } from "./dom.js";
import { problem } from "./notices.js";
import { repaint } from "./paint.js";

export const SMALLEST_DRAG = 6; // Screen pixels. Less is a click, which clears the region.
const failed = new Set();
let dragged;

/** The style that lays an element on a box of a picture, given in the file's pixels. */
export const onBox = ([x, y, across, down], { width, height }) => ({
  inset: [y / height, 1 - (x + across) / width, 1 - (y + down) / height, x / width].map(percent).join(" "),
});

export function stage(card, { overlay, region, onRegion }) {
  const source = pictureAddress(card, { side: SIDES.large, overlay });
  if (failed.has(source)) {
    // An <img> hides the reason for its failure, so ask again for the message.
    const { collection, id, upload, pixel } = card;
    const { error, busy } = ask("stage", "picture", { collection, id, upload, pixel, overlay });
    if (error?.status) return problem(error);
    if (!busy) failed.delete(source);
  }
  const shown = image(source, { alt: "The query image", onerror: () => (failed.add(source), repaint()) });
  if (!card.frame) return h(".stage", shown);

  const { width, height, databar, scale } = card.frame;
  const shownHeight = overlay ? height + databar : height;
  const box = dragged ?? region?.split(",").map(Number);
  const picture = h(
    ".stage",
    {
      onpointerdown: (down) => dragBox(down, card.frame, onRegion),
    },
    shown,
    h(
      ".above-bar",
      { style: { height: percent(height / shownHeight) } },
      box && h(".region", { style: onBox(box, card.frame) }),
    ),
  );
  // Under the picture, where it covers no box and no particle's outline.
  return h(".scaled", { style: { "--aspect": width / shownHeight } }, picture, scaleBar(scale));
}

function dragBox(down, { width, height }, onRegion) {
  if (down.button !== 0) return;
  const bounds = down.currentTarget.lastChild.getBoundingClientRect();
  const inPixels = (share, size) => Math.round(clamp(share, 0, 1) * size);
  const pixelAt = ({ clientX, clientY }) => [
    inPixels((clientX - bounds.x) / bounds.width, width),
    inPixels((clientY - bounds.y) / bounds.height, height),
  ];
  const [x, y] = pixelAt(down);
  const boxTo = (event) => {
    const [toX, toY] = pixelAt(event);
    return [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
  };
  follow(
    down,
    (move) => ((dragged = boxTo(move)), repaint()),
    (up) => {
      dragged = null;
      onRegion(
        Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < SMALLEST_DRAG
          ? null
          : boxTo(up).join(),
      );
    },
  );
}
