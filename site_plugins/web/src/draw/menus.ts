// Renders the menus inside a View: standalone, or in the column headers of a file's preview.
import { createElement } from "../dom";
import type { Menu, Preview, Settings } from "../types";
import { renderScrollableTable, renderTableRow } from "./table";

const renderSelect = (menu: Menu, attributes: Record<string, string> = {}) =>
  createElement(
    "select",
    { autocomplete: "off", name: menu.name, ...attributes },
    ...menu.options.map(([value, text]) =>
      createElement("option", { value, selected: value === menu.value }, text),
    ),
  );

export const renderMenu = (menu: Menu) =>
  createElement(
    "label",
    { class: "bco-control" },
    createElement("span", {}, menu.label),
    renderSelect(menu),
  );

export function renderPreview({ title, menus, cells: columns }: Preview) {
  const headerCells = menus.map((menu) =>
    createElement(
      "th",
      { scope: "col", "data-value": menu.value },
      createElement("span", {}, menu.label || "(no name)"),
      renderSelect(menu, { "data-column": menu.label, "aria-label": `${title}: ${menu.label}` }),
    ),
  );
  const rows = (columns[0] ?? []).map((_, rowIndex) => columns.map((column) => column[rowIndex]));
  const table = renderScrollableTable(
    title,
    createElement("thead", {}, createElement("tr", {}, ...headerCells)),
    createElement("tbody", {}, ...rows.map((cells) => renderTableRow("td", cells))),
  );
  return createElement("div", {}, createElement("strong", {}, title), table);
}

/** Returns the changes to `settings` for the option that is selected in `select`. */
export function getMenuChanges(select: HTMLSelectElement, settings: Settings) {
  const { name, value } = select;
  const { column } = select.dataset;
  if (column === undefined) return { [name]: value };
  // The menus of a preview share one setting: a JSON object keyed by column name.
  return { [name]: JSON.stringify({ ...JSON.parse(String(settings[name])), [column]: value }) };
}
