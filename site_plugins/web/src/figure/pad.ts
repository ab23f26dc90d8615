// Handles pointer and keyboard input on a figure with a drawing control. This module is imported
// lazily. From the rest of the site it imports only types, or the bundler would emit extra chunks.
import type { PlotRenderer } from "../draw";
import type { UndoHistory } from "../lab/drawing-control";
import type { Interval } from "../types";
import { type Board, type BoardPoint, Stroke } from "./stroke";

const ARROW_KEY_DIRECTIONS: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};
/** One arrow key press moves this fraction of the board, and adds this duration to the stroke. */
const KEY_STEP_FRACTION = 0.05;
const KEY_STEP_SECONDS = 0.1;
/** Caps the time between pointer events, so that a pause does not use up the stroke's duration. */
const MAX_PAUSE_SECONDS = 0.1;
/** A pointer that moves less than this has clicked, and draws no stroke. */
const DRAG_THRESHOLD_PIXELS = 5;

const clampFraction = (fraction: number) => Math.min(1, Math.max(0, fraction));

/** Converts input to strokes. It previews each stroke in an overlay until the lab has drawn it. */
export class DrawingPad {
  private readonly previewLine: SVGPolylineElement;
  private readonly handle: HTMLElement;
  private readonly undoButton: HTMLButtonElement;
  private readonly notice: HTMLElement;
  private readonly board: Board;
  private position: BoardPoint = [0, 0];
  /** The handle's position between strokes, which the figure specifies. */
  private homePosition: BoardPoint = [0, 0];
  private stroke?: Stroke;
  /** The stroke for which a throttled update of the lab is scheduled. */
  private throttledStroke?: Stroke;
  /** Whether the last "pointerdown" was a touch outside the handle. */
  private isTap = false;
  private activePointer?: { id: number; lastEventTime: number; startX: number; startY: number };

