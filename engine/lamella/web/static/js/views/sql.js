// A read-only SQL box. Ids in its result show as thumbnails.

import { get, request } from "../api.js";
import { archive, hasPictures, labelColumns } from "../archive.js";
import { chip, neighboursLink, tile } from "../cards.js";
import { fill, h, toggle } from "../dom.js";
import { quoteName, quoteText } from "../filters.js";
import { plural, text } from "../format.js";
import { act, empty, load } from "../notices.js";
import { amend } from "../route.js";

function examples() {
  const id = quoteText(archive.first ?? "");
  const label = labelColumns()[0]?.name;
  const shown = label ? `, ${quoteName(label)}` : "";
  return Object.entries({
    Neighbours: `SELECT rank, id, distance${shown}\nFROM nearest(${id}, k := 12) JOIN items USING (id)\nORDER BY rank`,
    Farthest: `SELECT id, distance(${id}, id) AS distance\nFROM items\nORDER BY distance DESC LIMIT 12`,
    "Closest pairs":
      "SELECT q.id, n.id AS twin, n.distance\nFROM (FROM items LIMIT 1000) q, nearest(q.id, k := 1) n\n" +
      "WHERE q.id < n.id\nORDER BY n.distance LIMIT 12",
    Columns: "DESCRIBE items",
  });
}

export function sqlView() {
  const run = () => amend({ sql: editor.value });
  const editor = h("textarea.code", {
    "aria-label": "SQL",
    rows: 5,
    spellcheck: "false",
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(),
  });
  const example = ([name, sql]) => h("button.quiet", { onclick: () => ((editor.value = sql), run()) }, name);
  const result = h(".result");
  const controls = h(
    ".controls",
    h("button.primary", { onclick: run, title: "Ctrl+Enter" }, "Run"),
    h("span.hint", "Read-only. Examples:"),
    examples().map(example),
  );
  editor.value = examples()[0][1];
  let last = {};

  async function update(parameters, signal) {
    const sql = parameters.get("sql");
    if (!sql)
      return fill(result, empty("Beside DuckDB's own functions there are nearest, distance and path."));
    editor.value = sql;
    const asTiles = parameters.has("tiles");
    const onlyLayoutChanged = last.sql === sql && last.asTiles !== asTiles;
    await load(result, signal, async () => {
      last = { sql, asTiles, answer: onlyLayoutChanged ? last.answer : await get("sql", { sql }, signal) };
      return resultPanel(last);
    });
  }

  return { element: h("section.view", h(".body.page", editor, controls, result)), update };
}

function resultPanel({ sql, asTiles, answer }) {
  const cards = new Map(answer.items.map((card) => [card.id, card]));
  const canTile = hasPictures() && cards.size > 0;
  const size = plural(answer.rows.length, "row");
  return [
    h(
      "header.toolbar",
      h("h1", answer.more ? `The first ${size}` : size),
      h(
        ".controls",
        canTile && toggle("As a grid", asTiles, () => amend({ tiles: asTiles ? null : 1 })),
        h("button", { onclick: ({ target }) => act(target, () => download(sql)) }, "Download CSV"),
      ),
    ),
    canTile && asTiles ? tiles(answer, cards) : table(answer, cards),
  ];
}

function table({ columns, rows, ofIds }, cards) {
  const numeric = columns.map((_, at) => rows.some((row) => typeof row[at] === "number"));
  const item = (id) =>
    h(".item", hasPictures() && chip(cards.get(id)), h("a", { href: neighboursLink(id) }, id));
  const cell = (value, at) =>
    h(numeric[at] ? "td.number" : "td", ofIds[at] && value != null ? item(value) : text(value));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((name, at) => h(numeric[at] ? "th.number" : "th", name)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", row.map(cell))),
    ),
  );
}

function tiles({ columns, rows, ofIds }, cards) {
  const at = ofIds.indexOf(true);
  const captionColumns = columns.filter((_, index) => index !== at);
  const asTile = (row) => {
    const values = Object.fromEntries(columns.map((name, index) => [name, row[index]]));
    return row[at] != null && tile({ ...cards.get(row[at]), values }, { captionColumns });
  };
  return h(".hits", rows.map(asTile));
}

/** By way of a blob, so that a failure shows as a message and not as a broken file. */
async function download(sql) {
  const href = URL.createObjectURL(await (await request("csv", { sql })).blob());
  h("a", { href, download: "result.csv" }).click();
  URL.revokeObjectURL(href);
}
