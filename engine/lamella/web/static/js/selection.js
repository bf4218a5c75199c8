// The items that are picked, which stay picked from view to view.

export const selected = new Set();
const listeners = [];

export const onSelection = (listener) => listeners.push(listener);

export function select(ids, wanted = true) {
  for (const id of ids) wanted ? selected.add(id) : selected.delete(id);
  document.querySelectorAll("[data-id]").forEach(mark);
  for (const listener of listeners) listener();
}

export const toggleSelected = (id) => select([id], !selected.has(id));
export const clearSelection = () => select([...selected], false);

/** Show whether the item of an element with `data-id` is picked. */
export function mark(element) {
  const picked = selected.has(element.dataset.id);
  element.classList.toggle("selected", picked);
  element.querySelector(".pick")?.setAttribute("aria-pressed", picked);
  return element;
}
