// The address holds the whole state of a view, typed text included: #/view?parameters.
//
// Some parameters go along from view to view. A view's own are kept, and come back with its tab.

import { repaint } from "./paint.js";
import { keep, recall } from "./session.js";

const WRITE_PAUSE = 250; // Browsers refuse to change the address much more often.

export const isFilter = (key) => /^(where$|is\.|empty\.|min\.|max\.)/.test(key);
const isShared = (key) =>
  isFilter(key) || ["collection", "metric", "column", "apart", "without"].includes(key);

/** `visits` counts the steps through the history. `usual` is what an address means where it is silent. */
export const route = { view: "", parameters: new URLSearchParams(), visits: 0, usual: {} };
export const parameter = (key) => route.parameters.get(key);
export const listed = (key) => route.parameters.getAll(key);

let timer;

function build(view, entries, changes = {}) {
  const parameters = new URLSearchParams(entries);
  for (const [key, values] of Object.entries(changes)) {
    parameters.delete(key);
    const given = Array.isArray(values) ? values : [values].filter((value) => value != null && value !== "");
    for (const value of given) parameters.append(key, value);
  }
  return `#/${view}${parameters.size ? "?" : ""}${parameters}`;
}

const collection = () => parameter("collection") ?? route.usual.collection;
const own = () => [...route.parameters].filter(([key]) => !isShared(key));
// Whoever uses the default metric goes on with the default, even if that changes.
const shared = () =>
  [...route.parameters].filter(
    ([key, value]) => isShared(key) && (key !== "metric" || value !== route.usual.metric),
  );
const ownKey = (view, name) => (view === "sql" ? [view] : [view, name]);

/** The address of another view, begun afresh. In `changes`, null removes a parameter and an array repeats it. */
export function fresh(view, changes = {}) {
  const elsewhere = (changes.collection ?? collection()) !== collection();
  if (!elsewhere) changes = { ...changes, collection: parameter("collection") };
  return build(view, elsewhere ? (recall("shared", changes.collection) ?? []) : shared(), changes);
}

/** The address of a view as it was left. */
export function resumed(view, changes = {}) {
  const name = changes.collection ?? collection();
  const here = view === route.view && (name === collection() || view === "sql");
  const left = Object.entries(
    Object.groupBy(here ? own() : (recall(...ownKey(view, name)) ?? []), ([key]) => key),
  );
  return fresh(view, {
    ...Object.fromEntries(left.map(([key, pairs]) => [key, pairs.map(([, value]) => value)])),
    ...changes,
  });
}

export const amended = (changes) => build(route.view, route.parameters, changes);

/** A link's properties. Its address is worked out again at the click, which may just have entered a filter. */
export function link(address) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(address());
  };
  return { href: address(), onclick };
}

export function go(hash) {
  if (timer) write();
  if (hash !== location.hash) history.pushState(null, "", hash);
  arrive();
}

export const amend = (changes) => go(amended(changes));

/** Change the address, with no entry in the history. */
export function note(changes) {
  read(amended(changes));
  if (!timer) write();
}

export const revise = (changes) => (note(changes), repaint());

function write() {
  clearTimeout(timer);
  const hash = amended({});
  timer = hash === location.hash ? null : setTimeout(write, WRITE_PAUSE);
  if (timer) history.replaceState(null, "", hash);
}

function read(hash) {
  const [, view, query] = hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  Object.assign(route, { view: view || "browse", parameters: new URLSearchParams(query) });
}

function keepView() {
  keep(own(), ...ownKey(route.view, collection()));
  keep(shared(), "shared", collection());
}

function arrive() {
  clearTimeout(timer);
  timer = null;
  keepView();
  read(location.hash);
  route.visits++;
  repaint();
}

addEventListener("popstate", arrive);
read(location.hash);
