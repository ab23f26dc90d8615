// The entry point of a Python worker. It boots on its first message, then executes calls in order.
import { createDownloadUrl } from "../save-file";
import { bootPyodide } from "./boot";
import { Downloader } from "./download";
import type {
  BootMessage,
  Call,
  CallMessage,
  CellOutput,
  FileCache,
  WorkerMessage,
} from "./protocol";
import { invalidateUploads, serialiseSettings, UploadError } from "./uploads";

const DOWNLOAD_PATH = "/tmp/download";

/** Holds messages until the first call: a worker that starts early has no listener before then. */
let messageBuffer: WorkerMessage[] | undefined = [];
let reportedPercent = 0;

function sendMessage(message: WorkerMessage) {
  if (messageBuffer) messageBuffer.push(message);
  else postMessage(message);
}

function flushMessageBuffer() {
  for (const message of messageBuffer ?? []) postMessage(message);
  messageBuffer = undefined;
}

const reportFailure = ({ message }: Error) => sendMessage({ type: "failure", message });

function reportProgress(fraction: number) {
  const percent = Math.floor(100 * fraction);
  if (percent === reportedPercent) return;
  reportedPercent = percent;
  sendMessage({ type: "progress", fraction });
}

async function startRuntime(bootMessage: BootMessage) {
  const downloader = new Downloader(bootMessage, (name, file) =>
    sendMessage({ type: "downloaded", name, file }),
  );
  const pyodide = await bootPyodide(bootMessage, downloader, reportProgress, reportFailure);
  // For the browser's console, and for the benchmark that reads the size of the heap.
  Object.assign(globalThis, { pyodide });
  const bridge = pyodide.pyimport(
    `site_plugins.bridge.${bootMessage.purpose === "labs" ? "labs" : "cells"}`,
  );
  return { pyodide, bridge };
}

type Runtime = Awaited<ReturnType<typeof startRuntime>>;

function createCrashError({ message }: Error) {
  const isStackOverflow = /call stack|recursion/i.test(message);
  return new Error(
    `Python crashed: ${isStackOverflow ? "the code recursed too deeply." : message}`,
  );
}

/** Returns the result of `call` as JSON, or undefined if it has none. */
async function executeCall({ pyodide, bridge }: Runtime, call: Call) {
  switch (call.op) {
    case "ready":
      return;
    case "start": {
      const settingsJson = await serialiseSettings(pyodide, call.settings, call.verifyFiles);
      return bridge.start_run(call.runId, call.labName, settingsJson);
    }
    case "download": {
      const settingsJson = await serialiseSettings(pyodide, call.settings);
      bridge.write_download(call.labName, settingsJson, call.filename, DOWNLOAD_PATH);
      const content = pyodide.FS.readFile(DOWNLOAD_PATH) as Uint8Array<ArrayBuffer>;
      pyodide.FS.unlink(DOWNLOAD_PATH);
      return JSON.stringify(createDownloadUrl(content));
    }
    case "step":
      return bridge.step_run(call.runId);
    case "drop":
      return bridge.drop_run(call.runId);
    case "cell": {
      const emitOutput = (kind: CellOutput["kind"], text: string) =>
        sendMessage({ type: "output", output: { kind, text } });
      return bridge.run_cell(emitOutput, call.code, call.check ?? "", call.solution ?? "");
    }
  }
}

/** Sends the result or the exception of `call`. Throws if the interpreter itself has crashed. */
async function respondToCall(runtime: Runtime, id: number, call: Call) {
  try {
    sendMessage({ type: "result", id, json: await executeCall(runtime, call) });
  } catch (thrown) {
    const error = thrown as Error;
    if (error.constructor.name === "PythonError") invalidateUploads();
    else if (!(error instanceof UploadError)) throw createCrashError(error);
    // The last line of a traceback holds the exception's type and message.
    sendMessage({ type: "exception", id, message: error.message.trim().split("\n").at(-1) ?? "" });
  }
}

self.onmessage = ({ data: bootMessage }: MessageEvent<BootMessage>) => {
  const fileCache: FileCache = bootMessage.fileCache ?? new Map();
  const runtimePromise = startRuntime({ ...bootMessage, fileCache });
  runtimePromise.catch(reportFailure);
  let callQueue: Promise<unknown> = Promise.resolve();
  self.onmessage = ({ data: { id, call, newFiles } }: MessageEvent<CallMessage>) => {
    for (const [name, file] of newFiles) fileCache.set(name, file);
    flushMessageBuffer();
    callQueue = callQueue
      .then(async () => respondToCall(await runtimePromise, id, call))
      .catch(reportFailure);
  };
};
