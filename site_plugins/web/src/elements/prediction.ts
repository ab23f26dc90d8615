import { getElement, setText } from "../dom";
import { workStore } from "../work/store";
import { PageElement } from "./base";

/**
 * A multiple-choice question. Only submitting its form saves and reveals the answer, because arrow
 * keys and screen readers check each radio button that they move to.
 */
export class PredictionElement extends PageElement {
  protected initialise() {
    const id = this.dataset.id ?? "";
    const getSavedAnswer = () => workStore.getItem(id)?.answers?.[0];
    const restoreAnswer = () => {
      for (const input of this.querySelectorAll("input")) {
        input.checked = input.value === getSavedAnswer();
      }
      this.toggleAttribute("data-answered", Boolean(this.getSelectedInput()));
      this.renderVerdict(getSavedAnswer());
    };
    restoreAnswer();
    workStore.watchItem(id, restoreAnswer, this.disconnectSignal);
    this.addEventListener("change", () => this.renderVerdict(getSavedAnswer()));
    this.addEventListener("submit", (event) => {
      event.preventDefault();
      const selected = this.getSelectedInput();
      if (!selected) return this.setStatus("Select an option first.");
      workStore.setItem(id, { answers: [selected.value] });
      restoreAnswer();
    });
  }

  private getSelectedInput() {
    return this.querySelector<HTMLInputElement>("input:checked");
  }

  private setStatus(text: string) {
    setText(getElement(this, "[role=status]"), text);
  }

  /** Shows the verdict on `savedAnswer`, but only while that option is the selected one. */
  private renderVerdict(savedAnswer?: string) {
    const selected = this.getSelectedInput();
    if (!selected || selected.value !== savedAnswer) return this.setStatus("");
    const isCorrect = selected.closest("label")?.dataset.right === "true";
    this.setStatus(isCorrect ? "Yes." : "No: the ticked one is right.");
  }
}
