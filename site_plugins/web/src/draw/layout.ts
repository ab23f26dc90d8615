// Computes a plot's margins and scale domains.
import type { Axis, Figure, Interval } from "../types";

/** The approximate width of one character of a tick label, in pixels. */
const CHARACTER_WIDTH = 6.6;

/** Returns the axis's explicit range or, without one, the extent of the data with padding. */
export function computeDomain(figure: Figure, axisName: "x" | "y"): Interval {
  const { range, log } = figure[axisName];
  if (range) return range;
  let [min, max] = [Infinity, -Infinity];
  for (const { kind, columns } of figure.marks) {
    const values = [...(columns[axisName] ?? []), ...(columns[`${axisName}2`] ?? [])];
    if (kind === "bars" && axisName === "y") values.push(0);
    const halfWidth = kind === "bars" && axisName === "x" ? 0.5 : 0;
    for (const value of values) {
      if (typeof value !== "number" || (log && value <= 0)) continue;
      [min, max] = [Math.min(min, value - halfWidth), Math.max(max, value + halfWidth)];
    }
  }
  if (min > max) return log ? [1, 10] : [0, 1];
  const padding = (max - min) / 25 || Math.abs(max) / 10 || 1;
  return log ? [min / 1.2, max * 1.2] : [min - padding, max + padding];
}

/** Widens one domain about its centre, so that both axes have the same pixels per unit. */
function equaliseAspect(
  xDomain: Interval,
  yDomain: Interval,
  width: number,
  height: number,
): Interval[] {
  const pixelsPerUnit = Math.min(
    width / (xDomain[1] - xDomain[0]),
    height / (yDomain[1] - yDomain[0]),
  );
  const resizeDomain = ([start, end]: Interval, pixelLength: number): Interval => [
    (start + end - pixelLength / pixelsPerUnit) / 2,
    (start + end + pixelLength / pixelsPerUnit) / 2,
  ];
  return [resizeDomain(xDomain, width), resizeDomain(yDomain, height)];
}

function computeMargins({ x, y }: Figure, yDomain: Interval) {
  const customLabels = Object.values(y.ticks ?? {});
  const limitLabels = yDomain.map((limit) => ` ${Math.round(limit).toLocaleString("en")}`);
  const labels = customLabels.length ? customLabels : limitLabels;
  const maxLabelLength = Math.max(5, ...labels.map((label) => label.length));
  return {
    marginLeft: y.label || customLabels.length ? 10 + CHARACTER_WIDTH * maxLabelLength : 10,
    marginRight: 14,
    marginTop: y.label ? 26 : 6,
    marginBottom: x.label ? 40 : x.ticks ? 24 : 6,
  };
}

const getScaleOptions = (axis: Axis, domain: Interval) =>
  ({ domain, type: axis.log ? "log" : "linear", axis: null }) as const;

/** Returns the options for `Plot.plot`, and the rectangle inside the margins in pixels. */
export function computeLayout(figure: Figure, width: number) {
  let [xDomain, yDomain] = [computeDomain(figure, "x"), computeDomain(figure, "y")];
  const margins = computeMargins(figure, yDomain);
  const plotArea = {
    x: margins.marginLeft,
    y: margins.marginTop,
    width: width - margins.marginLeft - margins.marginRight,
    height: figure.height - margins.marginTop - margins.marginBottom,
  };
  if (figure.equal)
    [xDomain, yDomain] = equaliseAspect(xDomain, yDomain, plotArea.width, plotArea.height);
  const scales = { x: getScaleOptions(figure.x, xDomain), y: getScaleOptions(figure.y, yDomain) };
  return { plotOptions: { width, height: figure.height, ...margins, ...scales }, plotArea };
}
