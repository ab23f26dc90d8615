// JSON values in `localStorage`, with an in-memory fallback and a warning when storage fails.
import { createElement } from "../dom";

const UNAVAILABLE_WARNING =
  "Your work is not being saved: this browser's storage is blocked or full.";
const CORRUPT_WARNING = "Some work is not being saved: what this browser stored for it is damaged.";

/** New values by storage key. `undefined` removes the key. */
export type StorageChanges = Record<string, unknown>;

/** Values that `localStorage` rejected. They last until the page unloads, and can be exported. */
const fallbackValues = new Map<string, unknown>();
let warningBanner: HTMLElement | undefined;

function showWarningOnce(cause: string) {
  if (warningBanner) return;
  const dismissButton = createElement("button", { type: "button" }, "Dismiss");
  dismissButton.onclick = () => warningBanner?.remove();
  const advice =
    " To keep what you do, export it from “Your work” before you close or reload this tab.";
  warningBanner = createElement(
    "div",
    { class: "bco-warning", role: "alert" },
    cause,
    advice,
    dismissButton,
  );
  document.body.append(warningBanner);
}

/** Returns the value at `key`, or undefined if it is missing, inaccessible or fails `isValid`. */
export function readValue<T>(key: string, isValid: (value: unknown) => value is T): T | undefined {
  if (fallbackValues.has(key)) return fallbackValues.get(key) as T;
  try {
    const value = JSON.parse(localStorage.getItem(key) ?? "null");
    if (isValid(value)) return value;
    if (value !== null) showWarningOnce(CORRUPT_WARNING);
  } catch (error) {
    showWarningOnce(error instanceof SyntaxError ? CORRUPT_WARNING : UNAVAILABLE_WARNING);
  }
}

export function listKeys(prefix: string): string[] {
  const keys = new Set(fallbackValues.keys());
  try {
    for (const key of Object.keys(localStorage)) keys.add(key);
  } catch {
    showWarningOnce(UNAVAILABLE_WARNING);
  }
  return [...keys].filter((key) => key.startsWith(prefix)).sort();
}

const setOrRemoveKey = (key: string, json?: string | null) =>
  json ? localStorage.setItem(key, json) : localStorage.removeItem(key);

/** Stores all of `changes`, or rolls back and throws. */
export function writeAtomically(changes: StorageChanges) {
  const rollbackLog: [key: string, previousJson: string | null][] = [];
  try {
    for (const [key, value] of Object.entries(changes)) {
      const previousJson = localStorage.getItem(key);
      setOrRemoveKey(key, JSON.stringify(value));
      rollbackLog.unshift([key, previousJson]);
    }
  } catch {
    for (const [key, previousJson] of rollbackLog) setOrRemoveKey(key, previousJson);
    throw new Error("This browser's storage is blocked or full.");
  }
  for (const key of Object.keys(changes)) fallbackValues.delete(key);
}

/** Stores `changes` in `localStorage` or, if that fails, in memory. */
export function writeWithFallback(changes: StorageChanges) {
  try {
    writeAtomically(changes);
  } catch {
    for (const [key, value] of Object.entries(changes)) fallbackValues.set(key, value);
    showWarningOnce(UNAVAILABLE_WARNING);
  }
}
