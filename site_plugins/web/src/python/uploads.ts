// Transfers the reader's files to Python, which caches the latest selection of each control.
import type { PyodideAPI } from "pyodide";
import type { FileSelection, Settings } from "../types";
import { writeFileWithoutCopy } from "./filesystem";

export class UploadError extends Error {}

/** The id of the last selection transferred to Python, by control name. */
const transferredIds = new Map<string, number>();

/** Forces a new transfer of every upload. After an exception, Python may not have cached them. */
export const invalidateUploads = () => transferredIds.clear();

const readBlob = (blob: Blob, path: string) =>
  blob.arrayBuffer().catch(() => {
    throw new UploadError(`${path} could not be read. If it has changed, choose it again.`);
  });

/** Rejects with an `UploadError` if a file was moved or modified after it was selected. */
export const verifyUnchanged = ({ files }: FileSelection) =>
  Promise.all(files.map(([path, file]) => readBlob(file.slice(0, 1), path)));

/** Writes a selection to Pyodide's file system, and returns the descriptor that Python expects. */
async function transferFiles(
  { FS }: PyodideAPI,
  controlName: string,
  { isDirectory, files }: FileSelection,
) {
  const getTemporaryPath = (index: number) => `/tmp/${controlName}-${index}`;
  const contents = await Promise.all(files.map(([path, file]) => readBlob(file, path)));
  for (const [index, content] of contents.entries()) {
    writeFileWithoutCopy(FS, getTemporaryPath(index), new Uint8Array(content));
  }
  return {
    folder: isDirectory,
    files: files.map(([path], index) => [path, getTemporaryPath(index)]),
  };
}

/**
 * Returns `settings` as JSON, after transferring any new uploads. `{upload: null}` tells Python to
 * use its cached copy. With `verifyFiles`, a cached file that has changed on disk is an error.
 */
export async function serialiseSettings(
  pyodide: PyodideAPI,
  settings: Settings,
  verifyFiles = false,
) {
  const jsonSettings: Record<string, unknown> = { ...settings };
  const selectionIds = new Map<string, number>();
  for (const [controlName, value] of Object.entries(settings)) {
    if (!value || typeof value !== "object") continue;
    const isNew = transferredIds.get(controlName) !== value.id;
    if (!isNew && verifyFiles) await verifyUnchanged(value);
    jsonSettings[controlName] = {
      upload: isNew ? await transferFiles(pyodide, controlName, value) : null,
    };
    selectionIds.set(controlName, value.id);
  }
  // The ids are recorded last, because Python receives nothing if any file is unreadable.
  for (const [controlName, id] of selectionIds) transferredIds.set(controlName, id);
  return JSON.stringify(jsonSettings);
}
