// Builds and validates `FileSelection`s from file inputs and drag-and-drop events.
import type { Control, FileSelection } from "../types";

export type UploadControl = Extract<Control, { kind: "upload" }>;
type FileEntries = FileSelection["files"];

let lastSelectionId = 0;

const isHiddenName = (name: string) => name.startsWith(".");

const createFileSelection = (file: File): FileSelection => ({
  id: ++lastSelectionId,
  name: file.name,
  isDirectory: false,
  files: [[file.name, file]],
});

const createDirectorySelection = (name: string, files: FileEntries): FileSelection => ({
  id: ++lastSelectionId,
  name,
  isDirectory: true,
  files: files.sort(([firstPath], [secondPath]) => (firstPath < secondPath ? -1 : 1)),
});

/** Returns one selection per file in `input`, or a single selection for a directory input. */
export function readInputSelections(input: HTMLInputElement): FileSelection[] {
  const files = [...(input.files ?? [])];
  if (!input.webkitdirectory || !files.length) return files.map(createFileSelection);
  const entries: FileEntries = files.map((file) => [file.webkitRelativePath, file]);
  const visibleEntries = entries.filter(([path]) => !path.split("/").slice(1).some(isHiddenName));
  const [directoryName] = files[0].webkitRelativePath.split("/");
  return [createDirectorySelection(directoryName, visibleEntries)];
}

async function listDirectory(directory: FileSystemDirectoryEntry) {
  const reader = directory.createReader();
  const children: FileSystemEntry[] = [];
  // `readEntries` returns entries in batches, and an empty batch marks the end.
  while (true) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (!batch.length) return children;
    children.push(...batch);
  }
}

/** Returns the files at or below `entry`, recursively, skipping hidden files and directories. */
async function collectFiles(entry: FileSystemEntry, path: string): Promise<FileEntries> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [[path, file]];
  }
  const children = await listDirectory(entry as FileSystemDirectoryEntry);
  const visibleChildren = children.filter(({ name }) => !isHiddenName(name));
  return (
    await Promise.all(visibleChildren.map((child) => collectFiles(child, `${path}/${child.name}`)))
  ).flat();
}

/** Returns the selections in a drop: synchronously, unless the drop contains a directory. */
export function readDroppedSelections({
  items,
}: DataTransfer): FileSelection[] | Promise<FileSelection[]> {
  const selections = [...items].flatMap((item): (FileSelection | Promise<FileSelection>)[] => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (!entry?.isDirectory) return file ? [createFileSelection(file)] : [];
    return [
      collectFiles(entry, entry.name).then((files) => createDirectorySelection(entry.name, files)),
    ];
  });
  const hasDirectory = selections.some((selection) => selection instanceof Promise);
  return hasDirectory ? Promise.all(selections) : (selections as FileSelection[]);
}

const sumFileSizes = (files: FileEntries) => files.reduce((sum, [, file]) => sum + file.size, 0);
const formatMegabytes = (byteCount: number) => `${Math.ceil(byteCount / 1e6)} MB`;

/**
 * Returns the part of `selection` that `upload` accepts, or null if it rejects all of it.
 * `message` explains any omission to the reader, and is empty if there is none.
 */
export function validateSelection(
  upload: UploadControl,
  selection: FileSelection,
): [accepted: FileSelection | null, message: string] {
  const { name, isDirectory, files } = selection;
  if (isDirectory && !upload.folders) return [null, `${name} is a folder, and this takes a file.`];
  if (!files.length) return [null, `${name} is empty.`];
  const totalBytes = sumFileSizes(files);
  if (totalBytes <= upload.max_bytes) return [selection, ""];

  const sizeMessage = `${name} is ${formatMegabytes(totalBytes)}. The limit here is ${formatMegabytes(upload.max_bytes)}.`;
  const isOptional = (path: string) =>
    isDirectory && upload.dispensable.some((suffix) => path.toLowerCase().endsWith(suffix));
  const requiredFiles = files.filter(([path]) => !isOptional(path));
  if (!requiredFiles.length || sumFileSizes(requiredFiles) > upload.max_bytes)
    return [null, sizeMessage];
  const omittedCount = files.length - requiredFiles.length;
  const omissionMessage = `So its videos and images (${omittedCount}) are left out, here and in what you download.`;
  return [{ ...selection, files: requiredFiles }, `${sizeMessage} ${omissionMessage}`];
}
