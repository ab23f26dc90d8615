import { createButton } from "../dom";
import { verifyUnchanged } from "../python/uploads";
import type { Control, FileSelection, Settings } from "../types";
import {
  readDroppedSelections,
  readInputSelections,
  type UploadControl,
  validateSelection,
} from "./file-selection";
import type { ControlPanel } from "./panel";
import { isSampleMenu } from "./settings";
import {
  type Assignment,
  assignFiles,
  createAssignmentPrompt,
  getLoadedFile,
} from "./upload-assignment";

/** The part of `LabControls` that uploads use. */
interface SettingsOwner {
  readonly settings: Settings;
  applyChanges(changes: Settings): void;
  rejectInput(control: Control, message: string): void;
}

/** Loads the files that the reader picks or drops into a lab's upload controls. */
export class UploadHandler {
  private readonly uploads: UploadControl[];
  /** The changes that switch every sample menu to the reader's files. */
  private readonly sampleMenuDefaults: Settings;
  /** Asks which control receives a dropped file, until it is answered or an upload changes. */
  private assignmentPrompt?: HTMLElement;

  constructor(
    dropZone: HTMLElement,
    controls: Control[],
    private readonly panel: ControlPanel,
    private readonly owner: SettingsOwner,
  ) {
    this.uploads = controls.filter((control) => control.kind === "upload");
    this.sampleMenuDefaults = Object.fromEntries(
      controls.filter(isSampleMenu).map((menu) => [menu.name, menu.default]),
    );
    if (!this.uploads.length) return;
    for (const type of ["dragover", "drop"] as const) {
      dropZone.addEventListener(type, (event) => this.handleDragEvent(event));
    }
  }

  get hasFiles() {
    return this.uploads.some(({ name }) => this.owner.settings[name]);
  }

  handleFileInput(input: HTMLInputElement, upload: UploadControl) {
    const selections = readInputSelections(input);
    input.value = "";
    this.panel.displayValue(upload.name, this.owner.settings[upload.name]);
    this.receiveSelections(selections, upload);
  }

  swapFiles() {
    const { settings } = this.owner;
    const [firstName, secondName] = this.uploads.map(({ name }) => name);
    this.owner.applyChanges({
      [firstName]: settings[secondName],
      [secondName]: settings[firstName],
    });
  }

  /** Removes the assignment prompt if `changes` affects an upload. */
  dismissOutdatedPrompt(changes: Settings) {
    if (this.uploads.some(({ name }) => name in changes)) this.assignmentPrompt?.remove();
  }

  /** Shows a notice for each file that has changed on disk, because Python uses its older copy. */
  reportChangedFiles() {
    for (const upload of this.uploads) {
      const selection = getLoadedFile(this.owner.settings, upload);
      if (!selection) continue;
      verifyUnchanged(selection).catch(() => {
        if (this.owner.settings[upload.name] !== selection) return;
        const message = `${selection.name} has been moved or changed since you chose it.`;
        this.panel.showNotice(
          upload,
          "status",
          `${message} To use its new content, choose it again.`,
        );
      });
    }
  }

  private handleDragEvent(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type !== "drop") return;
    const target = this.panel.findControl(this.uploads, event.target as Node);
    const selections = readDroppedSelections(event.dataTransfer);
    if (Array.isArray(selections)) return this.receiveSelections(selections, target);
    selections.then(
      (resolvedSelections) => this.receiveSelections(resolvedSelections, target),
      () => this.owner.rejectInput(target ?? this.uploads[0], "That folder could not be read."),
    );
  }

  /** `target` is the control that the reader used, or undefined for a drop elsewhere on the lab. */
  private receiveSelections(selections: FileSelection[], target?: UploadControl) {
    const { uploads, owner } = this;
    if (selections.length > uploads.length) {
      const message = `That is ${selections.length} files, and this lab takes ${uploads.length}.`;
      return owner.rejectInput(target ?? uploads[0], message);
    }
    const result = assignFiles(selections, uploads, owner.settings, target);
    if (!result) return this.promptForAssignment(selections[0]);
    this.loadFiles(result.assignment, { reportReplacement: !target || selections.length > 1 });
    if (result.guessCount === 2 && uploads.every(({ name }) => owner.settings[name])) {
      const message = "The names do not say which file is which. ";
      this.panel.showNotice(uploads[1], "alert", message, createButton("swap", "Swap them"));
    }
  }

  private promptForAssignment(selection: FileSelection) {
    const handleAnswer = (upload?: UploadControl) => {
      this.assignmentPrompt?.remove();
      if (upload) this.loadFiles(new Map([[upload, selection]]));
      this.panel.getInput((upload ?? this.uploads[0]).name).focus();
    };
    this.assignmentPrompt?.remove();
    this.assignmentPrompt = createAssignmentPrompt(
      selection,
      this.uploads,
      this.owner.settings,
      handleAnswer,
    );
    this.panel.element.prepend(this.assignmentPrompt);
    this.assignmentPrompt.focus();
  }

  private loadFiles(assignment: Assignment, { reportReplacement = false } = {}) {
    for (const [upload, selection] of assignment) {
      const previous = getLoadedFile(this.owner.settings, upload);
      const [accepted, rejectionMessage] = validateSelection(upload, selection);
      this.owner.applyChanges({
        [upload.name]: accepted,
        ...(accepted && this.sampleMenuDefaults),
      });
      if (rejectionMessage) this.owner.rejectInput(upload, rejectionMessage);
      else if (previous && reportReplacement) {
        const previousName =
          previous.name === selection.name ? "the file of that name" : previous.name;
        const message = `${upload.label}: ${selection.name} replaced ${previousName}.`;
        this.panel.showNotice(upload, "status", message).scrollIntoView({ block: "nearest" });
      }
    }
  }
}
