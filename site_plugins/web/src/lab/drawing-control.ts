// The value of a drawing control, whose format `bco_core/labkit/drawing.py` describes.
import type { Control, Settings } from "../types";

/** Whether the last stroke of `value` is still being drawn, which a trailing "_" indicates. */
export const isStrokeInProgress = (value: string) => value.endsWith("_");

export const removeInProgressSuffix = (value: string) => value.replace(/_$/, "");

export const getDrawingValues = (controls: Control[], settings: Settings) =>
  controls.filter(({ kind }) => kind === "drawing").map(({ name }) => String(settings[name]));

/** The values of one drawing control, oldest first. It dispatches "change" when they change. */
export class UndoHistory extends EventTarget {
  private readonly values: string[] = [];

  get canUndo() {
    return this.values.length > 1;
  }

  includesValue(value: string) {
    return this.values.includes(value);
  }

  /** Adds `value` as one undo step. */
  pushValue(value: string) {
    if (value === this.values.at(-1)) return;
    this.values.push(value);
    this.dispatchEvent(new Event("change"));
  }

  /** Adds one undo step per part of `value`, so that a link's strokes are undone singly. */
  pushParts(value: string) {
    if (value === this.values.at(-1)) return;
    const parts = value.split("-");
    for (const index of parts.keys()) this.pushValue(parts.slice(0, index + 1).join("-"));
  }

  /** Discards the current value and returns the previous one. Requires `canUndo`. */
  popValue() {
    this.values.pop();
    this.dispatchEvent(new Event("change"));
    return this.values.at(-1) as string;
  }
}

const histories = new WeakMap<Element, UndoHistory>();

/** Returns the history of `menu`'s control, which all figures that draw on it share. */
export function getUndoHistory(menu: Element) {
  const history = histories.get(menu) ?? new UndoHistory();
  histories.set(menu, history);
  return history;
}

/** Selects `value` in `menu`. A custom drawing is stored in the last option, after the presets. */
export function selectDrawing(menu: HTMLElement & { value: string }, value: string) {
  if (isStrokeInProgress(value)) return;
  getUndoHistory(menu).pushParts(value);
  menu.value = value;
  if (menu.value === value) return;
  Object.assign(menu.lastElementChild ?? {}, { value, disabled: false, selected: true });
}
