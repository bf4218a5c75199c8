// Builds elements. Text goes in only as text nodes, so nothing from an archive is ever parsed as HTML.

/** h("a.tile", { href, onclick, style: { width: "50%" } }, ...children). Null and false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value == null || value === false) continue;
    if (name === "style") {
      for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A labelled drop-down. An option is a value, or [value, text]. */
export function choice(label, options, current, onchange) {
  const entries = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const select = h(
    "select",
    { "aria-label": label, onchange: () => onchange(select.value) },
    entries.map(([value, text]) => h("option", { value, selected: String(value) === String(current) }, text)),
  );
  return h("label.field", h("span", label), select);
}

export function toggle(text, pressed, onclick) {
  return h("button", { "aria-pressed": String(pressed), onclick }, text);
}

/** Follow a drag that began with this pointerdown, until the button is released. */
export function follow(down, onMove, onEnd) {
  const target = down.currentTarget;
  const dragging = new AbortController();
  const options = { signal: dragging.signal };
  const end = (event) => {
    dragging.abort();
    onEnd(event);
  };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", onMove, options);
  target.addEventListener("pointerup", end, options);
  target.addEventListener("pointercancel", end, options);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const percent = (share) => `${100 * share}%`;
