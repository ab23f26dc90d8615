import { createElement, getElement } from "../dom";
import type { Control, Setting, Settings } from "../types";
import { selectDrawing } from "./drawing-control";
import type { SampleMenu } from "./settings";

/** Uses an empty placeholder file, because Chromium ignores a second selection of the same path. */
function displayFileName(input: HTMLInputElement, value: Setting) {
  const transfer = new DataTransfer();
  if (value && typeof value === "object") transfer.items.add(new File([], value.name));
  input.files = transfer.files;
}

/** The DOM of a lab's control panel: its inputs, and the notices below them. */
export class ControlPanel {
  private readonly notices = new Map<Control, HTMLElement>();

  constructor(readonly element: HTMLElement) {}

  getInput(name: string) {
    return getElement<HTMLInputElement>(this.element, `[name=${name}]`);
  }

  /** Returns the control in `controls` whose container holds `node`. */
  findControl<C extends Control>(controls: C[], node: Node) {
    return controls.find((control) => this.getContainer(control).contains(node));
  }

  displayValue(name: string, value: Setting) {
    const input = this.getInput(name);
    if (input.type === "checkbox") input.checked = value === true;
    else if (input.type === "file") displayFileName(input, value);
    else if (input.dataset.board) selectDrawing(input, String(value));
    else input.value = String(value);
    const numberField = input.parentElement?.querySelector<HTMLInputElement>(".bco-typed input");
    if (numberField) numberField.value = String(value);
  }

  /** Selects `value` in `menu`. The first option, for uploads, is available only if `hasFiles`. */
  displaySample(menu: SampleMenu, value: Setting, hasFiles: boolean) {
    const select = getElement<HTMLSelectElement>(this.getContainer(menu), "select");
    Object.assign(select.options[0], { hidden: !hasFiles, disabled: !hasFiles });
    select.value = value === menu.default && !hasFiles ? menu.samples[0] : String(value);
  }

  /** Inserts a notice below `control`, replacing its previous notice, and returns the element. */
  showNotice(control: Control, role: "alert" | "status", ...content: (string | Node)[]) {
    const notice = createElement("p", { role }, ...content);
    this.notices.get(control)?.remove();
    this.notices.set(control, notice);
    this.getContainer(control).after(notice);
    return notice;
  }

  /** Removes the notices that `changes` outdates. An upload's stays until that upload changes. */
  clearNotices(changes: Settings) {
    for (const [{ kind, name }, notice] of this.notices) {
      if (kind !== "upload" || name in changes) notice.remove();
    }
  }

  private getContainer({ name }: Control) {
    return this.getInput(name).parentElement as HTMLElement;
  }
}
