// The query, large. On an image, a dragged box becomes the region to search for.

import { archive } from "./archive.js";
import { pictureAddress, scaleBar } from "./cards.js";
import { clamp, follow, h, percent } from "./dom.js";
import { request } from "./api.js";
import { problem } from "./notices.js";

const SMALLEST_DRAG = 6; // Screen pixels. Less is a click, which clears the region.

export function stage(card, options) {
  if (archive.kind === "image") return imageStage(card, options);
  return h(".plot", h("img", { src: pictureAddress(card), alt: "The query's curve" }));
}

function imageStage(card, { overlay, region, onRegion }) {
  const source = pictureAddress(card, { large: true, overlay });
  const image = h("img", { src: source, alt: "The query image", draggable: "false" });
  const element = h(".stage", image);
  // An <img> hides the reason for its failure, so ask again for the message.
  image.onerror = () =>
    request("picture", { id: card.id, upload: card.upload }).catch((error) =>
      element.replaceWith(problem(error)),
    );
  if (!card.frame) return element;

  const { width, height, databar, scale } = card.frame;
  const shownHeight = overlay ? height + databar : height;
  const box = h(".region", { hidden: true });
  const picturePart = h(
    ".above-bar",
    { style: { height: percent(height / shownHeight) } },
    box,
    scaleBar(scale),
  );
  element.style.setProperty("--aspect", width / shownHeight);
  element.append(picturePart);

  function drawBox([x, y, across, down]) {
    box.hidden = false;
    box.style.inset = [y / height, 1 - (x + across) / width, 1 - (y + down) / height, x / width]
      .map(percent)
      .join(" ");
  }

  function pixelAt({ clientX, clientY }) {
    const bounds = picturePart.getBoundingClientRect();
    const inPixels = (share, size) => Math.round(clamp(share, 0, 1) * size);
    return [
      inPixels((clientX - bounds.x) / bounds.width, width),
      inPixels((clientY - bounds.y) / bounds.height, height),
    ];
  }

  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const [x, y] = pixelAt(down);
    const regionTo = (event) => {
      const [toX, toY] = pixelAt(event);
      return [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
    };
    follow(
      down,
      (move) => drawBox(regionTo(move)),
      (up) => {
        box.hidden = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < SMALLEST_DRAG;
        onRegion(box.hidden ? null : regionTo(up).join());
      },
    );
  });
  if (region) drawBox(region.split(",").map(Number));
  return element;
}
