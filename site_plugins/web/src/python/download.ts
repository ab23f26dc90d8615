// Downloads and decompresses the runtime's files. Every error names the file and the cause.
// Streams are never piped here: Chromium can crash the tab if a worker terminates during a pipe.
import { gunzipSync } from "fflate";
import type { DownloadOptions } from "./protocol";

type Bytes = Uint8Array<ArrayBuffer>;

const createNetworkError = (name: string) =>
  new Error(`${name} could not be fetched. Check the connection.`);

function validateResponse(name: string, status: number, contentType: string | null) {
  if (status === 404) {
    throw new Error(`${name} is missing (HTTP 404). If the site has changed, reload the page.`);
  }
  if (status !== 200) throw new Error(`The server refused ${name} (HTTP ${status}).`);
  if (contentType?.startsWith("text/html")) {
    throw new Error(`The server sends ${name} with the wrong MIME type (${contentType}).`);
  }
}

export class Downloader {
  /** Called with the compressed size of each chunk that `loadWasm` or `loadBundle` reads. */
  onChunk = (_byteCount: number) => {};

  /** `onDownloaded` receives each file that was not in `options.fileCache`, after validation. */
  constructor(
    private readonly options: DownloadOptions,
    private readonly onDownloaded: (name: string, file: Bytes) => void,
  ) {}

  loadWasm(name: string) {
    return this.consumeDecompressed(name, (stream) =>
      WebAssembly.compileStreaming(
        new Response(stream, { headers: { "content-type": "application/wasm" } }),
      ),
    );
  }

  async loadBundle(name: string) {
    const readStream = (stream: ReadableStream) => new Response(stream).arrayBuffer();
    return new Uint8Array(await this.consumeDecompressed(name, readStream));
  }

  /** A blocking `loadBundle` for Python's import hook, which cannot await. */
  loadBundleSync(name: string): Uint8Array {
    const cachedFile = this.options.fileCache?.get(name);
    if (cachedFile) return gunzipSync(cachedFile);
    const request = new XMLHttpRequest();
    request.open("GET", this.getUrl(name), false);
    request.responseType = "arraybuffer";
    if (this.options.bypassHttpCache) request.setRequestHeader("Cache-Control", "no-cache");
    try {
      request.send();
    } catch {
      throw createNetworkError(name);
    }
    validateResponse(name, request.status, request.getResponseHeader("content-type"));
    const file = new Uint8Array(request.response);
    this.validateSize(name, file.length);
    const bundle = gunzipSync(file);
    this.onDownloaded(name, file);
    return bundle;
  }

  private getUrl(name: string) {
    const [path] = this.options.files[name];
    return new URL(path, this.options.baseUrl ?? import.meta.url).href;
  }

  private validateSize(name: string, receivedSize: number) {
    const [, expectedSize] = this.options.files[name];
    if (receivedSize === expectedSize) return;
    const problem = receivedSize < expectedSize ? "cut short" : "damaged";
    throw new Error(`${name} is ${problem}: ${receivedSize} bytes arrived, not ${expectedSize}.`);
  }

  /** Passes each chunk to `handleChunk` as it arrives, and returns the complete file. */
  private async fetchFile(name: string, handleChunk: (chunk: Bytes) => void) {
    const cache = this.options.bypassHttpCache ? "reload" : "force-cache";
    const response = await fetch(this.getUrl(name), { cache }).catch(() => {
      throw createNetworkError(name);
    });
    validateResponse(name, response.status, response.headers.get("content-type"));
    const [, expectedSize] = this.options.files[name];
    const file = new Uint8Array(expectedSize);
    const reader = response.body?.getReader();
    // A dropped connection ends the loop early, and `validateSize` reports it.
    const readChunk = async () => (await reader?.read().catch(() => {}))?.value;
    let receivedSize = 0;
    for (let chunk = await readChunk(); chunk; chunk = await readChunk()) {
      if (receivedSize + chunk.length <= expectedSize) file.set(chunk, receivedSize);
      receivedSize += chunk.length;
      handleChunk(chunk);
    }
    this.validateSize(name, receivedSize);
    return file;
  }

  /**
   * Runs `consumeStream` on a file's decompressed content while the file downloads.
   * A download error takes precedence over the decompression error that it causes.
   */
  private async consumeDecompressed<T>(
    name: string,
    consumeStream: (stream: ReadableStream) => Promise<T>,
  ) {
    const { readable, writable } = new DecompressionStream("gzip");
    const writer = writable.getWriter();
    const resultPromise = consumeStream(readable);
    resultPromise.catch(() => {});
    const writeChunk = (chunk: Bytes) => {
      this.onChunk(chunk.length);
      writer.write(chunk).catch(() => {});
    };
    const cachedFile = this.options.fileCache?.get(name);
    if (cachedFile) writeChunk(cachedFile);
    const file = cachedFile ?? (await this.fetchFile(name, writeChunk));
    const [result] = await Promise.all([resultPromise, writer.close()]).catch((error: Error) => {
      throw new Error(`${name} is damaged, or this browser is too old: ${error.message}`);
    });
    if (!cachedFile) this.onDownloaded(name, file);
    return result;
  }
}
