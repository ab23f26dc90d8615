import { getElement } from "../dom";
import { workStore } from "../work/store";
import { PageElement } from "./base";

/** `<bco-progress>`: how many of a lesson's exercises the reader has solved. */
export class ProgressElement extends PageElement {
  protected initialise() {
    const exerciseIds = this.parseDataAttribute<string[]>("ids");
    const renderProgress = () => {
      const solvedCount = exerciseIds.filter((id) => workStore.getItem(id)?.solved).length;
      getElement<HTMLProgressElement>(this, "progress").value = solvedCount;
      getElement(this, "span").textContent = `${solvedCount} of ${exerciseIds.length} solved`;
    };
    renderProgress();
    workStore.watchAllItems(renderProgress, this.disconnectSignal);
  }
}
