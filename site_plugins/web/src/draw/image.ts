// Renders a small greyscale image as SVG paths, which look the same on screen and in print.
import { createSvgElement } from "../dom";
import type { Interval } from "../types";

/** Matches a run of equal pixels that are not black. */
const PIXEL_RUN_PATTERN = /([1-9a-f])\1*/g;

/**
 * Returns a black background, one path per other grey level, and an outline for dark themes.
 * `pixels` has the format of `Row.pixels`. The ranges and `outlineWidth` are in screen pixels.
 */
export function renderImage(
  pixels: string,
  xRange: Interval,
  yRange: Interval,
  outlineColour: string,
  outlineWidth: number,
) {
  const rows = pixels.split(" ");
  const pathsByGrey = new Map<string, string>();
  rows.forEach((row, y) => {
    for (const { 0: run, 1: grey, index: x } of row.matchAll(PIXEL_RUN_PATTERN)) {
      pathsByGrey.set(grey, `${pathsByGrey.get(grey) ?? ""}M${x} ${y}h${run.length}v1H${x}z`);
    }
  });
  const [x, y] = [Math.min(...xRange), Math.min(...yRange)];
  const [width, height] = [Math.max(...xRange) - x, Math.max(...yRange) - y];
  const bounds = { x, y, width, height };
  const transform = `translate(${x} ${y}) scale(${width / rows[0].length} ${height / rows.length})`;
  const paths = [...pathsByGrey].map(([grey, d]) =>
    createSvgElement("path", { d, fill: `#${grey.repeat(3)}` }),
  );
  return createSvgElement(
    "g",
    { "shape-rendering": "crispEdges" },
    // The background covers the inner half of this stroke, so the outline hides no pixel.
    createSvgElement("rect", {
      ...bounds,
      fill: "none",
      stroke: outlineColour,
      "stroke-width": 2 * outlineWidth,
    }),
    createSvgElement("rect", { ...bounds, fill: "#000" }),
    createSvgElement("g", { transform }, ...paths),
  );
}
