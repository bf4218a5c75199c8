// Labels for the items that have none, and how well that went on held-out items.

import { ask, columnNamed, holdOutChoice, metricChoice } from "../archive.js";
import { choice, h } from "../dom.js";
import { condition } from "../filters.js";
import { count, plural } from "../format.js";
import { cardList, countChoice } from "../hits.js";
import { empty, shown } from "../notices.js";
import { acceptButton, finding, labelOptions, predictable, share } from "../predictions.js";
import { amend, parameter } from "../route.js";
import { groupColumn } from "../writes.js";

const USUAL_COUNT = 24;
const LARGEST_CONFUSION = 30;

export function predictView() {
  const columns = predictable();
  if (!columns.length)
    return empty("There are no labels to predict. Make two groups under Teach, or ingest a sheet.");
  const partly = columns.filter((name) => columnNamed(name).missing);
  const labels = [parameter("labels"), groupColumn(), ...partly, ...columns].find((name) =>
    columns.includes(name),
  );
  const [k, only, unsure] = [parameter("k") ?? USUAL_COUNT, parameter("only"), parameter("unsure") != null];
  const found = ask("predict", "predict", { ...labelOptions(labels), k, only, unsure, where: condition() });
  const counts = found.value?.counts ?? [];
  const kinds = [...counts, ...(only == null || counts.some(([name]) => name === only) ? [] : [[only, 0]])];
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Predict"),
      choice("Labels", columns, labels, (name) => amend({ labels: name, only: null })),
      holdOutChoice(labels),
      h(
        ".controls",
        metricChoice(),
        choice(
          "Only",
          [["", "all"], ...kinds.map(([name, size]) => [name, `${name} (${count(size)})`])],
          only ?? "",
          (name) => amend({ only: name }),
        ),
        choice(
          "First",
          [
            ["", "surest"],
            ["1", "least sure"],
          ],
          unsure ? "1" : "",
          (value) => amend({ unsure: value }),
        ),
        countChoice(k),
      ),
    ),
    shown(".body.page", found, predictions),
  );
}

function predictions({ items, records, total, scale, confusion, notes }, { labels, where }) {
  // An estimate must not pass for a measurement, so numbers are only shown.
  const accepting = (words, pairs, options) =>
    scale !== "numbers" && acceptButton(words, labels, pairs, options);
  const describe = (card, index) => ({
    captionColumns: [],
    footer: finding(records[index], labels, scale),
    tools: accepting("Accept", [[card, records[index]]], { "aria-label": `Accept for ${card.id}` }),
  });
  const pairs = items.map((card, index) => [card, records[index]]);
  return [
    h(
      "section.panel.verdict",
      h(
        "div",
        notes.map((note) => h("p", note)),
      ),
      confusion && confusionTable(confusion),
    ),
    total
      ? [
          h(
            "header.toolbar",
            h(
              "h2",
              total > items.length && `${count(items.length)} of `,
              `${plural(total, "item")} without a label`,
            ),
            h(".controls", accepting(`Accept these ${count(items.length)}`, pairs)),
          ),
          cardList(
            items,
            describe,
            h(
              "span.finding",
              h("span", "prediction"),
              h("span", scale === "numbers" ? "interval" : "confidence"),
              h("span.members", "rests on"),
            ),
          ),
        ]
      : empty(
          `No item${where ? " that passes the filters" : ""} is left without a label. To predict for one item or file, open it under Search.`,
        ),
  ];
}

function confusionTable(rows) {
  const names = [...new Set([...rows.map(([label]) => label), ...rows.map(([, prediction]) => prediction)])];
  if (names.length > LARGEST_CONFUSION) return null;
  const line = (label) => {
    const own = new Map(
      rows.filter((row) => row[0] === label).map(([, prediction, size]) => [prediction, size]),
    );
    const all = [...own.values()].reduce((total, size) => total + size, 0);
    const cell = (name) =>
      h(
        "td.number",
        { class: name === label && "better", title: own.has(name) && share(own.get(name) / all) },
        own.has(name) && count(own.get(name)),
      );
    return h("tr", h("th", { title: label }, label), names.map(cell));
  };
  return h(
    ".confusion",
    h(
      "table",
      h(
        "tr",
        h("th", "Held out, taken for"),
        names.map((name) => h("th.number", { title: name }, name)),
      ),
      names.map(line),
    ),
  );
}
