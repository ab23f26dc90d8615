// Parses and compares the values of a lab's controls.
import { parseNumber } from "../numbers";
import type { Control, Setting, Settings } from "../types";
import { removeInProgressSuffix } from "./drawing-control";

/** A `sample_menu`. Its default value selects the uploads, or `samples[0]` if there are none. */
export type SampleMenu = Control & { samples: string[] };

export const isSampleMenu = (control: Control): control is SampleMenu => "samples" in control;

/** Whether every entry of `subset` has the same value in `settings`. */
export const includesSettings = (settings: Settings, subset: Settings) =>
  Object.entries(subset).every(([name, value]) => settings[name] === value);

/** Returns a sentence on a slider's valid values, to append to an error. Other kinds give "". */
export function describeValidRange(control: Control): string {
  if (control.kind !== "slider") return "";
  return ` It runs from ${control.low} to ${control.high} in steps of ${control.step}.`;
}

/** Parses `text` as a value of `control`, or returns undefined if it is invalid. */
export function parseSetting(control: Control, text: string): Setting | undefined {
  switch (control.kind) {
    case "slider": {
      const value = parseNumber(text, control.unit);
      const stepCount = (value - control.low) / control.step;
      const isOnStep = Math.abs(stepCount - Math.round(stepCount)) < 1e-6;
      return isOnStep && control.low <= value && value <= control.high ? value : undefined;
    }
    case "choice":
      return Object.hasOwn(control.options, text) ? text : undefined;
    case "drawing":
      return new RegExp(`^(?:${control.pattern})$`).test(text)
        ? removeInProgressSuffix(text)
        : undefined;
    case "toggle":
      return text === "true" || text === "false" ? text === "true" : undefined;
    case "text":
      return new RegExp(`^(?:${control.pattern})$`, "u").test(text) ? text : undefined;
  }
}
