// Manages the page's Python workers, of which there are at most two. All labs share one, which
// never runs the reader's code. Each run of a cell gets a new one, so no state outlives the run.
import { PythonClient } from "./client";
import { isDataSaverEnabled, launchWorker, prefetchFiles } from "./launch";
import { BOOT_BUNDLES, type Call } from "./protocol";

/** The termination reason of a cell's worker that was stopped on purpose. */
export const STOPPED_MESSAGE = "Stopped.";

/** Small bundles that lessons import from. Gymnasium is loaded only with the labs that use it. */
const COMMON_BUNDLES = [
  "methods.pack",
  "random.pack",
  "masked.pack",
  "files.pack",
  "extras.pack",
  "charsets.pack",
];
const CELL_BUNDLES = [...BOOT_BUNDLES.cell, "methods-sources.pack", "files-sources.pack"];
const IDLE_POLL_INTERVAL_MS = 40;

let labClient: PythonClient | undefined;
let cellClient: PythonClient | undefined;
let isCellClientAcquired = false;
let prefetchQueue = Promise.resolve();
let warmUpQueue = Promise.resolve();

/** Dispatches "change" whenever the labs' client changes its status or is replaced. */
export const labClientEvents = new EventTarget();

/** Wraps `worker` in a client. Once it is live, the page prefetches the files for offline use. */
function createClient(worker: Worker) {
  const client = new PythonClient(worker);
  client.addEventListener("change", () => {
    if (client.state !== "live") return;
    const cellBundles = document.querySelector("bco-cell") ? CELL_BUNDLES : [];
    const bundleNames = isDataSaverEnabled() ? [] : [...cellBundles, ...COMMON_BUNDLES];
    // Errors are ignored: a worker that needs the file downloads it again, and reports a failure.
    prefetchQueue = prefetchQueue
      .then(() => (client === labClient ? waitUntilLabsIdle() : undefined))
      .then(() => prefetchFiles(bundleNames))
      .catch(() => {});
  });
  return client;
}

/** Returns the labs' client if it has been started. */
export const getLabClient = () => labClient;

/** Returns the labs' client, starting it on first use. `isRetry` also replaces a failed client. */
export function ensureLabClient({ isRetry = false } = {}): PythonClient {
  if (labClient && !(isRetry && labClient.state === "error")) return labClient;
  if (isRetry || !globalThis.bcoLabWorker) globalThis.bcoLabWorker = launchWorker("labs", isRetry);
  const dispatchChange = () => labClientEvents.dispatchEvent(new Event("change"));
  labClient = createClient(globalThis.bcoLabWorker);
  labClient.addEventListener("change", dispatchChange);
  queueMicrotask(dispatchChange);
  return labClient;
}

/** Resolves once the labs' client is live with no pending calls, has failed, or does not exist. */
async function waitUntilLabsIdle() {
  do await new Promise((resolve) => setTimeout(resolve, IDLE_POLL_INTERVAL_MS));
  while (labClient && labClient.state !== "error" && !labClient.isIdle);
}

/** Lets a caller defer downloads that would compete with the labs' start-up for bandwidth. */
export async function waitForFirstLabResult() {
  if (labClient?.state === "loading") await waitUntilLabsIdle();
}

/** Runs `call` once the labs' client is idle and discards the result, to speed up later calls. */
export function scheduleWarmUp(call: Call, isStillNeeded: () => boolean) {
  warmUpQueue = warmUpQueue.then(async () => {
    await waitUntilLabsIdle();
    if (isStillNeeded()) await labClient?.call(call).catch(() => {});
  });
}

/** Returns the cells' client, starting one if none is alive. An early call hides boot time. */
export function ensureCellClient({ isRetry = false } = {}): PythonClient {
  if (!cellClient || cellClient.state === "error") {
    cellClient = createClient(launchWorker("cell", isRetry));
    isCellClientAcquired = false;
  }
  return cellClient;
}

/** Returns a client that has run no code. Any cell that is still running is terminated first. */
export function acquireCellClient({ isRetry = false } = {}): PythonClient {
  if (isCellClientAcquired) cellClient?.terminate(STOPPED_MESSAGE);
  const client = ensureCellClient({ isRetry });
  isCellClientAcquired = true;
  return client;
}
