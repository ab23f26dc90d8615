// Renders data tables.
import { createElement } from "../dom";
import type { Table } from "../types";

export const renderTableRow = (cellTag: "th" | "td", cells: string[]) =>
  createElement("tr", {}, ...cells.map((cell) => createElement(cellTag, {}, cell)));

/** Returns a table of `sections` in a focusable container, so the keyboard can scroll it. */
export const renderScrollableTable = (label: string, ...sections: HTMLElement[]) =>
  createElement(
    "div",
    { class: "bco-table", tabindex: 0, role: "group", "aria-label": label },
    createElement("table", { class: "bco-data" }, ...sections),
  );

export const renderTable = ({ title, header, rows }: Table) =>
  renderScrollableTable(
    title,
    createElement("caption", {}, title),
    createElement("thead", {}, renderTableRow("th", header.map(String))),
    createElement("tbody", {}, ...rows.map((cells) => renderTableRow("td", cells.map(String)))),
  );
