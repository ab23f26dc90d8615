import type { Editor } from "../cell/editor";
import { OutputLog } from "../cell/output-log";
import { type CellVerdict, chooseVerdict, type RunResult } from "../cell/verdict";
import {
  addButtonHandlers,
  createElement,
  getElement,
  setFailureMessage,
  setStopEnabled,
  setText,
  setVerdict,
} from "../dom";
import type { PythonClient } from "../python/client";
import { isDataSaverEnabled } from "../python/launch";
import {
  acquireCellClient,
  ensureCellClient,
  STOPPED_MESSAGE,
  waitForFirstLabResult,
} from "../python/pool";
import { saveText } from "../save-file";
import { workStore } from "../work/store";
import { PageElement } from "./base";

/** A cell this close to the viewport loads its editor and starts a Python worker. */
const PRELOAD_MARGIN_PIXELS = 600;

/** The JSON in a cell's `data-cell` attribute. */
interface CellData {
  /** The starting code. */
  code: string;
  /** A hash of the starting code, which shows whether a saved edit is based on an older version. */
  starter: string;
  filename: string;
  exercise: { check: string; solution: string } | null;
}

/** `<bco-cell>`: a script that the reader can edit and run, and check if it is an exercise. */
export class CellElement extends PageElement {
  private data!: CellData;
  private outputLog!: OutputLog;
  private code = "";
  private editor?: Editor;
  private editorPromise?: Promise<void>;
  /** The client of the run in progress, if there is one. */
  private activeClient?: PythonClient;
  private wasLastRunCheck = false;
  private lastRun?: RunResult;
  /** The result of running the starting code at build time. */
  private initialRun?: RunResult;

