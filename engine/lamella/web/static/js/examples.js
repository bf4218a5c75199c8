// Thumbs up and down. The examples are in the address, so each click is a step that Back takes back.

import { ask } from "./archive.js";
import { chip } from "./cards.js";
import { button, h, quiet } from "./dom.js";
import { count } from "./format.js";
import { amend, listed, parameter } from "./route.js";
import { selectOnly } from "./selection.js";
import { filesHere, pixelSizeOf } from "./upload.js";

const SIDES = { like: "More like", unlike: "Less like" };

export function examples() {
  const files = parameter("together") ? filesHere().filter((file) => file !== parameter("upload")) : [];
  const pixels = files.map((file) => pixelSizeOf(file) ?? "");
  return { like: listed("like"), unlike: listed("unlike"), files, pixels };
}

export function exampleCount() {
  const { like, unlike, files } = examples();
  const more = like.length + files.length;
  return [more > 0 && ` and ${count(more)} more`, unlike.length > 0 && `, unlike ${count(unlike.length)}`];
}

/** With no side, the item is an example no more. */
function judge(id, side) {
  const changed = (key) => [...listed(key).filter((other) => other !== id), ...(key === side ? [id] : [])];
  amend({ like: changed("like"), unlike: changed("unlike") });
}

export const thumbs = ({ id }) =>
  Object.entries(SIDES).map(([side, words]) =>
    h("button.thumb", {
      key: side,
      class: side,
      title: `${words} this`,
      "aria-label": `${words} ${id}`,
      onclick: () => judge(id, side),
    }),
  );

export function exampleLists() {
  const member = (card) =>
    h(
      ".member",
      { key: card.id },
      chip(card),
      button("×", () => judge(card.id), { class: "remove", "aria-label": `Drop the example ${card.id}` }),
    );
  const list = ([side, words]) => {
    const ids = listed(side);
    if (!ids.length) return null;
    const items = ask(side, "cards", { ids }).value?.items ?? [];
    const all = quiet("Select", () => selectOnly(items.map(({ id }) => id)), {
      "aria-label": `Select the examples: ${words}`,
    });
    return h(
      "section.panel",
      { key: side },
      h("h2", words, h("small", count(ids.length)), all),
      h(".members", items.map(member)),
    );
  };
  return Object.entries(SIDES).map(list);
}
