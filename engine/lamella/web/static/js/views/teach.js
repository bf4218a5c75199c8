// Put items in groups, and learn a distance that agrees with them.

import { archive, ask, columnNamed, heldApart, holdOutChoice, varies } from "../archive.js";
import { button, h } from "../dom.js";
import { groupList, newGroupForm } from "../groups.js";
import { lessonPanel } from "../lesson.js";
import { shown } from "../notices.js";
import { amended, link, listed, parameter, revise } from "../route.js";
import { groupColumn, learn, pending } from "../writes.js";
import { browseView } from "./browse.js";

export function teachView() {
  const column = groupColumn();
  const groups = ask("groups", "groups", { column });
  const names = archive.columns
    .filter(({ role, values }) => role === "attribute" && values)
    .map(({ name }) => name);
  const columnBox = h("input.code", {
    value: parameter("column") ?? column,
    placeholder: column,
    list: "columns",
    oninput: ({ target }) => revise({ column: [target.value], rename: null, as: null }),
  });
  return h(
    "section.teaching",
    h(
      ".work",
      parameter("learned")
        ? lessonPanel(parameter("learned"))
        : browseView({ picks: true, defaultSize: "small", captionColumns: [columnNamed(column)?.name] }),
    ),
    h(
      "aside.groups",
      h(
        "header",
        h("h2", "Groups"),
        h("label.field", h("span", "in column"), columnBox),
        h(
          "datalist",
          { id: "columns" },
          names.map((value) => h("option", { value })),
        ),
      ),
      newGroupForm(!groups.busy && groups.value?.refusal != null),
      shown(".list", groups, groupList),
      learnControls(),
    ),
  );
}

const USABLE_ROLES = ["attribute", "feature", "measurement"];

function learnControls() {
  const usable = () =>
    archive.columns.filter(
      (other) => other !== columnNamed(groupColumn()) && varies(other) && USABLE_ROLES.includes(other.role),
    );
  const without = () => listed("without").filter((name) => usable().includes(columnNamed(name)));
  const learning = pending.learning || archive.learning;
  const leaveOut = ({ name }) => {
    const onchange = ({ target }) =>
      revise({
        without: [...without().filter((other) => other !== name), ...(target.checked ? [name] : [])],
      });
    return h(
      "label.value",
      { key: name },
      h("input", {
        type: "checkbox",
        "aria-label": `Leave out ${name}`,
        checked: without().includes(name),
        onchange,
      }),
      h("span", name),
    );
  };
  return h(
    "footer",
    storedLessons(),
    usable().length > 0 &&
      h(
        "details",
        h("summary", `Leave out: ${without().join(", ") || "no column"}`),
        h(".options", usable().map(leaveOut)),
      ),
    h(
      ".buttons",
      holdOutChoice(groupColumn()),
      button(
        "Learn",
        () => learn({ column: groupColumn(), apart: heldApart(groupColumn()), without: without() }),
        {
          class: ["primary", learning && "waiting"],
          disabled: learning,
        },
      ),
    ),
  );
}

function storedLessons() {
  const entry = ({ name, notes }) =>
    h(
      "a.lesson",
      {
        key: name,
        title: notes.join("\n"),
        "aria-current": name === parameter("learned") && "true",
        ...link(() => amended({ learned: name, example: null })),
      },
      name,
      notes.length > 0 && h("small.alone", "out of date"),
    );
  const learned = archive.metrics.filter(({ kind }) => kind === "learned");
  return learned.length > 0 && h(".lessons", h("span", "Learned"), learned.map(entry));
}
