// Exports a figure as a standalone CSV or SVG file.
import { csvFormatRows } from "d3-dsv";
import { createSvgElement, setAttributes } from "../dom";
import type { Figure } from "../types";
import { tabulateFigure } from "./data";
import { buildLegend } from "./legend";
import { PlotRenderer } from "./plot";

const SVG_WIDTH = 640;
const LINE_HEIGHT = 20;

/** Prefixes text that a spreadsheet would evaluate as a formula. */
const escapeFormula = (cell: string | number) =>
  typeof cell === "string" && /^\s*[=+\-@]/.test(cell) ? `'${cell}` : String(cell);

export function exportCsv(figure: Figure): string {
  // The byte-order mark makes Excel decode the Greek letters as UTF-8.
  return `\uFEFF${csvFormatRows(tabulateFigure(figure).map((row) => row.map(escapeFormula)))}\n`;
}

/** Returns `figure` with its title and legend. CSS variables are resolved on `themeElement`. */
export function exportSvg(figure: Figure, frame: number, themeElement: Element): string {
  const legendEntries = buildLegend(figure);
  const plotTop = LINE_HEIGHT * (legendEntries.length + 1.5);
  const height = plotTop + figure.height;
  const plot = new PlotRenderer().render(figure, SVG_WIDTH, frame);
  const root = createSvgElement(
    "svg",
    {
      width: SVG_WIDTH,
      height,
      viewBox: `0 0 ${SVG_WIDTH} ${height}`,
      "font-family": "sans-serif",
    },
    createSvgElement("title", {}, figure.title),
    createSvgElement("desc", {}, figure.description),
    createSvgElement("rect", { width: SVG_WIDTH, height, fill: "var(--bco-card)" }),
    createSvgElement(
      "g",
      { color: "var(--bco-ink)", fill: "currentColor", "font-size": 13 },
      createSvgElement("text", { x: 6, y: LINE_HEIGHT, "font-weight": "bold" }, figure.title),
      ...legendEntries.flatMap(({ swatch, label }, index) => [
        setAttributes(swatch, { x: 6, y: LINE_HEIGHT * (index + 2) - 11 }),
        createSvgElement("text", { x: 38, y: LINE_HEIGHT * (index + 2) }, label),
      ]),
      setAttributes(plot, { y: plotTop, width: SVG_WIDTH, height: figure.height }),
    ),
  );
  const themeStyle = getComputedStyle(themeElement);
  return new XMLSerializer()
    .serializeToString(root)
    .replace(/var\((--bco-\w+)\)/g, (_, name) => themeStyle.getPropertyValue(name).trim());
}
