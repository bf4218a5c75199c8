// Places that are like a box: each as a crop, and outlined on its whole picture or that picture's heat map.

import { imageAddress } from "./archive.js";
import { image, picture, tileAspect } from "./cards.js";
import { h, toggle } from "./dom.js";
import { passing } from "./filters.js";
import { distanceText } from "./format.js";
import { cardList, gauge } from "./hits.js";
import { banners, empty } from "./notices.js";
import { amend, fresh, listed, parameter } from "./route.js";
import { onBox } from "./stage.js";

export const heatToggle = () =>
  toggle("Heat maps", parameter("heats") != null, () =>
    amend({ heats: parameter("heats") ? null : 1, heat: null }),
  );

export function placeList(
  { items, boxes, distances, notes },
  { collection, id, upload, pixel, region, version, where },
) {
  function describe(card, index) {
    const box = boxes[index];
    const flipped = listed("heat").includes(card.id); // From what the other places show.
    const heated = flipped !== (parameter("heats") != null);
    const flip = () =>
      amend({
        heat: flipped ? listed("heat").filter((other) => other !== card.id) : [...listed("heat"), card.id],
      });
    const src =
      heated && imageAddress("heat", { collection, id, upload, pixel, region, version, over: card.id });
    const onLeft = box[0] + box[2] / 2 < card.frame?.width / 2; // The scale bar then moves to the right.
    const outline = card.frame && h(".outline", { class: onLeft && "left", style: onBox(box, card.frame) });
    return {
      key: `${card.id} ${box}`,
      badge: index + 1,
      opens: () =>
        fresh("neighbours", {
          id: card.id,
          region: box.join(),
          k: parameter("k"),
          heats: parameter("heats"),
        }),
      shows: h(
        ".place",
        { style: { "grid-template-columns": `1fr ${tileAspect()}fr` } },
        image(imageAddress("crop", { collection, id: card.id, region: box.join(), version: card.version }), {
          class: "crop",
          loading: "lazy",
        }),
        picture(card, { src, over: outline }),
      ),
      // 0 is a copy, and about 1 is unrelated.
      footer: gauge(distanceText(distances[index]), Math.min(1, distances[index]), {
        title: `x, y, width, height: ${box.join(", ")}`,
      }),
      tools: h(
        "button.quiet",
        { "aria-label": `Heat map of place ${index + 1}`, "aria-pressed": String(heated), onclick: flip },
        "Heat",
      ),
    };
  }
  return [
    banners(notes),
    items.length ? cardList(items, describe) : empty(`No image${passing(where)} has such a place.`),
  ];
}
