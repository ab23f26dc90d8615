// Saves files to the reader's computer through the browser's download mechanism.
import { createElement } from "./dom";

const OBJECT_URL_LIFETIME_MS = 60_000;

/** Returns a temporary object URL for `content`. It needs no DOM, so workers can call it. */
export function createDownloadUrl(content: BlobPart) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  setTimeout(() => URL.revokeObjectURL(url), OBJECT_URL_LIFETIME_MS);
  return url;
}

export const saveUrl = (filename: string, url: string) =>
  createElement("a", { href: url, download: filename }).click();

export const saveText = (filename: string, text: string) =>
  saveUrl(filename, createDownloadUrl(text));
