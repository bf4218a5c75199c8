// Put items in groups, and learn a distance that agrees with them.

import { get, post } from "../api.js";
import { archive, varies } from "../archive.js";
import { chip } from "../cards.js";
import { choice, fill, h } from "../dom.js";
import { colourOf, count, plural } from "../format.js";
import { lessonPanel } from "../lesson.js";
import { act, ask, load } from "../notices.js";
import { amend, amended, current, redraw, remember } from "../route.js";
import { select, selected } from "../selection.js";
import { browseView } from "./browse.js";

const USUAL_COLUMN = "my_group";

// The columns and metrics that this page made, or that the user has agreed to change.
const approved = new Set();

/** Resolves to the answer, or to null if the user would rather not replace what is there. */
async function write(name, body, subject) {
  let answer;
  try {
    answer = await post(name, { ...body, confirmed: approved.has(subject) });
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!(await ask(error.message, "Replace"))) return null;
    answer = await post(name, { ...body, confirmed: true });
  }
  approved.add(subject);
  return answer;
}

const columnOf = (parameters) => parameters.get("column")?.trim() || USUAL_COLUMN;

export function teachView() {
  const grid = browseView((parameters) => ({
    picks: true,
    defaultSize: "small",
    captionColumns: [columnOf(parameters)],
  }));
  const [work, panel] = [h(".work"), h("aside.groups")];

  async function update(parameters, signal) {
    const column = columnOf(parameters);
    const groups = get("groups", { column }, signal);
    const drawn = load(panel, signal, async () => groupPanel(column, await groups, parameters));
    if (parameters.has("learned")) {
      await load(work, signal, async () => lessonPanel(parameters, (await groups).groups, signal));
    } else {
      if (!grid.element.isConnected) fill(work, grid.element).removeAttribute("aria-busy");
      await grid.update(parameters, signal);
    }
    await drawn;
  }

  return { element: h("section.teaching", work, panel), update };
}

function groupPanel(column, { groups, distinct }, parameters) {
  const assign = (button, group, ids = [...selected]) =>
    act(button, async () => {
      if (!ids.length) throw new Error("Select some items first: click them in the grid.");
      if (!(await write("assign", { column, group, ids }, `column ${column}`))) return;
      select(ids, false);
      redraw();
    });
  const member = (card) =>
    h(
      ".member",
      chip(card),
      h(
        "button.remove",
        { "aria-label": `Take ${card.id} out`, onclick: ({ target }) => assign(target, null, [card.id]) },
        "×",
      ),
    );
  const group = ({ name, count: size, items }, index) =>
    h(
      "section.group",
      { style: { "--colour": colourOf(index) } },
      h(
        "header",
        h("h3", { title: name }, name),
        h("small", count(size)),
        h(
          "button",
          { "aria-label": `Add to ${name}`, onclick: ({ target }) => assign(target, name) },
          "Add selected",
        ),
      ),
      h(
        ".members",
        items.map(member),
        size > items.length &&
          h(
            "a",
            { href: amended({ [`is.${column}`]: name, learned: null, at: null }) },
            `+${count(size - items.length)}`,
          ),
      ),
    );
  const create = h("button", "Create");
  const newName = h("input", {
    placeholder: "New group's name",
    "aria-label": "New group's name",
    required: true,
    pattern: ".*\\S.*",
  });
  const textColumns = archive.columns.filter(({ role, values }) => role === "attribute" && values);
  return [
    h(
      "header",
      h("h2", "Groups"),
      h(
        "label.field",
        h("span", "in column"),
        h("input.code", {
          value: column,
          list: "text-columns",
          onchange: ({ target }) => amend({ column: target.value, learned: null }),
        }),
      ),
      h(
        "datalist",
        { id: "text-columns" },
        textColumns.map(({ name }) => h("option", { value: name })),
      ),
    ),
    h(
      "form",
      { onsubmit: (event) => (event.preventDefault(), assign(create, newName.value)) },
      newName,
      create,
    ),
    h(
      ".list",
      groups.map(group),
      distinct > groups.length && h("p.hint", `And ${plural(distinct - groups.length, "smaller group")}.`),
      groups.length > 0 &&
        h("button.quiet", { onclick: ({ target }) => assign(target, null) }, "Ungroup selected"),
      groups.length < 2 &&
        h(
          "ol.steps",
          h("li", "Click items that belong together."),
          h("li", "Name them as a group. It is saved in the archive at once."),
          h("li", "With two groups or more, press Learn."),
        ),
    ),
    learnControls(column, groups.length > 1, parameters),
  ];
}

function learnControls(column, ready, parameters) {
  const name = `taught_${column}`;
  const learn = ({ target }) =>
    act(target, async () => {
      const apart = current().parameters.get("apart");
      const answer = await write("learn", { column, name, apart }, `metric ${name}`);
      if (!answer || !target.isConnected) return;
      amend({ learned: answer.metric });
    });
  // A specimen may well be named by a number.
  const batches = archive.columns
    .filter((other) => other.role === "attribute" && other.name !== column && varies(other))
    .map((other) => other.name);
  const apart = choice("Hold out by", [["", "item"], ...batches], parameters.get("apart") ?? "", (other) =>
    remember({ apart: other }),
  );
  apart.title =
    "Images of one specimen find each other easily. Holding out whole specimens gives an honest score.";
  return h(
    "footer",
    batches.length > 0 && apart,
    h("button.primary", { onclick: learn, disabled: !ready }, "Learn"),
  );
}
