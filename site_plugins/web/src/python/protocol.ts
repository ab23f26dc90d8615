// The messages between the page and a Python worker.
import type { Settings } from "../types";

/** By name, each runtime file's path relative to the worker script, and its size in bytes. */
export type RuntimeFiles = Record<string, [path: string, size: number]>;

/** Downloaded runtime files by name, still gzipped. */
export type FileCache = Map<string, Uint8Array<ArrayBuffer>>;

export interface DownloadOptions {
  files: RuntimeFiles;
  /** The base of the paths in `files`. It is required if the worker runs from a blob URL. */
  baseUrl?: string;
  fileCache?: FileCache;
  /** Whether to bypass the browser's HTTP cache, which may hold a corrupt file. */
  bypassHttpCache?: boolean;
}

/** The first message to a worker. `theme/main.html` also sends one, with only the required keys. */
export interface BootMessage extends DownloadOptions {
  purpose: keyof typeof BOOT_BUNDLES;
  /** Space-separated names of extra bundles to load at boot, which the page's labs import from. */
  also: string;
}

/** Every later message to a worker. */
export interface CallMessage {
  id: number;
  call: Call;
  /** The files that the page has cached since its previous message. */
  newFiles: FileCache;
}

/** The bundles that each kind of worker boots from: standard library, NumPy, then the project. */
export const BOOT_BUNDLES = {
  labs: ["start.pack", "numpy.pack", "numpy-binaries.pack", "core.pack"],
  cell: ["cell.pack", "numpy-binaries.pack", "core-sources.pack"],
};

export type Call =
  | { op: "ready" }
  /** With `verifyFiles`, an upload that has changed on disk is an error. */
  | { op: "start"; runId: number; labName: string; settings: Settings; verifyFiles?: boolean }
  | { op: "download"; labName: string; settings: Settings; filename: string }
  | { op: "step" | "drop"; runId: number }
  | { op: "cell"; code: string; check?: string; solution?: string };

export type CellOutput = { kind: "text" | "note" | "error" | "figure"; text: string };

/** A message from a worker to the page. */
export type WorkerMessage =
  | { type: "progress"; fraction: number }
  | { type: "downloaded"; name: string; file: Uint8Array<ArrayBuffer> }
  | { type: "output"; output: CellOutput }
  | { type: "result"; id: number; json?: string }
  /** The call raised a Python exception. The worker is still usable. */
  | { type: "exception"; id: number; message: string }
  /** The worker is no longer usable. */
  | { type: "failure"; message: string };
