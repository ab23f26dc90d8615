// Creates Python workers, and caches on the page the files that they boot from.
import { Downloader } from "./download";
import type { BootMessage, DownloadOptions, FileCache, RuntimeFiles } from "./protocol";

declare global {
  /** The labs' worker, which an inline script starts early (see `theme/main.html`). */
  var bcoLabWorker: Worker | undefined;
  interface Navigator {
    connection?: { saveData?: boolean };
  }
}

export const isDataSaverEnabled = () => navigator.connection?.saveData === true;

/** Returns the JSON that lists the hashed filename of every runtime file in `page`'s build. */
export const getRuntimeManifestJson = (page: Document) =>
  page.querySelector<HTMLMetaElement>("meta[name=bco-runtime]")?.content;

const readRuntimeManifest = (): { worker: string; files: RuntimeFiles } =>
  JSON.parse(getRuntimeManifestJson(document) ?? "");

/** Lets a new worker boot offline. The browser's HTTP cache does not guarantee that. */
export const fileCache: FileCache = new Map();
let workerScriptBlobUrl: string | undefined;

const getDownloadOptions = (): DownloadOptions => ({
  files: readRuntimeManifest().files,
  baseUrl: import.meta.url,
  fileCache,
});
const getWorkerScriptUrl = () => new URL(readRuntimeManifest().worker, import.meta.url);

export function launchWorker(purpose: BootMessage["purpose"], bypassHttpCache = false): Worker {
  const labs = purpose === "labs" ? document.querySelectorAll<HTMLElement>("bco-lab") : [];
  const extraBundles = [...labs].map((lab) => lab.dataset.bundles).join(" ");
  const worker = new Worker(workerScriptBlobUrl ?? getWorkerScriptUrl(), { type: "module" });
  worker.postMessage({
    purpose,
    also: extraBundles,
    bypassHttpCache,
    ...getDownloadOptions(),
  } satisfies BootMessage);
  return worker;
}

/** Caches the worker script and the bundles in `bundleNames`, skipping those already cached. */
export async function prefetchFiles(bundleNames: string[]) {
  if (!workerScriptBlobUrl) {
    const response = await fetch(getWorkerScriptUrl(), { cache: "force-cache" });
    if (response.ok) workerScriptBlobUrl = URL.createObjectURL(await response.blob());
  }
  const downloader = new Downloader(getDownloadOptions(), (name, file) =>
    fileCache.set(name, file),
  );
  for (const name of bundleNames) if (!fileCache.has(name)) await downloader.loadBundle(name);
}
