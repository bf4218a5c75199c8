// The items that are picked in each collection. They stay picked from view to view, and through a reload.

import { archive } from "./archive.js";
import { plural } from "./format.js";
import { toast } from "./notices.js";
import { repaint } from "./paint.js";
import { keep, recall } from "./session.js";

const sets = new WeakMap();
let anchor;

/** A new set after each change. */
export function selected(collection = archive.collection) {
  const ids = recall("selection", collection) ?? keep([], "selection", collection);
  if (!sets.has(ids)) sets.set(ids, new Set(ids));
  return sets.get(ids);
}

export function select(ids, wanted = true, collection = archive.collection) {
  const changed = new Set(selected(collection));
  for (const id of ids) wanted ? changed.add(id) : changed.delete(id);
  keep([...changed], "selection", collection);
  repaint();
}

/** Replaces the selection, since items that were picked earlier may not be on show. */
export function selectOnly(ids, collection = archive.collection) {
  const wanted = new Set(ids);
  const dropped = [...selected(collection)].filter((id) => !wanted.has(id));
  select(dropped, false, collection);
  select(ids, true, collection);
  if (dropped.length)
    toast(`This replaced an earlier selection of ${plural(dropped.length, "other item")}.`, [
      "Add it again",
      () => select(dropped, true, collection),
    ]);
}

/** For ids that the server has yet to list. They replace the selection, unless this `adds` them. */
export function selectListed(listing, { adds } = {}) {
  const { collection } = archive;
  return listing.then(
    ({ ids }) => (adds ? select(ids, true, collection) : selectOnly(ids, collection)),
    toast,
  );
}

/**
 * A click on an item. With Shift, it picks all from the last one clicked in the same list.
 * `place` is { list, index }, and a list is { key, slice(from, to) }, which resolves to { ids }.
 */
export function pick(id, { shiftKey }, place) {
  if (shiftKey && place && anchor?.list.key === place.list.key) {
    const [from, to] = [Math.min(anchor.index, place.index), Math.max(anchor.index, place.index)];
    selectListed(place.list.slice(from, to + 1), { adds: true });
  } else {
    select([id], !selected().has(id));
  }
  anchor = place;
}

/** A list of cards that are all at hand. */
export function listOf(cards) {
  const ids = cards.map(({ id }) => id);
  return { key: ids.join("\n"), slice: async (from, to) => ({ ids: ids.slice(from, to) }) };
}

export function clearSelection() {
  const [ids, { collection }] = [[...selected()], archive];
  if (!ids.length) return;
  anchor = null;
  select(ids, false);
  if (ids.length > 2)
    toast(`${plural(ids.length, "item")} are no longer selected.`, [
      "Select again",
      () => select(ids, true, collection),
    ]);
}
