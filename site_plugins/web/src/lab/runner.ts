import { type PythonClient, WorkerTerminatedError } from "../python/client";
import { ensureLabClient, getLabClient, scheduleWarmUp } from "../python/pool";
import type { Settings, View } from "../types";

const WARM_UP_RUN_ID = 0;
let lastRunId = WARM_UP_RUN_ID;

interface RunListener {
  onView(view: View, settings: Settings): void;
  /** Called if Python raises while it computes the latest settings. */
  onException(message: string): void;
  /** Called when no settings are pending, or when the worker has terminated. */
  onIdle(): void;
}

/** Runs one lab in the labs' worker. Requests made during a call collapse into the latest one. */
export class LabRunner {
  /** The settings whose run has not finished. They are compared by identity to cancel a run. */
  pendingSettings?: Settings;
  /** Whether the next run fails if an upload has changed on disk. */
  verifyFilesOnNextRun = false;

  private readonly runId = ++lastRunId;
  private isProcessing = false;
  private warmedUpClient?: PythonClient;

  /** A lab that `isLongRunning` yields a series of Views. Any other lab returns one. */
  constructor(
    private readonly labName: string,
    private readonly isLongRunning: boolean,
    private readonly listener: RunListener,
  ) {}

  /** Starts a run with `settings`, superseding any run in progress, even with equal settings. */
  requestRun(settings: Settings) {
    this.pendingSettings = { ...settings };
    this.processPendingSettings();
  }

  cancelRun() {
    this.pendingSettings = undefined;
  }

  /** Restarts a pending run, which a worker failure may have interrupted. */
  resumeRun() {
    if (this.pendingSettings) this.processPendingSettings();
  }

  /** Schedules one warm-up run with `settings` for each worker that becomes live. */
  ensureWarmUp(settings: Settings, isStillNeeded: () => boolean) {
    const client = getLabClient();
    if (client?.state !== "live" || client === this.warmedUpClient) return;
    this.warmedUpClient = client;
    scheduleWarmUp(
      { op: "start", runId: WARM_UP_RUN_ID, labName: this.labName, settings },
      isStillNeeded,
    );
  }

  /** Keeps at most one run in flight, so that rapid input never builds up a queue. */
  private async processPendingSettings() {
    const client = ensureLabClient();
    if (this.isProcessing || client.state === "error") return;
    this.isProcessing = true;
    while (this.pendingSettings) {
      const settings = this.pendingSettings;
      try {
        await this.executeRun(client, settings);
      } catch (error) {
        if (error instanceof WorkerTerminatedError) break;
        if (this.pendingSettings === settings) this.listener.onException((error as Error).message);
      }
      if (this.pendingSettings === settings) this.pendingSettings = undefined;
    }
    this.isProcessing = false;
    if (this.isLongRunning) client.call({ op: "drop", runId: this.runId }).catch(() => {});
    this.listener.onIdle();
  }

  private async executeRun(client: PythonClient, settings: Settings) {
    const { runId, labName, verifyFilesOnNextRun: verifyFiles } = this;
    this.verifyFilesOnNextRun = false;
    let view = await client.call<View | null>({
      op: "start",
      runId,
      labName,
      settings,
      verifyFiles,
    });
    if (!this.isLongRunning) {
      // A superseded View is still reported, so that the figures keep updating during a drag.
      if (view && this.pendingSettings) this.listener.onView(view, settings);
      return;
    }
    while (view && this.pendingSettings === settings) {
      // The worker computes the next View while the page renders this one.
      const nextView = client.call<View | null>({ op: "step", runId });
      this.listener.onView(view, settings);
      view = await nextView;
    }
  }
}
