// Renders a figure as SVG with Observable Plot, under Node at build time and in the browser.
import * as Plot from "@observablehq/plot";
import morphdom from "morphdom";
import { createSvgElement, setAttributes } from "../dom";
import type { Figure } from "../types";
import { getRows } from "./data";
import { computeLayout } from "./layout";
import { SHADE_OPACITY_RANGE } from "./mark-style";
import { createAxisMarks, createDataMark } from "./marks";

type Layout = ReturnType<typeof computeLayout>;

function createUnstyledPlot(options: Plot.PlotOptions) {
  const plot = Plot.plot({ ...options, document });
  plot.querySelector("style")?.remove();
  return plot;
}

/** Owns one figure's SVG. It re-renders only the changed axes and marks, to keep sliders smooth. */
export class PlotRenderer {
  private readonly axisLayer = createSvgElement("g", { "text-anchor": "middle", opacity: 0.85 });
  // A nested <svg> clips the marks to the plot area. A <clipPath> would need a unique id.
  private readonly markLayer = createSvgElement("svg", { "text-anchor": "middle" });
  private readonly root = createSvgElement(
    "svg",
    { "aria-hidden": "true", "font-size": 12, fill: "currentColor" },
    this.axisLayer,
    this.markLayer,
  );
  /** The serialised inputs of the last render, for change detection. */
  private axesCacheKey = "";
  private markCacheKeys: string[] = [];
  private scales?: Record<"x" | "y", Plot.Scale | undefined>;

  /** Updates and returns the SVG element. `width` is in pixels. */
  render(figure: Figure, width: number, frame = figure.frames?.start ?? 0) {
    const layout = computeLayout(figure, width);
    this.updateAxes(figure, layout);
    this.updateMarks(figure, layout, frame);
    return this.root;
  }

  /** Converts a data value to a pixel coordinate along `axisName`. */
  convertToPixel(axisName: "x" | "y", value: number): number {
    return this.scales?.[axisName]?.apply(value);
  }

  /** Converts a pixel coordinate along `axisName` to a data value. */
  convertToValue(axisName: "x" | "y", pixel: number): number {
    return this.scales?.[axisName]?.invert?.(pixel);
  }

  private updateAxes(figure: Figure, { plotOptions, plotArea }: Layout) {
    const markKinds = figure.marks.map(({ kind }) => kind);
    const cacheKey = JSON.stringify([plotOptions, figure.x, figure.y, figure.shade, markKinds]);
    if (cacheKey === this.axesCacheKey) return;
    const plot = createUnstyledPlot({ ...plotOptions, marks: createAxisMarks(figure) });
    const { x, y, width, height } = plotArea;
    setAttributes(this.root, { viewBox: `0 0 ${plotOptions.width} ${plotOptions.height}` });
    setAttributes(this.markLayer, { ...plotArea, viewBox: `${x} ${y} ${width} ${height}` });
    this.scales = { x: plot.scale("x"), y: plot.scale("y") };
    this.axisLayer.replaceChildren(...plot.children);
    this.markLayer.replaceChildren(...markKinds.map(() => createSvgElement("g")));
    this.axesCacheKey = cacheKey;
    this.markCacheKeys = [];
  }

  private updateMarks(figure: Figure, { plotOptions }: Layout, frame: number) {
    const changedIndices: number[] = [];
    for (const [index, mark] of figure.marks.entries()) {
      const visibleMark = mark.columns.frame ? { ...mark, columns: getRows(mark, frame) } : mark;
      const cacheKey = JSON.stringify(visibleMark);
      if (cacheKey !== this.markCacheKeys[index]) changedIndices.push(index);
      this.markCacheKeys[index] = cacheKey;
    }
    if (!changedIndices.length) return;
    const plot = createUnstyledPlot({
      ...plotOptions,
      opacity: { domain: figure.shade?.range ?? [0, 1], range: SHADE_OPACITY_RANGE, clamp: true },
      marks: changedIndices.map((index) =>
        Object.assign(createDataMark(figure, figure.marks[index], frame), {
          className: `m${index}`,
        }),
      ),
    });
    for (const index of changedIndices) {
      const oldGroup = this.markLayer.children[index];
      // Plot omits the group of a mark that has no rows.
      const newGroup = plot.querySelector(`.m${index}`) ?? createSvgElement("g");
      if (oldGroup.hasChildNodes()) morphdom(oldGroup, newGroup);
      else oldGroup.replaceWith(newGroup);
    }
  }
}
