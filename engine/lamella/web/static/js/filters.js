// The side bar, and the SQL condition that its state in the address stands for.

import { archive, varies } from "./archive.js";
import { fill, h, percent } from "./dom.js";
import { count, text } from "./format.js";
import { amend, current, isFilter } from "./route.js";

const OPEN_AT_FIRST = 4;
const SHORT_LIST = 8;
const opened = new Map();
const expanded = new Set();

export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (value) => `'${value.replaceAll("'", "''")}'`;

export function condition(parameters) {
  const terms = [];
  for (const key of new Set(parameters.keys())) {
    const [, test, name] = key.match(/^(is|min|max)\.(.*)$/s) ?? [];
    const values = parameters.getAll(key);
    if (test === "is") {
      terms.push(`${quoteName(name)}::VARCHAR IN (${values.map(quoteText).join(", ")})`);
    } else if (test) {
      const bound = /^-?[\d.]+(e[-+]?\d+)?$/i.test(values[0]) ? values[0] : `${quoteText(values[0])}::DATE`;
      const side = bound === values[0] ? quoteName(name) : `${quoteName(name)}::DATE`;
      terms.push(`${side} ${test === "min" ? ">=" : "<="} ${bound}`);
    }
  }
  const written = parameters.get("where")?.trim();
  if (written) terms.push(terms.length ? `(${written}\n)` : written);
  return terms.join(" AND ");
}

export function drawFilters(element, parameters) {
  const active = [...parameters.keys()].filter(isFilter);
  const reset = () => change(Object.fromEntries(active.map((key) => [key, null])));
  const useful = archive.columns.filter((column) => varies(column) || inUse(column));
  const focused = document.activeElement.closest("#filters [data-key]")?.dataset.key;
  const scrolled = element.scrollTop;
  fill(
    element,
    h("header", h("h2", "Filters"), active.length > 0 && h("button.quiet", { onclick: reset }, "Reset")),
    h("input.code", {
      "aria-label": "SQL condition",
      "data-key": "where",
      placeholder: "Any SQL condition",
      spellcheck: "false",
      value: parameters.get("where"),
      onchange: (event) => change({ where: event.target.value }),
    }),
    useful.map((column, index) => section(column, index, parameters)),
  );
  element.scrollTop = scrolled;
  [...element.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === focused)?.focus();
}

const change = (changes) => amend({ ...changes, at: null });
const inUse = ({ name }) => ["is", "min", "max"].some((test) => current().parameters.has(`${test}.${name}`));

function section(column, index, parameters) {
  return h(
    "details",
    {
      open: inUse(column) || (opened.get(column.name) ?? index < OPEN_AT_FIRST),
      ontoggle: (event) => opened.set(column.name, event.target.open),
    },
    h(
      inUse(column) ? "summary.active" : "summary",
      { title: `${column.name} (${column.role})` },
      column.name,
    ),
    column.values ? valueList(column, parameters) : range(column, parameters),
  );
}

function valueList(column, parameters) {
  const key = `is.${column.name}`;
  const chosen = parameters.getAll(key);
  const most = Math.max(1, ...column.values.map(([, number]) => number));
  const whole = expanded.has(column.name) || column.values.length <= SHORT_LIST + 1;
  const listed = column.values.filter(
    ([value], index) => whole || index < SHORT_LIST || chosen.includes(value),
  );
  const expand = () => {
    expanded.add(column.name);
    drawFilters(document.getElementById("filters"), parameters);
  };
  const entry = ([value, number]) =>
    h(
      "label.value",
      { title: value, style: { "--share": percent(number / most) } },
      h("input", {
        type: "checkbox",
        "data-key": `${key}=${value}`,
        checked: chosen.includes(value),
        onchange: ({ target }) =>
          change({ [key]: target.checked ? [...chosen, value] : chosen.filter((other) => other !== value) }),
      }),
      h("span", value),
      h("small", count(number)),
    );
  return [
    listed.map(entry),
    !whole && h("button.quiet", { onclick: expand }, `${count(column.distinct - listed.length)} more`),
    whole && column.distinct > listed.length && h("small", "Use a SQL condition for the rarer values."),
  ];
}

function range(column, parameters) {
  const [low, high] = ["min", "max"].map((side) => parameters.get(`${side}.${column.name}`));
  const bound = (side, value) =>
    h("input", {
      type: column.scale === "time" ? "text" : "number",
      step: "any",
      "aria-label": `${side} ${column.name}`,
      "data-key": `${side}.${column.name}`,
      placeholder: column.scale === "time" ? column[side]?.slice(0, 10) : text(column[side]),
      value,
      onchange: (event) => change({ [`${side}.${column.name}`]: event.target.value }),
    });
  const bins = column.histogram ?? [];
  const edge = (index) => column.min + ((column.max - column.min) * index) / bins.length;
  const bar = (number, index) => {
    const outside = (low && edge(index + 1) < Number(low)) || (high && edge(index) > Number(high));
    return h(outside ? "i.outside" : "i", {
      style: { height: percent(Math.sqrt(number / Math.max(...bins))) },
    });
  };
  return [
    bins.length > 0 && h(".histogram", bins.map(bar)),
    h(".range", bound("min", low), bound("max", high)),
  ];
}
