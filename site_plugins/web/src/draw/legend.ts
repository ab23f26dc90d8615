// Builds the entries of a figure's legend.
import { createSvgElement } from "../dom";
import type { Figure, Mark } from "../types";
import { formatAxisTitle } from "./data";
import { getMarkStyle, SHADE_OPACITY_RANGE } from "./mark-style";

const CIRCLE_PATH = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0";
const SYMBOL_PATHS: Record<string, string> = {
  circle: CIRCLE_PATH,
  ring: CIRCLE_PATH,
  square: "M-4-4h8v8h-8z",
  triangle: "M0-5l5 9h-10z",
  diamond: "M0-6l4 6-4 6-4-6z",
  times: "M-4-4l8 8m0-8l-8 8",
};
const SWATCH_ATTRIBUTES = { width: 26, height: 14, viewBox: "-13 -7 26 14", "aria-hidden": "true" };

function createSwatchPath(mark: Mark) {
  const { colour, dashArray, symbol, isHollow, opacity } = getMarkStyle(mark);
  const outline = { fill: "none", stroke: colour, "stroke-width": 2, "stroke-linecap": "round" };
  const dashedOutline = { ...outline, "stroke-dasharray": dashArray };
  switch (mark.kind) {
    case "points":
      return createSvgElement("path", {
        d: SYMBOL_PATHS[symbol],
        ...(isHollow ? outline : { fill: colour }),
      });
    case "line":
    case "rule":
      return createSvgElement("path", { d: "M-12 0h24", ...dashedOutline, opacity });
    case "arrows":
      return createSvgElement("path", { d: "M-11 0h22m-5-4l5 4-5 4", ...dashedOutline });
    default:
      return createSvgElement("path", { d: "M-11-5h22v10h-22z", fill: colour, opacity });
  }
}

function createOpacityRamp(mark: Mark) {
  const [minOpacity, maxOpacity] = SHADE_OPACITY_RANGE;
  return [0, 1, 2, 3, 4, 5].map((step) =>
    createSvgElement("path", {
      d: `M${4 * step - 12}-5h4v10h-4z`,
      fill: getMarkStyle(mark).colour,
      opacity: minOpacity + ((maxOpacity - minOpacity) * step) / 5,
    }),
  );
}

/** Returns one entry per distinct label. Its swatch overlays all the marks with that label. */
export function buildLegend(figure: Figure): { label: string; swatch: SVGElement }[] {
  const pathsByLabel = new Map<string, SVGElement[]>();
  for (const mark of figure.marks) {
    if (mark.columns.value && figure.shade) {
      const rangeText = (figure.shade.range ?? [0, 1]).join(" to ").replaceAll("-", "−");
      pathsByLabel.set(`${formatAxisTitle(figure.shade)}, ${rangeText}`, createOpacityRamp(mark));
    } else if (mark.label) {
      pathsByLabel.set(mark.label, [
        ...(pathsByLabel.get(mark.label) ?? []),
        createSwatchPath(mark),
      ]);
    }
  }
  return [...pathsByLabel].map(([label, paths]) => ({
    label,
    swatch: createSvgElement("svg", SWATCH_ATTRIBUTES, ...paths),
  }));
}
