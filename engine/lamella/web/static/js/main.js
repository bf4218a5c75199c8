// Shows the view that the address names.
//
// A view is a function that makes its elements and returns { element, update(parameters, signal) }.
// The signal aborts when the address changes again.

import { archive, hasPictures, refreshArchive } from "./archive.js";
import { fill, h } from "./dom.js";
import { drawFilters } from "./filters.js";
import { plural } from "./format.js";
import { problem } from "./notices.js";
import { current, link } from "./route.js";
import { clearSelection, onSelection } from "./selection.js";
import { drawTray } from "./tray.js";
import { acceptFiles } from "./upload.js";
import { browseView } from "./views/browse.js";
import { mapView } from "./views/map.js";
import { neighboursView } from "./views/neighbours.js";
import { pathView } from "./views/path.js";
import { sqlView } from "./views/sql.js";
import { teachView } from "./views/teach.js";

const VIEWS = new Map([
  ["browse", { make: browseView, tab: "Browse", filters: true }],
  ["neighbours", { make: neighboursView, filters: true }],
  ["path", { make: pathView }],
  ["map", { make: mapView, tab: "Map", filters: true }],
  ["teach", { make: teachView, tab: "Teach", filters: true }],
  ["sql", { make: sqlView, tab: "SQL" }],
]);

const byId = (id) => document.getElementById(id);
let showing = new AbortController();
let mounted = {};

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const { view, parameters } = current();
  const name = VIEWS.has(view) ? view : "browse";
  try {
    await refreshArchive(signal);
    drawShell(name, parameters);
    if (!archive.count) throw new Error("The archive holds no items. Add some with `lamella ingest`.");
    if (mounted.name !== name) {
      mounted = { name, ...VIEWS.get(name).make() };
      fill(byId("view"), mounted.element);
    }
    await mounted.update(parameters, signal);
  } catch (error) {
    if (signal.aborted) return;
    mounted = {};
    fill(byId("view"), problem(error));
  }
}

function drawShell(name, parameters) {
  const subject = parameters.get("id") ?? parameters.get("name") ?? VIEWS.get(name).tab ?? "Path";
  const noun = { image: "image", curve: "curve" }[archive.kind] ?? "row";
  const tab = ([key, view]) =>
    view.tab && h("a", { href: link(key), "aria-current": key === name && "page" }, view.tab);
  document.title = `${subject} · ${archive.name} · Lamella`;
  fill(byId("tabs"), [...VIEWS].map(tab));
  fill(byId("archive"), h("strong", archive.name), plural(archive.count, noun));
  byId("open-file").hidden = !hasPictures();
  byId("filters").hidden = byId("show-filters").hidden = !VIEWS.get(name).filters;
  drawFilters(byId("filters"), parameters);
  drawTray();
}

addEventListener("hashchange", show);
// Coming back from a terminal is when another process is most likely to have changed the archive.
addEventListener("focus", () =>
  refreshArchive().then(
    (changed) => changed && show(),
    () => {},
  ),
);
addEventListener(
  "keydown",
  (event) => event.key === "Escape" && !event.target.closest("dialog") && clearSelection(),
);
byId("show-filters").onclick = ({ target }) => (target.ariaPressed = target.ariaPressed === "false");
onSelection(drawTray);
acceptFiles();
show();
