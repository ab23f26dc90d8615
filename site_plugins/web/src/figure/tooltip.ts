// Finds the data row nearest the pointer, and renders its tooltip.
import { createElement } from "../dom";
import type { PlotRenderer } from "../draw";
import { getFields, getRows } from "../draw/data";
import type { Figure, Mark, Row } from "../types";

const MAX_DISTANCE_PIXELS = 40;
/** These distances are added for shapes and rules, so that a nearby point takes precedence. */
const SHAPE_PENALTY_PIXELS = MAX_DISTANCE_PIXELS / 3;
const RULE_PENALTY_PIXELS = MAX_DISTANCE_PIXELS / 2;
const TOOLTIP_OFFSET_PIXELS = 12;

/** A position in pixels, relative to the plot's top left corner. */
type Point = { x: number; y: number };

/** The even-odd rule: counts the edges that a horizontal ray from the point crosses. */
function isInsidePolygon({ x, y }: Point, vertices: Point[]) {
  const crossings = vertices.filter((start, index) => {
    const end = vertices[(index + 1) % vertices.length];
    return (
      start.y > y !== end.y > y &&
      x < start.x + ((end.x - start.x) * (y - start.y)) / (end.y - start.y)
    );
  });
  return crossings.length % 2 === 1;
}

/** Returns the distance from `pointer` to `row` in pixels, or Infinity outside a filled shape. */
function measureDistance(
  pointer: Point,
  mark: Mark,
  row: Row,
  rows: Row[],
  renderer: PlotRenderer,
) {
  // A rule has only one coordinate, so the pointer supplies the other.
  const projectPoint = (x: number, y: number) => ({
    x: x === undefined ? pointer.x : renderer.convertToPixel("x", x),
    y: y === undefined ? pointer.y : renderer.convertToPixel("y", y),
  });
  const measureShape = (vertices: Point[]) =>
    isInsidePolygon(pointer, vertices) ? SHAPE_PENALTY_PIXELS : Infinity;
  if (mark.kind === "boxes") {
    const { x, y, x2, y2 } = row;
    return measureShape([
      projectPoint(x, y),
      projectPoint(x2, y),
      projectPoint(x2, y2),
      projectPoint(x, y2),
    ]);
  }
  if (mark.kind === "polygons") {
    const vertexRows = rows.filter(({ group }) => group === row.group);
    return measureShape(vertexRows.map(({ x, y }) => projectPoint(x, y)));
  }
  const { x, y } =
    mark.kind === "arrows" ? projectPoint(row.x2, row.y2) : projectPoint(row.x, row.y);
  return (
    Math.hypot(x - pointer.x, y - pointer.y) + (mark.kind === "rule" ? RULE_PENALTY_PIXELS : 0)
  );
}

function findNearestRow(pointer: Point, figure: Figure, frame: number, renderer: PlotRenderer) {
  let nearest: { mark: Mark; row: Row; distance: number } | undefined;
  for (const mark of figure.marks.filter(({ label, columns }) => label || columns.value)) {
    const rows = getRows(mark, frame);
    for (const row of rows) {
      const distance = measureDistance(pointer, mark, row, rows, renderer);
      if (distance < (nearest?.distance ?? MAX_DISTANCE_PIXELS)) nearest = { mark, row, distance };
    }
  }
  return nearest;
}

/** Returns a tooltip for the row nearest `pointer`, or undefined if no row is close enough. */
export function createTooltip(
  pointer: Point,
  figure: Figure,
  frame: number,
  renderer: PlotRenderer,
  plotWidth: number,
) {
  const nearest = findNearestRow(pointer, figure, frame, renderer);
  if (!nearest) return;
  const { mark, row } = nearest;
  const lines = getFields(figure)
    .filter(({ name }) => name !== "group" && (mark.kind !== "polygons" || name === "value"))
    .filter(({ name }) => !/^[xy]/.test(name) || figure[name[0] as "x" | "y"].label)
    .filter((field) => field.formatCell(row) !== "")
    .map((field) => createElement("div", {}, `${field.title}: ${field.formatCell(row)}`));
  const horizontalStyle =
    pointer.x > plotWidth / 2
      ? `right: ${plotWidth - pointer.x + TOOLTIP_OFFSET_PIXELS}px`
      : `left: ${pointer.x + TOOLTIP_OFFSET_PIXELS}px`;
  const style = `top: ${pointer.y + TOOLTIP_OFFSET_PIXELS}px; ${horizontalStyle}`;
  return createElement(
    "div",
    { class: "bco-tip", style },
    createElement("strong", {}, mark.label),
    ...lines,
  );
}