  protected initialise() {
    this.data = this.parseDataAttribute("cell");
    this.code = this.data.code;
    this.outputLog = new OutputLog(getElement(this, "[role=log]"));
    const message = getElement(this, ".bco-verdict").textContent;
    this.initialRun = message ? { code: this.code, outcome: "", message } : undefined;
    this.lastRun = this.initialRun;
    this.loadSavedCode();
    workStore.watchItem(this.itemId, () => this.loadSavedCode(), this.disconnectSignal);

    addButtonHandlers(this, {
      run: () => this.runCode(),
      check: () => this.runCode({ isCheck: true }),
      retry: () => this.runCode({ isCheck: this.wasLastRunCheck, isRetry: true }),
      stop: () => this.stopRun(),
      reset: () => {
        workStore.setItem(this.itemId, undefined, this.savedItem);
        this.loadSavedCode();
      },
      back: () => {
        workStore.restoreNextDraft(this.itemId);
        this.loadSavedCode();
      },
      download: () => saveText(this.data.filename, this.code),
    });
    this.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        this.runCode();
      }
    });
    const preloadResources = () => {
      this.loadEditor();
      if (!isDataSaverEnabled()) ensureCellClient();
    };
    this.observeViewport(PRELOAD_MARGIN_PIXELS, (isNearViewport) => {
      if (isNearViewport) waitForFirstLabResult().then(preloadResources);
    });
    this.addEventListener("focusin", preloadResources);
    this.disconnectSignal.addEventListener("abort", () => this.stopRun());
  }

  private get itemId() {
    return this.dataset.id ?? "";
  }

  private get savedItem() {
    return workStore.getItem(this.itemId);
  }

  /** The draft whose code equals the editor's, if there is one. */
  private get matchingDraft() {
    return workStore.getDrafts(this.itemId).find(({ code }) => code === this.code);
  }

  private loadEditor() {
    const failureMessage = "The editor did not load. Reload the page to edit this code.";
    this.editorPromise ??= import("../cell/editor").then(
      ({ Editor }) => this.mountEditor(Editor),
      () => setText(getElement(this, ".bco-keys"), failureMessage),
    );
  }

  /** Adds the editor after the static code block, which stays in the DOM for printing. */
  private mountEditor(EditorClass: typeof Editor) {
    const staticBlock = getElement(this, ".bco-editor");
    const hadFocus = staticBlock.contains(document.activeElement);
    const host = createElement("div", { class: "bco-editor" });
    staticBlock.after(host);
    staticBlock.classList.add("bco-replaced");
    getElement(staticBlock, "pre").removeAttribute("role");
    const shortcutHelp = getElement(this, ".bco-keys").textContent;
    this.editor = new EditorClass(host, this.data.filename, shortcutHelp, this.code, (code) =>
      this.handleEdit(code),
    );
    if (hadFocus) this.editor.focus();
  }

  /** Displays the saved code, or else the starting code. Different code discards the last run. */
  private loadSavedCode() {
    const code = this.savedItem?.code ?? this.data.code;
    if (code !== this.code) {
      this.code = code;
      this.editor?.replaceCode(code);
      this.discardRun();
      if (code === this.data.code) {
        this.lastRun = this.initialRun;
        this.outputLog.restoreInitialOutput();
      }
    }
    this.renderStatus();
  }

  private handleEdit(code: string) {
    this.code = code;
    const { savedItem: previousItem, matchingDraft } = this;
    const starter = (previousItem ?? matchingDraft)?.starter ?? this.data.starter;
    const item =
      code === this.data.code ? undefined : { code, starter, solved: matchingDraft?.solved };
    workStore.setItem(this.itemId, item, previousItem?.solved ? previousItem : undefined);
    this.renderStatus();
  }

  /** Saves the outcome of checking `code`, which the reader may have edited during the run. */
  private saveCheckOutcome(code: string, passed: boolean) {
    const { savedItem } = this;
    const item = { code, starter: savedItem?.starter ?? this.data.starter, solved: passed };
    if (passed || this.matchingDraft?.code === code)
      workStore.addDraft(this.itemId, { ...item, passed });
    if (code === savedItem?.code) workStore.setItem(this.itemId, item);
  }

  /** Updates the static code block, the verdict and the notices to match the current code. */
  private renderStatus() {
    const { code, lastRun, savedItem } = this;
    const drafts = workStore.getDrafts(this.itemId);
    setText(getElement(this, ".bco-editor pre"), code);
    this.outputLog.setStale(lastRun?.code !== code);
    const { message, outcome } = chooseVerdict({
      code,
      lastRun,
      savedItem,
      drafts,
      isRunning: Boolean(this.activeClient),
      isExercise: Boolean(this.data.exercise),
      hasOutput: !this.outputLog.isEmpty,
    });
    // Rewriting an unchanged message would make screen readers announce it at every keystroke.
    if (getElement(this, ".bco-verdict").textContent !== message)
      setVerdict(this, message, outcome);

    const alternativeCount = drafts.filter((draft) => draft.code !== code).length;
    const draftsMessage =
      alternativeCount > 1
        ? `${alternativeCount} other versions of your code are kept, and come back in turn.`
        : "Another version of your code is kept.";
    setText(getElement(this, "[data-part=drafts] span"), draftsMessage);
    this.toggleNotice("drafts", alternativeCount > 0);
    const hasNewStarter = savedItem?.code !== undefined && savedItem.starter !== this.data.starter;
    this.toggleNotice("new-starter", hasNewStarter);
  }

  private toggleNotice(name: string, isVisible: boolean) {
    const notice = getElement(this, `[data-part=${name}]`);
    if (!isVisible && notice.contains(document.activeElement)) this.editor?.focus();
    notice.hidden = !isVisible;
  }

  private setBusy(isBusy: boolean) {
    this.setAttribute("aria-busy", String(isBusy));
    setStopEnabled(this, isBusy);
  }

  private stopRun() {
    this.activeClient?.terminate(STOPPED_MESSAGE);
  }

  /** Terminates any run in progress, and clears the last run's result and output. */
  private discardRun() {
    if (this.activeClient) {
      this.stopRun();
      this.setBusy(false);
    }
    this.activeClient = undefined;
    this.lastRun = undefined;
    this.outputLog.clear();
    setFailureMessage(this, "");
  }

  private async runCode({ isCheck = false, isRetry = false } = {}) {
    this.discardRun();
    const { code } = this;
    const client = acquireCellClient({ isRetry });
    this.activeClient = client;
    this.wasLastRunCheck = isCheck;
    this.setBusy(true);
    const reportStatus = (message: string, outcome: CellVerdict["outcome"] = "") => {
      this.lastRun = { code, outcome, message };
      this.renderStatus();
    };
    const reportProgress = () => {
      if (client.state === "error") return;
      reportStatus(client.state === "live" ? "Running" : client.loadingText);
    };
    client.addEventListener("change", reportProgress);
    reportProgress();
    client.onOutput = (output) => this.outputLog.append(output);

    const call = { op: "cell", code, ...(isCheck && this.data.exercise) } as const;
    const result = await client.call<CellVerdict>(call).catch((error: Error) => error);
    client.terminate(STOPPED_MESSAGE);
    if (this.activeClient !== client) return; // `discardRun` has superseded this run.
    this.activeClient = undefined;
    this.outputLog.flush();
    this.setBusy(false);
    if (!(result instanceof Error)) {
      if (isCheck) this.saveCheckOutcome(code, result.outcome === "pass");
      reportStatus(result.message || "Finished.", result.outcome);
    } else if (result.message === STOPPED_MESSAGE) {
      reportStatus(STOPPED_MESSAGE);
    } else {
      reportStatus("");
      setFailureMessage(this, result.message);
    }
    if (this.isConnected) ensureCellClient();
  }
}
