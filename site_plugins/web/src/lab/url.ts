import type { Control, Settings } from "../types";

/** Reads and writes one lab's settings in the page's URL: `?lab.control=value#lab-id`. */
export class LabUrl {
  /** The controls whose values the URL holds. */
  readonly controls: Control[];
  private readonly pagePath = location.pathname;

  constructor(
    private readonly lab: HTMLElement,
    controls: Control[],
  ) {
    // In a lab with uploads, text may describe the reader's files, and URLs are sent to the server.
    const hasUploads = controls.some(({ kind }) => kind === "upload");
    this.controls = controls.filter(({ kind }) => !hasUploads || !/upload|text/.test(kind));
    // A URL with settings but no fragment scrolls to the first lab that it configures.
    if (!location.hash && this.controls.some((control) => this.readParameter(control) !== null)) {
      history.replaceState(history.state, "", `#${lab.id}`);
    }
  }

  /** False after Back, when `location` refers to another page but the lab is still in the DOM. */
  get isOnCurrentPage() {
    return this.lab.isConnected && location.pathname === this.pagePath;
  }

  readParameter(control: Control) {
    return new URLSearchParams(location.search).get(this.getParameterName(control));
  }

  /** Returns a link to the lab with `settings`. Other labs' parameters in `query` are preserved. */
  buildLink(settings: Settings, query = "") {
    const url = new URL(`${this.pagePath}${query}#${this.lab.id}`, location.href);
    for (const control of this.controls) {
      const value = settings[control.name];
      if (value === control.default) url.searchParams.delete(this.getParameterName(control));
      else url.searchParams.set(this.getParameterName(control), String(value));
    }
    return url.href;
  }

  writeSettings(settings: Settings) {
    const link = this.buildLink(settings, location.search);
    if (this.isOnCurrentPage && link !== location.href)
      history.replaceState(history.state, "", link);
  }

  private getParameterName({ name }: Control) {
    return `${this.lab.getAttribute("name")}.${name}`;
  }
}
