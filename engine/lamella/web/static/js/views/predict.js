// Labels for the items that have none, and how well that went on held-out items.

import { ask, columnNamed, holdOutChoice, metricChoice } from "../archive.js";
import { choice, h } from "../dom.js";
import { condition, passing } from "../filters.js";
import { count, plural } from "../format.js";
import { cardList, countChoice } from "../hits.js";
import { empty, shown } from "../notices.js";
import { acceptButton, finding, labelOptions, predictable, share } from "../predictions.js";
import { amend, parameter, revise } from "../route.js";
import { selected } from "../selection.js";
import { groupColumn } from "../writes.js";

const USUAL_COUNT = 24;
const USUAL_CONFIDENCE = "90";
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

function predictions(answer, given) {
  const { items, records, all, scale, confusion, notes } = answer;
  const { labels } = given;
  // An estimate must not pass for a measurement, so numbers are only shown.
  const acceptable = scale !== "numbers" && columnNamed(labels)?.role === "attribute";
  const describe = (card, index) => ({
    captionColumns: [],
    footer: finding(records[index], labels, scale),
    tools:
      acceptable && acceptButton("Accept", labels, [all[index]], { "aria-label": `Accept for ${card.id}` }),
  });
  const heading = h(
    "span.finding",
    h("span", "prediction"),
    h("span", scale === "numbers" ? "interval" : "confidence"),
    h("span.members", "rests on"),
  );
  return [
    h(
      "section.panel.verdict",
      h(
        "div",
        notes.map((note) => h("p", note)),
      ),
      confusion && confusionTable(confusion),
    ),
    all.length
      ? [
          h(
            "header.toolbar",
            h(
              "h2",
              all.length > items.length && `${count(items.length)} of `,
              plural(all.length, "prediction"),
            ),
            h(".controls", acceptable && acceptButtons(labels, all, items.length)),
          ),
          cardList(items, describe, { heading }),
        ]
      : empty(whyNone(answer, given)),
  ];
}

function acceptButtons(labels, all, onShow) {
  const least = parameter("least") ?? USUAL_CONFIDENCE;
  const bar = least.trim() ? Number(least) : NaN;
  // As rounded on the page, so that an item which shows 90% passes 90.
  const sure = all.filter(({ confidence }) => confidence != null && Math.round(100 * confidence) >= bar);
  const picked = all.filter(({ id }) => selected().has(id));
  return [
    h(
      "label.field",
      h("span", "Confidence of at least"),
      h("input", {
        size: 3,
        inputmode: "decimal",
        value: least,
        oninput: ({ target }) => revise({ least: [target.value] }),
      }),
      h("span", "%"),
    ),
    acceptButton(`Accept ${count(sure.length)} confident`, labels, sure, { key: "sure" }),
    acceptButton(`Accept ${count(picked.length)} selected`, labels, picked, { key: "picked" }),
    acceptButton(`Accept ${count(onShow)} shown`, labels, all.slice(0, onShow), { key: "shown" }),
  ];
}

function whyNone({ unlabelled, withheld }, { where, only }) {
  if (!unlabelled)
    return `No item${passing(where)} is left without a label. To predict for one item or file, open it under Search.`;
  const lacking = `${plural(unlabelled, "item")} without a label`;
  return withheld === unlabelled
    ? `There is no prediction for the ${lacking}. The notes above say why.`
    : `Of the ${lacking}, none is predicted as ${only}. Choose “all” under Only.`;
}

/** Columns carry the numbers of the rows, since long labels would not fit across. */
function confusionTable(rows) {
  const names = [...new Set([...rows.map(([label]) => label), ...rows.map(([, prediction]) => prediction)])];
  if (names.length > LARGEST_CONFUSION) return null;
  const line = (label, at) => {
    const own = new Map(
      rows.filter((row) => row[0] === label).map(([, prediction, size]) => [prediction, size]),
    );
    const all = [...own.values()].reduce((total, size) => total + size, 0);
    const cell = (name) =>
      h(
        "td.number",
        {
          class: name === label && "better",
          title: own.has(name) && `${share(own.get(name) / all)} as ${name}`,
        },
        own.has(name) && count(own.get(name)),
      );
    return h("tr", h("th", `${at + 1}. ${label}`), names.map(cell));
  };
  const headings = names.map((name, at) => h("th.number", { title: name }, `${at + 1}.`));
  return h(".confusion", h("table", h("tr", h("th", "Held out, and taken for"), headings), names.map(line)));
}
