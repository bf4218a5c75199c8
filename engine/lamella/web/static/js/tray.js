// The bar that appears when items are selected, and offers what can be done with them.

import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { current, link } from "./route.js";
import { clearSelection, selected } from "./selection.js";

export function drawTray() {
  const [a, b] = selected;
  const teaching = current().view === "teach";
  fill(
    document.getElementById("tray"),
    h("strong", `${count(selected.size)} selected`),
    selected.size === 1 && !teaching && h("span.hint", "Pick one more for a path"),
    selected.size === 1 && h("a.button", { href: link("neighbours", { id: a }) }, "Neighbours"),
    selected.size === 2 &&
      h("a.button.primary", { href: link("path", { a, b }), onclick: clearSelection }, "Path between"),
    !teaching && h("a.button", { href: link("teach") }, "Put in a group"),
    h("button.quiet", { onclick: clearSelection }, "Clear"),
  ).hidden = !selected.size;
}
