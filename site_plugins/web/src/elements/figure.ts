import { addButtonHandlers, createElement, getButton, getElement, setText } from "../dom";
import type { PlotRenderer } from "../draw";
import { buildDataTable } from "../draw/data";
import { renderTable } from "../draw/table";
import type { DrawingPad } from "../figure/pad";
import { createTooltip } from "../figure/tooltip";
import { getUndoHistory, isStrokeInProgress } from "../lab/drawing-control";
import { saveText } from "../save-file";
import type { Figure } from "../types";
import { PageElement } from "./base";

const MAX_TABLE_ROW_COUNT = 500;
/** A figure this close to the viewport renders immediately. */
const RENDER_MARGIN_PIXELS = 100;
/** Other figures are debounced, so that the visible ones keep up with a slider. */
const OFFSCREEN_DEBOUNCE_MS = 120;

let drawModule: typeof import("../draw") | undefined;

async function loadDrawModule() {
  drawModule ??= await import("../draw");
  return drawModule;
}

/** `<bco-figure>`: a plot at its actual width, with a tooltip, player, data table and downloads. */
export class FigureElement extends PageElement {
  private figure?: Figure;
  /** The serialised `figure`, for change detection. */
  private figureJson = "";
  private renderer?: PlotRenderer;
  private plotWidth = 0;
  private isNearViewport = false;
  private needsRender = true;
  private renderTimerId = 0;
  private frame = 0;
  /** The pending `requestAnimationFrame` id during playback, and 0 while paused. */
  private animationId = 0;
  private padPromise?: Promise<DrawingPad>;
  private drawingValues?: string[];

