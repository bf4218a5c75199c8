// Every item, filtered and sorted.

import { archive, columnNames, hasPictures, labelColumns } from "../archive.js";
import { choice, fill, h } from "../dom.js";
import { condition } from "../filters.js";
import { count, plural } from "../format.js";
import { itemGrid } from "../grid.js";
import { load } from "../notices.js";
import { amend, amended, remember } from "../route.js";

const TILE_WIDTHS = { small: 140, medium: 210, large: 330 };
const TYPING_PAUSE = 200;

/** Teaching uses this view too. Its `options` go to each tile, and may depend on the parameters. */
export function browseView(options = () => ({})) {
  let timer;
  const search = h("input", {
    type: "search",
    placeholder: "Find an id",
    "aria-label": "Find an id",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(() => search.isConnected && amend({ search: search.value, at: null }), TYPING_PAUSE);
    },
  });
  const [title, controls, body] = [h("h1"), h(".controls"), h(".body")];

  async function update(parameters, signal) {
    const { defaultSize = "medium", ...cardOptions } = options(parameters);
    const sort = parameters.get("sort") ?? "";
    const descending = parameters.has("descending");
    const size = Object.hasOwn(TILE_WIDTHS, parameters.get("size")) ? parameters.get("size") : defaultSize;
    const arrow = descending ? "↓" : "↑";
    const reversed = { descending: descending ? null : 1, at: null };
    const heading = (name) =>
      name === sort
        ? h("a.active", { href: amended(reversed) }, `${name} ${arrow}`)
        : h("a", { href: amended({ sort: name, descending: null, at: null }) }, name);

    if (document.activeElement !== search) search.value = parameters.get("search") ?? "";
    fill(
      controls,
      choice("Sort", [["", "as ingested"], "id", ...columnNames()], sort, (name) =>
        amend({ sort: name, at: null }),
      ),
      h("button", { "aria-label": "Reverse the order", onclick: () => amend(reversed) }, arrow),
      hasPictures() && choice("Size", Object.keys(TILE_WIDTHS), size, (name) => amend({ size: name })),
    );
    const labels = labelColumns().map(({ name }) => name);
    await load(body, signal, async () => {
      const grid = await itemGrid(
        {
          query: { where: condition(parameters), search: parameters.get("search"), sort, descending },
          tileWidth: TILE_WIDTHS[size],
          start: Number(parameters.get("at")) || 0,
          onScroll: (at) => remember({ at: at || null }),
          title: heading,
          captionColumns: [...new Set([sort, ...labels])].filter((name) => name && name !== "id").slice(0, 2),
          ...cardOptions,
        },
        signal,
      );
      const all = plural(archive.count, "item");
      fill(title, grid.total === archive.count ? all : `${count(grid.total)} of ${all}`);
      return grid.element;
    });
  }

  return { element: h("section.view", h("header.toolbar", title, search, controls), body), update };
}
