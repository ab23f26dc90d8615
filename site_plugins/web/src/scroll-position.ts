// Saves and restores the scroll position. It is relative to a block of the article, not to the top
// of the page, because figures, editors and saved work change the page's height as they load.
import { getElement } from "./dom";

/** The index of a child of the article, and its offset from the top of the viewport in pixels. */
export type ScrollPosition = [blockIndex: number, top: number];

const getArticle = () => getElement(document, "article.md-content__inner");
let pinController = new AbortController();

export function getScrollPosition(): ScrollPosition {
  const rects = [...getArticle().children].map((block) => block.getBoundingClientRect());
  const headerHeight = getElement(document, "header").offsetHeight;
  const blockIndex = rects.findIndex(({ bottom }) => bottom > headerHeight);
  return [blockIndex, rects[blockIndex]?.top ?? 0];
}

/** Calls `applyScroll` now and after every resize, until the reader scrolls, clicks or types. */
function pinScroll(applyScroll: () => void) {
  pinController.abort();
  pinController = new AbortController();
  const { signal } = pinController;
  const root = document.documentElement;
  // With the browser's scroll anchoring disabled, any other scroll comes from the reader.
  root.style.overflowAnchor = "none";
  applyScroll();
  let pinnedScrollY = scrollY;
  const reapplyScroll = () => {
    const maxScrollY = root.scrollHeight - root.clientHeight;
    const hasReaderScrolled = Math.abs(scrollY - Math.min(pinnedScrollY, maxScrollY)) > 1;
    if (hasReaderScrolled) return pinController.abort();
    applyScroll();
    pinnedScrollY = scrollY;
  };
  const observer = new ResizeObserver(reapplyScroll);
  observer.observe(getArticle());
  addEventListener("scroll", reapplyScroll, { signal });
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => pinController.abort(), { signal, capture: true, passive: true });
  }
  signal.addEventListener("abort", () => {
    observer.disconnect();
    root.style.overflowAnchor = "";
  });
}

export function restoreScrollPosition([blockIndex, top]: ScrollPosition) {
  const block = getArticle().children[blockIndex];
  if (block) pinScroll(() => scrollBy(0, block.getBoundingClientRect().top - top));
}

/** Returns the element that the URL's fragment identifies, or null. */
export function findFragmentTarget() {
  // Unlike `decodeURIComponent`, this does not throw on malformed percent-encoding.
  const [id] = new URLSearchParams(`id=${location.hash.slice(1)}`).values();
  return document.getElementById(id);
}

/** Moves the viewport and the focus to the fragment's target or, without one, to the top. */
export function scrollToFragment() {
  const target = findFragmentTarget();
  target?.closest("details")?.setAttribute("open", "");
  const focusTarget = target ?? document.querySelector("h1");
  if (focusTarget && focusTarget.tabIndex < 0) focusTarget.tabIndex = -1;
  focusTarget?.focus({ preventScroll: true });
  pinScroll(() => (target ? target.scrollIntoView() : scrollTo(0, 0)));
}
