// The list of a column's groups, and what can be done to them.

import { archive, send } from "./archive.js";
import { chip } from "./cards.js";
import { groupColour, keepColour } from "./colours.js";
import { button, h, quiet } from "./dom.js";
import { count, plural } from "./format.js";
import { toast } from "./notices.js";
import { amended, link, listed, parameter, revise, route } from "./route.js";
import { select, selected, selectListed } from "./selection.js";
import { assign, groupColumn, pending } from "./writes.js";

/** Resolves to whether it was done. The selection is kept otherwise. */
async function assignSelected(column, group) {
  const [ids, { collection }] = [[...selected()], archive];
  if (!ids.length) return (toast(new Error("Select some items first: click them in the grid.")), false);
  const done = await assign({ column, group, ids });
  if (done) select(ids, false, collection);
  return done != null;
}

export function newGroupForm(refused) {
  async function onsubmit(event) {
    event.preventDefault();
    const name = parameter("group");
    if (!pending.writes && (await assignSelected(groupColumn(), name)) && parameter("group") === name)
      revise({ group: null });
  }
  const name = h("input", {
    placeholder: "New group's name",
    "aria-label": "New group's name",
    required: true,
    pattern: ".*\\S.*",
    value: parameter("group"),
    oninput: ({ target }) => revise({ group: target.value }),
  });
  return h("form", { onsubmit }, name, h("button", { disabled: refused }, "Create"));
}

export function groupList(answer) {
  const { column, groups, distinct, refusal } = answer;
  const byName = groups.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return [
    refusal && h("p.hint", `${refusal} You can learn from them, or name another column.`),
    (answer.renamable ? byName : groups).map((group) => groupPanel(group, answer)),
    distinct > groups.length && h("p.hint", `And ${plural(distinct - groups.length, "more group")}.`),
    groups.length > 0 && !refusal && quiet("Ungroup selected", () => assignSelected(column, null)),
    groups.length < 2 &&
      !refusal &&
      h(
        "ol.steps",
        h("li", "Click items that belong together. Shift-click selects a range."),
        h("li", "Name them as a group. It is saved in the archive at once."),
        h("li", "With two groups or more, press Learn."),
      ),
  ];
}

function groupPanel({ name, count: size, items }, { column, refusal, renamable }) {
  const member = (card) =>
    h(
      ".member",
      { key: card.id },
      chip(card),
      !refusal &&
        button("×", () => assign({ column, ids: [card.id] }), {
          class: "remove",
          "aria-label": `Take ${card.id} out`,
        }),
    );
  const action = (text, label, onclick) => quiet(text, onclick, { "aria-label": label });
  const showAll = () =>
    amended({ [`is.${column}`]: [name], [`empty.${column}`]: null, learned: null, at: null });
  return h(
    "section.group",
    { key: name, style: { "--colour": groupColour(column, name) } },
    h(
      "header",
      parameter("rename") === name
        ? renameForm(column, name)
        : [
            h("h3", { title: name }, name),
            h("small", count(size)),
            !refusal &&
              button("Add selected", () => assignSelected(column, name), { "aria-label": `Add to ${name}` }),
          ],
    ),
    h(
      ".members",
      items.map(member),
      size > items.length && h("a.more", link(showAll), `+${count(size - items.length)}`),
    ),
    h(
      "footer",
      action("Select", `Select the members of ${name}`, () =>
        selectListed(send("members", { column, group: name })),
      ),
      !refusal && renamable && action("Rename", `Rename ${name}`, () => revise({ rename: name, as: [name] })),
      !refusal && action("Delete", `Delete ${name}`, () => assign({ column, whole: name })),
    ),
  );
}

function renameForm(column, name) {
  const close = () => revise({ rename: null, as: null });
  async function onsubmit(event) {
    event.preventDefault();
    const [group, filter] = [parameter("as").trim(), `is.${column}`];
    if (group === name) return close();
    keepColour(column, name, group);
    if (pending.writes || !(await assign({ column, whole: name, group }))) return;
    if (route.view === "teach") close();
    revise({ [filter]: listed(filter).map((value) => (value === name ? group : value)) });
  }
  const box = h("input", {
    "aria-label": `New name of ${name}`,
    required: true,
    pattern: ".*\\S.*",
    value: parameter("as"),
    oninput: ({ target }) => revise({ as: [target.value] }),
    onkeydown: ({ key }) => key === "Escape" && close(),
    placed: (element, isNew) => isNew && (element.focus(), element.select()),
  });
  return h("form", { onsubmit }, box, h("button", "Save"), quiet("Cancel", close));
}
