// The address holds the whole state of a view: #/view?parameters.

export function current() {
  const [, view, query] = location.hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  return { view: view || "browse", parameters: new URLSearchParams(query) };
}

export const isFilter = (key) => /^(where$|is\.|min\.|max\.)/.test(key);

/** The address of another view. The filters and the metric come along. */
export function link(view, changes = {}) {
  const kept = [...current().parameters].filter(([key]) => isFilter(key) || key === "metric");
  return build(view, new URLSearchParams(kept), changes);
}

/** The address of this view with some parameters changed. Null removes one, and an array repeats it. */
export function amended(changes) {
  const { view, parameters } = current();
  return build(view, parameters, changes);
}

/** Show the present address again, with the archive as it is now. */
export const redraw = () => dispatchEvent(new Event("hashchange"));

export function go(hash) {
  if (hash === location.hash) redraw();
  else location.hash = hash;
}

export const amend = (changes) => go(amended(changes));

/** Note something in the address without a new view or an entry in the history. */
export const remember = (changes) => history.replaceState(null, "", amended(changes));

function build(view, parameters, changes) {
  for (const [key, values] of Object.entries(changes)) {
    parameters.delete(key);
    const given = Array.isArray(values) ? values : [values].filter((value) => value != null && value !== "");
    for (const value of given) parameters.append(key, value);
  }
  return `#/${view}${parameters.size ? "?" : ""}${parameters}`;
}
