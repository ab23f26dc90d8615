// Converts a figure's columns to rows, for plots, tooltips, the data table and CSV export.
import type { Axis, Figure, Mark, Row, Table } from "../types";

const rowCache = new WeakMap<Mark, Row[]>();

function convertToRows(mark: Mark): Row[] {
  const columns = Object.entries(mark.columns);
  const getEntries = (index: number) => columns.map(([name, cells]) => [name, cells[index] ?? NaN]);
  return (columns[0]?.[1] ?? []).map((_, index) => Object.fromEntries(getEntries(index)) as Row);
}

/** Returns the rows of `mark` that are visible in `frame`, or all rows if `frame` is undefined. */
export function getRows(mark: Mark, frame?: number): Row[] {
  const rows = rowCache.get(mark) ?? convertToRows(mark);
  rowCache.set(mark, rows);
  if (frame === undefined || !mark.columns.frame) return rows;
  return rows.filter((row) => row.frame === frame || (mark.style.trail && row.frame < frame));
}

export const formatAxisTitle = (axis: Axis) =>
  axis.unit ? `${axis.label} (${axis.unit})` : axis.label;

export const findTickLabel = (axis: Axis, value: number) =>
  Object.entries(axis.ticks ?? {}).find(([position]) => Number(position) === value)?.[1];

/** Returns the name, the title and a cell formatter of each column that `figure` uses. */
export function getFields(figure: Figure) {
  const xTitle = formatAxisTitle(figure.x) || "x";
  const yTitle = formatAxisTitle(figure.y) || "y";
  const definitions: [name: keyof Row, title: string, axis?: Axis][] = [
    ["frame", figure.frames?.label ?? "Frame"],
    ["group", "Piece"],
    ["x", xTitle, figure.x],
    ["y", yTitle, figure.y],
    ["x2", `${xTitle}, other end`, figure.x],
    ["y2", `${yTitle}, other end`, figure.y],
    ["value", figure.shade ? formatAxisTitle(figure.shade) : "Value"],
    ["text", "Text"],
    ["pixels", "Pixels, row by row, from 0 (black) to f (white)"],
  ];
  return definitions
    .filter(([name]) => figure.marks.some((mark) => name in mark.columns))
    .map(([name, title, axis]) => ({
      name,
      title,
      formatCell(row: Row): string | number {
        const cell = row[name];
        if (cell === undefined || Number.isNaN(cell)) return "";
        return (axis && findTickLabel(axis, cell as number)) ?? cell;
      },
    }));
}

/** Returns a header and one record per row. A series that two marks draw is listed only once. */
export function tabulateFigure(figure: Figure): (string | number)[][] {
  const fields = getFields(figure);
  const firstMarkByRecord = new Map<string, Mark>();
  const records = figure.marks.flatMap((mark) =>
    getRows(mark).flatMap((row) => {
      const record = [mark.label, ...fields.map((field) => field.formatCell(row))];
      const key = JSON.stringify([mark.role, record]);
      if (!firstMarkByRecord.has(key)) firstMarkByRecord.set(key, mark);
      // Equal rows within one mark are separate observations, so all of them are listed.
      return firstMarkByRecord.get(key) === mark ? [record] : [];
    }),
  );
  return [["Series", ...fields.map((field) => field.title)], ...records];
}

export function buildDataTable(figure: Figure, maxRowCount: number): Table {
  const [header, ...rows] = tabulateFigure(figure);
  return {
    title: rows.length > maxRowCount ? `The first ${maxRowCount} of ${rows.length} rows` : "Data",
    header: header.map(String),
    rows: rows.slice(0, maxRowCount).map((row) => row.map(String)),
  };
}