  constructor(
    private readonly element: HTMLElement,
    private readonly menu: HTMLSelectElement,
    private readonly history: UndoHistory,
    private readonly renderer: PlotRenderer,
  ) {
    this.previewLine = element.querySelector("polyline") as SVGPolylineElement;
    this.handle = element.querySelector("div") as HTMLElement;
    this.undoButton = element.querySelector("button") as HTMLButtonElement;
    this.notice = element.querySelector("[role=status]") as HTMLElement;
    this.board = JSON.parse(this.menu.dataset.board ?? "");
    this.handle.hidden = this.undoButton.hidden = false;
    this.handleHistoryChange();

    element.addEventListener("pointerdown", (event) => this.handlePointerDown(event));
    element.addEventListener("pointermove", (event) => this.handlePointerMove(event));
    for (const type of ["pointerup", "pointercancel"] as const) {
      element.addEventListener(type, (event) => this.handlePointerEnd(event));
    }
    this.handle.addEventListener("keydown", (event) => this.handleKeyDown(event));
    this.handle.addEventListener("blur", () => {
      if (!this.activePointer) this.commitStroke();
    });
    history.addEventListener("change", () => this.handleHistoryChange());
    this.undoButton.addEventListener("click", () => this.undoChange());
    element.addEventListener("keydown", (event) => {
      const hasModifier = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey;
      if (!hasModifier || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      this.undoChange();
    });
  }

  /** Sets the home position in data units, and repositions the handle for the plot's size. */
  setHomePosition(x: number, y: number) {
    const homePosition = this.convertToBoardPoint(x, y);
    const hasChanged = String(homePosition) !== String(this.homePosition);
    if (!this.stroke) this.moveHandle(hasChanged ? homePosition : this.position);
    this.homePosition = homePosition;
  }

  /** Clears the preview and moves the handle home, once the figure displays the stroke itself. */
  resetOverlay() {
    if (this.stroke) return;
    this.clearPreview();
    this.moveHandle(this.homePosition);
  }

  private clearPreview() {
    this.previewLine.setAttribute("points", "");
  }

  private handleHistoryChange() {
    // `disabled` would drop the keyboard focus at the last undo step.
    this.undoButton.ariaDisabled = this.history.canUndo ? null : "true";
    this.notice.textContent = "";
  }

  /** Discards the stroke in progress or, if there is none, restores the previous value. */
  private undoChange() {
    const isDrawing = this.stroke?.hasMoved;
    this.cancelStroke();
    if (!isDrawing && !this.history.canUndo) return;
    this.clearPreview();
    if (!isDrawing) this.dispatchValue(this.history.popValue());
    this.notice.textContent = "Undone.";
  }

  private convertToBoardPoint(x: number, y: number): BoardPoint {
    const getFraction = (value: number, [low, high]: Interval) =>
      clampFraction((value - low) / (high - low));
    return [getFraction(x, this.board.x), getFraction(y, this.board.y)];
  }

  private convertToPixels([x, y]: BoardPoint) {
    const convertCoordinate = (axisName: "x" | "y", fraction: number) => {
      const [low, high] = this.board[axisName];
      return this.renderer.convertToPixel(axisName, low + fraction * (high - low));
    };
    return [convertCoordinate("x", x), convertCoordinate("y", y)];
  }

  private getEventPosition({ clientX, clientY }: MouseEvent): BoardPoint {
    const { left, top } = this.element.getBoundingClientRect();
    return this.convertToBoardPoint(
      this.renderer.convertToValue("x", clientX - left),
      this.renderer.convertToValue("y", clientY - top),
    );
  }

  private handlePointerDown(event: PointerEvent) {
    const isOnButton = event.target === this.undoButton;
    this.isTap = !isOnButton && event.pointerType !== "mouse" && event.target !== this.handle;
    if (isOnButton || this.isTap || event.button || this.activePointer) return;
    this.commitStroke();
    // A synthetic event has no pointer to capture.
    if (event.isTrusted) this.handle.setPointerCapture(event.pointerId);
    const { pointerId: id, timeStamp: lastEventTime, clientX: startX, clientY: startY } = event;
    this.activePointer = { id, lastEventTime, startX, startY };
    this.moveHandle(this.getEventPosition(event));
    this.startStroke();
  }

  private handlePointerMove(event: PointerEvent) {
    const { activePointer: pointer, stroke } = this;
    if (pointer?.id !== event.pointerId || !stroke) return;
    const distance = Math.hypot(event.clientX - pointer.startX, event.clientY - pointer.startY);
    if (!stroke.hasMoved && distance < DRAG_THRESHOLD_PIXELS) return;
    const seconds = Math.min((event.timeStamp - pointer.lastEventTime) / 1000, MAX_PAUSE_SECONDS);
    pointer.lastEventTime = event.timeStamp;
    this.movePen(this.getEventPosition(event), seconds);
  }

  private handlePointerEnd(event: PointerEvent) {
    if (event.pointerId === this.activePointer?.id) {
      // "pointercancel" comes from the system, not the reader, so it also commits the stroke.
      this.commitStroke();
      this.handle.focus({ preventScroll: true }); // Ctrl+Z needs the focus inside the pad.
    } else if (event.type === "pointerup" && this.isTap && !this.stroke) {
      // Outside the handle, a touch drag scrolls the page, and a tap moves the handle.
      this.moveHandle(this.getEventPosition(event));
    }
  }

  private handleKeyDown(event: KeyboardEvent) {
    const { key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (this.activePointer && key !== "Escape") return;
    if (key === "Escape") {
      this.cancelStroke();
    } else if (key in ARROW_KEY_DIRECTIONS) {
      const target = this.position.map((fraction, axis) =>
        clampFraction(fraction + KEY_STEP_FRACTION * ARROW_KEY_DIRECTIONS[key][axis]),
      );
      this.movePen(target as BoardPoint, KEY_STEP_SECONDS);
    } else if (key !== " " && key !== "Enter") {
      return;
    } else if (!event.repeat) {
      if (this.stroke) this.commitStroke();
      else this.startStroke();
    }
    event.preventDefault();
  }

  private moveHandle(target: BoardPoint) {
    const [left, top] = this.convertToPixels(target);
    this.position = target;
    this.handle.style.translate = `${left}px ${top}px`;
  }

  /** Moves the handle and, if a stroke is in progress, extends it by a segment of `seconds`. */
  private movePen(target: BoardPoint, seconds: number) {
    const { stroke, board } = this;
    this.moveHandle(target);
    if (!stroke) return;
    // Not at pen-down: the Space meant to end a truncated stroke must leave its message visible.
    if (!stroke.hasMoved) this.notice.textContent = "";
    stroke.extendTo(target, seconds);
    const points = `${this.previewLine.getAttribute("points")} ${this.convertToPixels(target)}`;
    this.previewLine.setAttribute("points", points);
    if (!stroke.isFull) return this.scheduleLabUpdate(stroke);
    this.commitStroke();
    const maxSeconds = (board.samples - 1) / board.rate;
    this.notice.prepend(`The stroke ended at its limit of ${maxSeconds} s. `);
  }

  /** Sends the unfinished `stroke` at most once per sample period, to keep the preview smooth. */
  private scheduleLabUpdate(stroke: Stroke) {
    if (this.throttledStroke === stroke) return;
    this.throttledStroke = stroke;
    setTimeout(() => {
      if (stroke !== this.stroke) return;
      this.throttledStroke = undefined;
      this.dispatchValue(`${stroke.encodeValue()}_`, { isPenDown: true });
    }, 1000 / this.board.rate);
  }

  private startStroke() {
    this.stroke = new Stroke(this.board, this.menu.value, this.position);
    this.previewLine.setAttribute("points", String(this.convertToPixels(this.position)));
    this.handle.toggleAttribute("data-down", true);
  }

  /** Ends the input gesture, and returns the stroke that was in progress, if any. */
  private endGesture() {
    const { stroke } = this;
    this.stroke = undefined;
    this.activePointer = undefined;
    this.handle.toggleAttribute("data-down", false);
    return stroke;
  }

  private cancelStroke() {
    const stroke = this.endGesture();
    if (stroke) this.clearPreview();
    if (stroke?.hasMoved) this.dispatchValue(stroke.previousValue);
  }

  /** Sends the stroke in progress as one undo step. A stroke that has not moved is discarded. */
  private commitStroke() {
    const stroke = this.endGesture();
    if (!stroke) return;
    if (!stroke.hasMoved) return this.clearPreview();
    const value = stroke.encodeValue();
    const message = this.describeRemovedDrawing(stroke);
    this.history.pushValue(value);
    this.dispatchValue(value);
    this.notice.textContent = message;
  }

  /** Returns a notice about the drawing or stroke that a new stroke displaces, or "" if none. */
  private describeRemovedDrawing({ previousValue }: Stroke) {
    // The menu's last option holds the reader's custom drawing even while a preset is selected.
    const customValue = (this.menu.lastElementChild as HTMLOptionElement).value;
    if (previousValue !== customValue) {
      const isReplaced = this.history.includesValue(customValue);
      return isReplaced ? "This replaced “Your drawing”. Undo goes back to it." : "";
    }
    const maxPartCount = this.board.keeps;
    if (previousValue.split("-").length !== maxPartCount) return "";
    const cause = maxPartCount > 1 ? "The board is full, so your oldest" : "Your previous";
    return `${cause} stroke was removed. Undo restores it.`;
  }

  private dispatchValue(value: string, { isPenDown = false } = {}) {
    const detail = { changes: { [this.menu.name]: value }, isPenDown };
    this.element.dispatchEvent(new CustomEvent("bco-draw", { detail, bubbles: true }));
  }
}
