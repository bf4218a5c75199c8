// Groups of copies. The page selects them; removing is left to the command line, since it cannot be undone.

import { ask, currentMetric, hasPictures, metricChoice } from "../archive.js";
import { button, h } from "../dom.js";
import { condition } from "../filters.js";
import { count, distanceText } from "../format.js";
import { cardList } from "../hits.js";
import { empty, shown } from "../notices.js";
import { amend, parameter } from "../route.js";
import { select } from "../selection.js";

export function duplicatesView() {
  const within = parameter("within");
  const found = ask("duplicates", "duplicates", { within, metric: currentMetric(), where: condition() });
  const box = h("input", {
    size: 11,
    inputmode: "decimal",
    placeholder: "copies only",
    value: within,
    onchange: ({ target }) => amend({ within: target.value }),
  });
  return h(
    "section.view",
    h(
      "header.toolbar",
      h("h1", "Duplicates"),
      h(
        "label.field",
        { title: "Joins all items that steps of at most this distance connect." },
        h("span", "Within a distance of"),
        box,
      ),
      h(
        ".controls",
        metricChoice(),
        button("Select the copies", () => select(found.value.copies), {
          disabled: found.busy || !found.value?.copies.length,
        }),
      ),
    ),
    shown(".body.page", found, copies),
  );
}

function copies({ items, records, groups, copies: ids, notes }) {
  if (!groups) return empty("No item is a copy of another.");
  const recordOf = new Map(records.map((record) => [record.id, record]));
  const copied = new Set(records.filter(({ id, original }) => id !== original).map(({ original }) => original));
  const describe = ({ id }) => {
    const { group, original, distance } = recordOf.get(id);
    const at = distance == null ? "" : ` at ${distanceText(distance)}`;
    const role = id !== original ? `copy${at}` : copied.has(id) ? "original" : `similar${at}`;
    return {
      footer: h(
        "span.distance",
        !hasPictures() && h("b", group),
        h("span", { class: id === original && "active" }, role),
      ),
    };
  };
  const byGroup = Map.groupBy(items, ({ id }) => recordOf.get(id).group);
  return [
    h(
      "p.lead",
      notes.map((note) => `${note} `),
      items.length < ids.length + groups && `The first ${count(items.length)} items are shown. `,
      ids.length > 0 && "`lamella duplicates --remove` removes the copies, and keeps their labels.",
    ),
    hasPictures()
      ? h(
          ".copies",
          [...byGroup.values()].map((cards) =>
            h("section.panel", { key: cards[0].id }, cardList(cards, describe)),
          ),
        )
      : cardList(items, describe, h("span.distance", "group")),
  ];
}
