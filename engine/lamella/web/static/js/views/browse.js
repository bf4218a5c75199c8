// Every item, filtered and sorted.

import { archive, ask, columnNames, hasPictures, labelColumns, send } from "../archive.js";
import { button, choice, h } from "../dom.js";
import { condition } from "../filters.js";
import { count, plural } from "../format.js";
import { itemGrid, PAGE } from "../grid.js";
import { shown } from "../notices.js";
import { amend, amended, link, parameter, revise } from "../route.js";
import { selectListed } from "../selection.js";

const TILE_WIDTHS = { small: 140, medium: 210, large: 330 };

const currentQuery = () => ({
  where: condition(),
  search: parameter("search"),
  sort: parameter("sort"),
  descending: parameter("descending") != null,
});

const listAll = async () => send("ids", currentQuery());

/** Teaching uses this view too. Its `cardOptions` go to each tile. */
export function browseView({ defaultSize = "medium", ...cardOptions } = {}) {
  const query = currentQuery();
  const { sort, descending } = query;
  const size = Object.hasOwn(TILE_WIDTHS, parameter("size")) ? parameter("size") : defaultSize;
  const arrow = descending ? "↓" : "↑";
  const reversed = { descending: descending ? null : 1, at: null };
  const heading = (name) =>
    h(
      "a",
      {
        class: name === sort && "active",
        ...link(() => amended(name === sort ? reversed : { sort: name, descending: null, at: null })),
      },
      name,
      name === sort && ` ${arrow}`,
    );
  const labels = labelColumns().map(({ name }) => name);
  const captionColumns = [...new Set([sort, ...labels])].filter((name) => name && name !== "id").slice(0, 2);
  const first = ask("items", "items", { ...query, limit: PAGE });
  const [total, all] = [first.value?.total, plural(archive.count, "item")];
  return h(
    "section.view",
    h(
      "header.toolbar",
      h(
        "h1.total",
        total == null || first.error ? "" : total === archive.count ? all : `${count(total)} of ${all}`,
      ),
      h("input", {
        type: "search",
        placeholder: "Find text",
        "aria-label": "Find text in an id or any column",
        value: query.search,
        oninput: ({ target }) => revise({ search: target.value, at: null }),
      }),
      h(
        ".controls",
        button("Select all", () => selectListed(listAll())),
        choice("Sort", [["", "as ingested"], "id", ...columnNames()], sort ?? "", (name) =>
          amend({ sort: name, at: null }),
        ),
        h("button", { "aria-label": "Reverse the order", onclick: () => amend(reversed) }, arrow),
        hasPictures() && choice("Size", Object.keys(TILE_WIDTHS), size, (name) => amend({ size: name })),
      ),
    ),
    shown(".body", first, (value, given) =>
      itemGrid(value, given, {
        tileWidth: TILE_WIDTHS[size],
        title: heading,
        captionColumns,
        ...cardOptions,
      }),
    ),
  );
}
