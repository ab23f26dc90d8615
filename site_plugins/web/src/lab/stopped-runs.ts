// The runs that the reader stopped in this tab, so that navigation does not restart them.
import { readSessionValue, writeSessionValue } from "../session-storage";

const STORAGE_KEY = "stopped";

const storedUrls = readSessionValue(STORAGE_KEY);
/** Each run is identified by the URL of its lab and settings. */
const stoppedUrls = new Set<string>(Array.isArray(storedUrls) ? storedUrls : []);

export const isRunStopped = (url: string) => stoppedUrls.has(url);

export function setRunStopped(url: string, isStopped: boolean) {
  if (isStopped === isRunStopped(url)) return;
  stoppedUrls[isStopped ? "add" : "delete"](url);
  writeSessionValue(STORAGE_KEY, [...stoppedUrls]);
}
