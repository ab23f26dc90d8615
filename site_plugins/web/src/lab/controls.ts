import { getElement } from "../dom";
import type { Control, Setting, Settings } from "../types";
import { readInputSelections } from "./file-selection";
import { ControlPanel } from "./panel";
import { describeValidRange, includesSettings, isSampleMenu, parseSetting } from "./settings";
import { UploadHandler } from "./upload-handler";
import { LabUrl } from "./url";

/** Debounces URL updates during a drag, because Safari rate-limits `history.replaceState`. */
const URL_DEBOUNCE_MS = 150;

/** Holds a lab's settings, and keeps them in sync with its inputs, its presets and the URL. */
export class LabControls {
  readonly defaults: Settings;
  readonly url: LabUrl;
  readonly uploadHandler: UploadHandler;
  private readonly panel: ControlPanel;
  /** The controls with an input in the panel. The rest are menus inside the View. */
  private readonly panelControls: Control[];
  private currentSettings: Settings = {};
  private urlTimerId = 0;

  /** `restoredSettings` are from an earlier visit. The constructor never calls `onChange`. */
  constructor(
    lab: HTMLElement,
    controls: Control[],
    private readonly presets: Record<string, Settings>,
    restoredSettings: Settings | undefined,
    private readonly onChange: () => void,
  ) {
    this.defaults = Object.fromEntries(controls.map((control) => [control.name, control.default]));
    this.panelControls = controls.filter(({ kind }) => kind !== "menu" && kind !== "columns");
    this.url = new LabUrl(lab, this.panelControls);
    this.panel = new ControlPanel(getElement(lab, ".bco-controls"));
    this.uploadHandler = new UploadHandler(lab, this.panelControls, this.panel, this);
    for (const type of ["input", "change"]) {
      this.panel.element.addEventListener(type, (event) => this.handleInputEvent(event));
    }
    // The reader may have changed an input before this script loaded.
    const inputSettings = Object.fromEntries(
      this.panelControls.map((control) => [
        control.name,
        this.readInput(control) ?? control.default,
      ]),
    );
    this.storeChanges({ ...this.defaults, ...inputSettings, ...restoredSettings });
    this.readUrlSettings(inputSettings);
  }

  /** The current settings. Each change replaces the object, so it is a safe snapshot. */
  get settings(): Settings {
    return this.currentSettings;
  }

  /** Updates the settings, the inputs and the URL, and calls `onChange` if any value differs. */
  applyChanges(changes: Settings, { isDragging = false } = {}) {
    const hasChanged = !includesSettings(this.currentSettings, changes);
    this.storeChanges(changes);
    if (hasChanged) {
      this.onChange();
      this.uploadHandler.reportChangedFiles();
    }
    clearTimeout(this.urlTimerId);
    if (isDragging)
      this.urlTimerId = window.setTimeout(() => this.applyChanges({}), URL_DEBOUNCE_MS);
    else this.url.writeSettings(this.currentSettings);
  }

  /** Adopts the settings in the URL, after a link or the Back button has changed it. */
  syncFromUrl() {
    const previousSettings = this.currentSettings;
    if (this.url.isOnCurrentPage) this.readUrlSettings(this.defaults);
    if (!includesSettings(previousSettings, this.currentSettings)) this.onChange();
  }

  /** Resets the input of `control` to its current setting, and shows `message` below it. */
  rejectInput(control: Control, message: string) {
    this.applyChanges({ [control.name]: this.currentSettings[control.name] });
    this.panel.showNotice(control, "alert", message).scrollIntoView({ block: "nearest" });
  }

  /** Stores the URL's settings. A control that the URL omits takes its value in `fallbacks`. */
  private readUrlSettings(fallbacks: Settings) {
    // Settings that the reader chose for uploaded files persist while those files are loaded.
    const baseSettings = this.uploadHandler.hasFiles ? this.currentSettings : fallbacks;
    const invalidControls: Control[] = [];
    for (const control of this.url.controls) {
      const text = this.url.readParameter(control);
      const value = text === null ? baseSettings[control.name] : parseSetting(control, text);
      this.storeChanges({ [control.name]: value ?? control.default });
      if (value === undefined) invalidControls.push(control);
    }
    // The notices come last, because `storeChanges` clears them.
    for (const control of invalidControls) {
      const message = `The link's value for ${control.label} is not valid, so the default is used.`;
      this.panel.showNotice(control, "alert", message + describeValidRange(control));
    }
  }

  /** Returns the value in the input of `control`, or undefined if it is invalid. */
  private readInput(control: Control): Setting | undefined {
    const input = this.panel.getInput(control.name);
    if (control.kind === "upload") return readInputSelections(input)[0];
    if (
      isSampleMenu(control) &&
      !this.uploadHandler.hasFiles &&
      input.value === control.samples[0]
    ) {
      return control.default;
    }
    return control.kind === "toggle" ? input.checked : parseSetting(control, input.value);
  }

  /** Updates the settings and the panel, without calling `onChange` or writing the URL. */
  private storeChanges(changes: Settings) {
    const settings = { ...this.currentSettings, ...changes };
    this.currentSettings = settings;
    for (const [name, value] of Object.entries(changes)) {
      if (this.panelControls.some((control) => control.name === name))
        this.panel.displayValue(name, value);
    }
    for (const menu of this.panelControls.filter(isSampleMenu)) {
      this.panel.displaySample(menu, settings[menu.name], this.uploadHandler.hasFiles);
    }
    this.uploadHandler.dismissOutdatedPrompt(changes);
    this.panel.clearNotices(changes);
    const presetNames = Object.keys(this.presets);
    const activePreset = presetNames.find((name) => includesSettings(settings, this.presets[name]));
    if (presetNames.length) this.panel.getInput("preset").value = activePreset ?? "Custom";
  }

  private handleInputEvent({ type, target }: Event) {
    const input = target as HTMLInputElement;
    // Only sliders apply "input" events. Every other input waits for "change".
    const isDragging = type === "input";
    if (isDragging && input.type !== "range") return;
    if (input.name === "preset") return this.applyChanges(this.presets[input.value] ?? {});
    const control = this.panel.findControl(this.panelControls, input) as Control;
    if (control.kind === "upload") return this.uploadHandler.handleFileInput(input, control);
    // The number field beside a slider has no name.
    const value = input.name ? this.readInput(control) : parseSetting(control, input.value);
    if (value !== undefined) return this.applyChanges({ [control.name]: value }, { isDragging });
    const message = `“${input.value}” does not suit ${control.label}.`;
    this.rejectInput(control, message + describeValidRange(control));
  }
}