  protected initialise() {
    const plot = this.plotContainer;
    const resizeObserver = new ResizeObserver(([{ contentRect }]) => {
      this.plotWidth = Math.round(contentRect.width);
      this.needsRender = true;
      if (this.isNearViewport) this.renderPlot();
    });
    resizeObserver.observe(plot);
    this.observeViewport(RENDER_MARGIN_PIXELS, (isNearViewport) => {
      this.isNearViewport = isNearViewport;
      if (isNearViewport) this.renderPlot();
      else this.pause();
    });
    this.disconnectSignal.addEventListener("abort", () => {
      resizeObserver.disconnect();
      this.pause();
    });

    for (const type of ["pointermove", "pointerdown"] as const) {
      plot.addEventListener(type, (event) => this.showTooltip(event));
    }
    plot.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType !== "touch") this.removeTooltip();
    });
    getElement(this, "details").addEventListener("toggle", () => this.updateDataTable());
    this.addEventListener("input", ({ target }) => {
      const frame = (target as HTMLInputElement).valueAsNumber;
      for (const element of this.getSynchronisedFigures()) {
        element.pause();
        element.setFrame(frame);
      }
    });
    addButtonHandlers(this, {
      play: () => {
        const method = this.animationId ? "pause" : "play";
        for (const element of this.getSynchronisedFigures()) element[method]();
      },
      svg: () => this.downloadFile("svg"),
      csv: () => this.downloadFile("csv"),
    });
    if (this.dataset.figure) this.setFigure(this.parseDataAttribute("figure"));
  }

  setFigure(figure: Figure) {
    const figureJson = JSON.stringify(figure);
    if (figureJson !== this.figureJson) {
      const isFirstFigure = !this.figure;
      this.figure = figure;
      this.figureJson = figureJson;
      this.needsRender = true;
      this.pause();
      this.frame = figure.frames?.start ?? 0;
      this.updateDataTable();
      clearTimeout(this.renderTimerId);
      // Off screen, the SVG that the build rendered is sufficient for the first figure.
      if (this.isNearViewport) this.renderPlot();
      else if (!isFirstFigure || !this.querySelector(".bco-plot svg")) {
        this.renderTimerId = window.setTimeout(() => this.renderPlot(), OFFSCREEN_DEBOUNCE_MS);
      }
    }
    this.updatePlayer();
  }

  /** Records the drawing controls' values for the current figure. A new drawing starts playback. */
  setDrawingValues(values: string[]) {
    const hasChanged = this.drawingValues && String(values) !== String(this.drawingValues);
    this.drawingValues = values;
    if (!this.figure?.pad || values.some(isStrokeInProgress)) return;
    this.padPromise?.then((pad) => pad.resetOverlay());
    if (!hasChanged) return;
    this.pause();
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
  }

  private get plotContainer() {
    return getElement(this, ".bco-plot");
  }

  /** Returns the figures that play with this one: those whose pads have the same control. */
  private getSynchronisedFigures(): FigureElement[] {
    const controlName = this.figure?.pad?.control;
    if (!controlName) return [this];
    const siblings = [...(this.parentElement?.children ?? [])] as FigureElement[];
    return siblings.filter(({ figure }) => figure?.pad?.control === controlName);
  }

  private updatePad({ pad: padOptions }: Figure, renderer: PlotRenderer) {
    if (!padOptions) return;
    // The import is lazy, so that pages without a drawing control do not download the module.
    this.padPromise ??= import("../figure/pad").then(({ DrawingPad }) => {
      const lab = this.closest("bco-lab") as HTMLElement;
      const menu = getElement<HTMLSelectElement>(lab, `[data-board][name=${padOptions.control}]`);
      return new DrawingPad(getElement(this, ".bco-pad"), menu, getUndoHistory(menu), renderer);
    });
    this.padPromise.then((pad) => pad.setHomePosition(padOptions.x, padOptions.y));
  }

  private renderPlot() {
    if (!this.figure || !this.plotWidth || !this.needsRender) return;
    const container = this.plotContainer;
    if (!drawModule) {
      const failureMessage = "This figure could not be drawn. Reload the page.";
      return void loadDrawModule().then(
        () => this.renderPlot(),
        () => container.replaceChildren(createElement("p", {}, failureMessage)),
      );
    }
    this.renderer ??= new drawModule.PlotRenderer();
    const svg = this.renderer.render(this.figure, this.plotWidth, this.frame);
    if (svg.parentNode !== container) container.replaceChildren(svg);
    this.removeTooltip();
    this.needsRender = false;
    this.updatePad(this.figure, this.renderer);
  }

  private removeTooltip() {
    this.plotContainer.querySelector(".bco-tip")?.remove();
  }

  private showTooltip({ clientX, clientY }: PointerEvent) {
    this.removeTooltip();
    if (!this.figure || !this.renderer) return;
    const { left, top } = this.plotContainer.getBoundingClientRect();
    const pointer = { x: clientX - left, y: clientY - top };
    const tooltip = createTooltip(pointer, this.figure, this.frame, this.renderer, this.plotWidth);
    if (tooltip) this.plotContainer.append(tooltip);
  }

  private updateDataTable() {
    if (!this.figure || !getElement<HTMLDetailsElement>(this, "details").open) return;
    const table = renderTable(buildDataTable(this.figure, MAX_TABLE_ROW_COUNT));
    getElement(this, ".bco-rows").replaceChildren(table);
  }

  private async downloadFile(extension: "svg" | "csv") {
    const { exportSvg, exportCsv } = await loadDrawModule();
    if (!this.figure) return;
    const stem = this.figure.title.toLowerCase().replace(/[^\p{L}\d]+/gu, "-");
    const text =
      extension === "svg" ? exportSvg(this.figure, this.frame, this) : exportCsv(this.figure);
    saveText(`${stem}.${extension}`, text);
  }

  private play() {
    if (!this.figure?.frames) return;
    const { first, last, per_second: framesPerSecond } = this.figure.frames;
    const startFrame = this.frame < last ? this.frame : first;
    const startTime = performance.now();
    const advanceFrame = () => {
      const elapsedSeconds = (performance.now() - startTime) / 1000;
      const frame = startFrame + Math.floor(elapsedSeconds * framesPerSecond);
      this.animationId = frame < last ? requestAnimationFrame(advanceFrame) : 0;
      this.setFrame(Math.min(frame, last));
    };
    advanceFrame();
  }

  private pause() {
    if (!this.animationId) return;
    cancelAnimationFrame(this.animationId);
    this.animationId = 0;
    this.updatePlayer();
  }

  private setFrame(frame: number) {
    this.needsRender ||= frame !== this.frame;
    this.frame = frame;
    this.renderPlot();
    this.updatePlayer();
  }

  private updatePlayer() {
    const player = this.querySelector(".bco-player");
    if (!player || !this.figure?.frames) return;
    // Replacing the button's text node on every frame would make the browser drop clicks on it.
    setText(getButton(player, "play"), this.animationId ? "Pause" : "Play");
    getElement<HTMLInputElement>(player, "input").valueAsNumber = this.frame;
    getElement(player, "span").textContent = `${this.figure.frames.label} ${this.frame}`;
  }
}
