// JSON values in `sessionStorage`. They are optional state, so storage errors are ignored.
import { siteRoot } from "./site";

const getKey = (name: string) => `bco-lab:${siteRoot.pathname}:${name}`;

/** Returns the value stored under `name`, or null if it is missing, invalid or inaccessible. */
export function readSessionValue<T>(name: string): T | null {
  try {
    return JSON.parse(sessionStorage.getItem(getKey(name)) ?? "null");
  } catch {
    return null;
  }
}

export function writeSessionValue(name: string, value: unknown) {
  try {
    sessionStorage.setItem(getKey(name), JSON.stringify(value));
  } catch {}
}
