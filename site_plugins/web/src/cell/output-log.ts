import { createElement, setAttributes } from "../dom";
import { renderFigure } from "../draw/markup";
import type { CellOutput } from "../python/protocol";

/** Output is batched for this long, so that a loop of prints does not cause a layout per line. */
const FLUSH_DELAY_MS = 30;

function renderFigureOutput(figureJson: string) {
  try {
    return setAttributes(renderFigure(JSON.parse(figureJson)), { "data-figure": figureJson });
  } catch (error) {
    return createElement(
      "pre",
      { "data-kind": "error" },
      `A figure could not be drawn. ${error}\n`,
    );
  }
}

/** The output area of a cell. */
export class OutputLog {
  private buffer: CellOutput[] = [];
  /** The output of the starting code, which the build rendered. */
  private readonly initialMarkup: string;

  constructor(private readonly element: HTMLElement) {
    this.initialMarkup = element.innerHTML;
  }

  get isEmpty() {
    return !this.element.hasChildNodes();
  }

  /** Marks the output as belonging to code other than the editor's. */
  setStale(isStale: boolean) {
    this.element.toggleAttribute("data-stale", isStale);
  }

  restoreInitialOutput() {
    this.element.innerHTML = this.initialMarkup;
  }

  clear() {
    this.buffer = [];
    this.element.replaceChildren();
  }

  append(output: CellOutput) {
    this.buffer.push(output);
    if (this.buffer.length === 1) setTimeout(() => this.flush(), FLUSH_DELAY_MS);
  }

  /** Writes the buffered output to the DOM, merging consecutive text of the same kind. */
  flush() {
    const { element } = this;
    for (const { kind, text } of this.buffer.splice(0)) {
      const lastBlock = element.lastElementChild as HTMLElement | null;
      if (kind === "figure") element.append(renderFigureOutput(text));
      else if (lastBlock?.dataset.kind === kind) lastBlock.append(text);
      else element.append(createElement("pre", { "data-kind": kind }, text));
    }
    element.normalize();
    if (!element.querySelector("bco-figure")) element.scrollTop = element.scrollHeight;
  }
}
