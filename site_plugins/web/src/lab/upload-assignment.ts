// Decides which upload control receives each chosen file or directory.
import { createButton, createElement } from "../dom";
import type { FileSelection, Settings } from "../types";
import type { UploadControl } from "./file-selection";

export type Assignment = Map<UploadControl, FileSelection>;

export const getLoadedFile = (settings: Settings, { name }: UploadControl) =>
  settings[name] as FileSelection | null;

/**
 * Assigns `files` to `uploads`, or returns null if the reader has to decide.
 * `guessCount` is the number of files that were assigned by their order alone.
 */
export function assignFiles(
  files: FileSelection[],
  uploads: UploadControl[],
  settings: Settings,
  target?: UploadControl,
): { assignment: Assignment; guessCount: number } | null {
  if (target && files.length === 1)
    return { assignment: new Map([[target, files[0]]]), guessCount: 0 };
  const hasLoadedName = (file: FileSelection, upload: UploadControl) =>
    getLoadedFile(settings, upload)?.name === file.name;
  const hasControlName = (file: FileSelection, upload: UploadControl) =>
    file.name.toLowerCase().includes(upload.name);

  const assignment: Assignment = new Map();
  const getUnassignedFiles = () => files.filter((file) => ![...assignment.values()].includes(file));
  const getAvailableUploads = () => uploads.filter((upload) => !assignment.has(upload));
  for (const isMatch of [hasLoadedName, hasControlName]) {
    for (const file of getUnassignedFiles()) {
      const candidates = getAvailableUploads().filter((upload) => isMatch(file, upload));
      if (candidates.length !== 1) continue;
      if (
        getUnassignedFiles().filter((candidateFile) => isMatch(candidateFile, candidates[0]))
          .length === 1
      )
        assignment.set(candidates[0], file);
    }
  }
  // One file for each control replaces them all. Fewer replace only the files with their names.
  const replacesAll = files.length === uploads.length;
  const available = getAvailableUploads().filter((upload) => replacesAll || !settings[upload.name]);
  const unassigned = getUnassignedFiles();
  if (unassigned.length > available.length) return null;
  for (const [index, file] of unassigned.entries()) assignment.set(available[index], file);
  const isSafe = ([upload, file]: [UploadControl, FileSelection]) =>
    replacesAll ||
    !settings[upload.name] ||
    uploads.every((control) => hasLoadedName(file, control) === (control === upload));
  return [...assignment].every(isSafe) ? { assignment, guessCount: unassigned.length } : null;
}

/** Creates a prompt for the control that receives `file`. Cancel passes undefined to `onAnswer`. */
export function createAssignmentPrompt(
  file: FileSelection,
  uploads: UploadControl[],
  settings: Settings,
  onAnswer: (upload?: UploadControl) => void,
) {
  const createAnswerButton = (label: string, upload?: UploadControl) => {
    const button = createButton("assign", label);
    button.addEventListener("click", () => onAnswer(upload));
    return button;
  };
  const buttons = uploads.map((upload) => {
    const loadedFile = getLoadedFile(settings, upload);
    return createAnswerButton(
      upload.label + (loadedFile ? ` (replaces ${loadedFile.name})` : ""),
      upload,
    );
  });
  const text = `Where should “${file.name}” go?`;
  const promptElement = createElement(
    "p",
    { class: "bco-assignment", role: "group", "aria-label": text, tabindex: -1 },
    text,
    createElement("span", { class: "bco-actions" }, ...buttons, createAnswerButton("Cancel")),
  );
  promptElement.addEventListener("keydown", ({ key }) => key === "Escape" && onAnswer());
  return promptElement;
}
