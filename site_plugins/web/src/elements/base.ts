/** The base of the site's custom elements. The build renders their HTML, and they add behaviour. */
export abstract class PageElement extends HTMLElement {
  private readonly disconnectController = new AbortController();
  /** Aborts when the element is removed from the document, as on navigation. */
  protected readonly disconnectSignal = this.disconnectController.signal;

  protected abstract initialise(): void;

  connectedCallback() {
    this.initialise();
  }

  disconnectedCallback() {
    this.disconnectController.abort();
  }

  /** Parses the JSON in the attribute `data-<name>`. */
  protected parseDataAttribute<T>(name: string): T {
    return JSON.parse(this.dataset[name] ?? "null");
  }

  /** Calls `listener` when the element enters or leaves the viewport plus `marginPixels`. */
  protected observeViewport(marginPixels: number, listener: (isNearViewport: boolean) => void) {
    const observer = new IntersectionObserver(
      (entries) => listener(entries[entries.length - 1].isIntersecting),
      { rootMargin: `${marginPixels}px` },
    );
    observer.observe(this);
    this.disconnectSignal.addEventListener("abort", () => observer.disconnect());
  }
}
