// The page's interface to one Python worker.
import { fileCache } from "./launch";
import type { Call, CallMessage, CellOutput, WorkerMessage } from "./protocol";

/** Rejects a call because the worker has terminated, as opposed to a Python exception. */
export class WorkerTerminatedError extends Error {}

interface PendingCall {
  resolve(json?: string): void;
  reject(error: Error): void;
}

/** Dispatches "change" whenever `state`, `downloadFraction` or `failureMessage` changes. */
export class PythonClient extends EventTarget {
  state: "loading" | "live" | "error" = "loading";
  downloadFraction = 0;
  failureMessage = "";
  onOutput?: (output: CellOutput) => void;

  private lastCallId = 0;
  private readonly pendingCalls = new Map<number, PendingCall>();
  /** The files in the worker's cache, which starts as a copy of the page's. */
  private readonly workerFileNames = new Set(fileCache.keys());

  constructor(private readonly worker: Worker) {
    super();
    worker.onmessage = ({ data }: MessageEvent<WorkerMessage>) => this.handleMessage(data);
    worker.onerror = ({ message }) =>
      this.terminate(
        message ?? "Python's script did not load. If the site has changed, reload the page.",
      );
    this.call({ op: "ready" }).then(
      () => this.updateStatus({ state: "live" }),
      () => {},
    );
  }

  get isIdle() {
    return this.state === "live" && this.pendingCalls.size === 0;
  }

  get loadingText() {
    return this.downloadFraction < 1
      ? `Loading Python ${Math.floor(100 * this.downloadFraction)}%`
      : "Starting Python";
  }

  /** Sends `call` to the worker, and resolves with its parsed JSON result. */
  call<T>(call: Call): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.state === "error") return reject(new WorkerTerminatedError(this.failureMessage));
      const id = ++this.lastCallId;
      this.pendingCalls.set(id, { resolve: (json) => resolve(json && JSON.parse(json)), reject });
      const newFiles = new Map([...fileCache].filter(([name]) => !this.workerFileNames.has(name)));
      for (const name of newFiles.keys()) this.workerFileNames.add(name);
      this.worker.postMessage({ id, call, newFiles } satisfies CallMessage);
    });
  }

  /** Terminates the worker and rejects its pending calls. Nothing else can interrupt Python. */
  terminate(reason: string) {
    if (this.state === "error") return;
    this.worker.terminate();
    this.worker.onmessage = null;
    for (const { reject } of this.pendingCalls.values()) reject(new WorkerTerminatedError(reason));
    this.pendingCalls.clear();
    this.updateStatus({ state: "error", failureMessage: reason });
  }

  private updateStatus(
    changes: Partial<Pick<PythonClient, "state" | "downloadFraction" | "failureMessage">>,
  ) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("change"));
  }

  private handleMessage(message: WorkerMessage) {
    switch (message.type) {
      case "progress":
        return this.updateStatus({ downloadFraction: message.fraction });
      case "downloaded":
        this.workerFileNames.add(message.name);
        return fileCache.set(message.name, message.file);
      case "output":
        return this.onOutput?.(message.output);
      case "failure":
        return this.terminate(message.message);
      default: {
        const pendingCall = this.pendingCalls.get(message.id);
        this.pendingCalls.delete(message.id);
        if (message.type === "result") pendingCall?.resolve(message.json);
        else pendingCall?.reject(new Error(message.message));
      }
    }
  }
}
