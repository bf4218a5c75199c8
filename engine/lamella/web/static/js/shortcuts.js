// Keys that act on the whole page.
//
// Ctrl+Z has two meanings. In the box where the user is typing, it takes back that typing. Elsewhere it takes back
// a write that was made in this view. The browser's own undo must then stay out: it would edit some other box.

import { isTextBox } from "./dom.js";
import { route } from "./route.js";
import { clearSelection } from "./selection.js";
import { takeStep } from "./writes.js";

let typing, submitted;

addEventListener("beforeinput", ({ target }) => {
  if (typing?.box !== target) typing = { box: target, before: target.value };
  submitted = null;
});
addEventListener("submit", ({ target }) => ([typing, submitted] = [null, target]));

function wayOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  if (!(ctrlKey || metaKey) || altKey) return null; // AltGr counts as Ctrl+Alt.
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : code.replace("Key", ""); // As on a Greek keyboard.
  if (letter === "Z") return shiftKey ? "redo" : "undo";
  return letter === "Y" && ctrlKey ? "redo" : null;
}

const undoesTyping = (box, way) =>
  box.matches("textarea") || (typing?.box === box && (way === "redo" || box.value !== typing.before));

addEventListener("keydown", (event) => {
  const [{ target }, way] = [event, wayOf(event)];
  const [inBox, asking] = [isTextBox(target), document.querySelector("dialog")];
  if (event.key === "Escape" && !inBox && !asking && !target.closest("select")) clearSelection();
  if (!way || (inBox && undoesTyping(target, way))) return;
  event.preventDefault();
  if (!asking && !event.repeat && (!inBox || submitted?.contains(target))) takeStep(way, route.view);
});
