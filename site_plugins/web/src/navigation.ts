// Client-side navigation: pages are swapped without a reload, so the Python workers keep running.
// Material's instant navigation needs the site's URL at build time, and this site has no fixed URL.
import { resetPageLayout } from "./page-layout";
import { getRuntimeManifestJson } from "./python/launch";
import {
  findFragmentTarget,
  getScrollPosition,
  restoreScrollPosition,
  type ScrollPosition,
  scrollToFragment,
} from "./scroll-position";
import { readSessionValue, writeSessionValue } from "./session-storage";
import { siteRoot } from "./site";

const PAGE_BODY_SELECTORS = ["container", "header-topic", "skip"].map(
  (name) => `[data-md-component=${name}]`,
);
const PAGE_HEAD_SELECTOR = "title, link[rel=prev], link[rel=next], link[rel=canonical]";
const SCROLL_POSITIONS_KEY = "places";

/** The last scroll position of each history entry, keyed by `history.state.entry`. */
let scrollPositions: Record<number, ScrollPosition> = {};
/** The page in the DOM. During `popstate`, `location` and `history` already refer to the next. */
let currentPage = { path: location.pathname, entryId: 0 };
let fetchController: AbortController | undefined;

/** Returns a string that differs between builds, because asset filenames hold content hashes. */
function getBuildId(page: Document) {
  const assets = page.querySelectorAll("script[src*='/lab/app-'], link[href*='/lab/styles-']");
  const filenames = [...assets].map((asset) =>
    (asset.getAttribute("src") ?? asset.getAttribute("href"))?.split("/").at(-1),
  );
  return filenames.join() + getRuntimeManifestJson(page);
}

/** Records the scroll position of the current history entry, and aborts any pending page fetch. */
function leaveHistoryEntry() {
  scrollPositions[currentPage.entryId] = getScrollPosition();
  fetchController?.abort();
}

/** Restores the history entry's scroll position or, for a new entry, scrolls to its fragment. */
function enterHistoryEntry({ isInitialLoad = false } = {}) {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  history.scrollRestoration = "manual";
  currentPage = { path: location.pathname, entryId: history.state.entry };
  resetPageLayout();
  const position = scrollPositions[currentPage.entryId];
  if (position) restoreScrollPosition(position);
  else if (!isInitialLoad || findFragmentTarget()) scrollToFragment();
}

function replacePageContent(page: Document) {
  for (const element of document.head.querySelectorAll(PAGE_HEAD_SELECTOR)) element.remove();
  document.head.append(...page.head.querySelectorAll(PAGE_HEAD_SELECTOR));
  for (const selector of PAGE_BODY_SELECTORS) {
    const replacement = page.querySelector(selector);
    // `importNode` upgrades every custom element before any `connectedCallback` runs.
    if (replacement)
      document.querySelector(selector)?.replaceWith(document.importNode(replacement, true));
  }
}

/** Fetches and displays `url`. A failed fetch or a page of another build causes a full load. */
async function loadPage(url: URL, { isHistoryTraversal = false } = {}) {
  fetchController?.abort();
  fetchController = new AbortController();
  const { signal } = fetchController;
  const markup = await fetch(url.pathname, { signal, cache: "no-cache" })
    .then((response) => (response.ok ? response.text() : ""))
    .catch(() => "");
  if (signal.aborted) return;
  const page = new DOMParser().parseFromString(markup, "text/html");
  if (getBuildId(page) !== getBuildId(document)) {
    return isHistoryTraversal ? location.reload() : location.assign(url);
  }

  leaveHistoryEntry();
  if (!isHistoryTraversal) history.pushState(null, "", url);
  replacePageContent(page);
  enterHistoryEntry();
}

/** Handles a URL that differs only in its fragment or query. Labs read settings from the query. */
function applySamePageUrl() {
  dispatchEvent(new Event("bco-address"));
  enterHistoryEntry();
}

/** Copies into `url` the current query parameters of every lab that `url` does not mention. */
function preserveOtherLabSettings(url: URL) {
  const getLabName = (key: string) => key.split(".")[0];
  const linkedLabNames = [...url.searchParams.keys()].map(getLabName);
  for (const [key, value] of new URLSearchParams(location.search)) {
    if (!linkedLabNames.includes(getLabName(key))) url.searchParams.set(key, value);
  }
}

function handleLinkClick(event: MouseEvent) {
  const link = (event.target as Element).closest("a[href]");
  if (!(link instanceof HTMLAnchorElement) || link.target || link.download) return;
  const hasModifier = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (event.defaultPrevented || hasModifier) return;
  const url = new URL(link.href);
  const isSitePage = url.href.startsWith(siteRoot.href) && /\/(index\.html)?$/.test(url.pathname);
  if (!isSitePage) return;
  event.preventDefault();
  if (url.pathname !== currentPage.path) return void loadPage(url);
  preserveOtherLabSettings(url);
  leaveHistoryEntry();
  history[url.href === location.href ? "replaceState" : "pushState"](null, "", url);
  applySamePageUrl();
}

function handlePopState() {
  if (location.pathname !== currentPage.path) {
    return void loadPage(new URL(location.href), { isHistoryTraversal: true });
  }
  leaveHistoryEntry();
  applySamePageUrl();
}

export function initNavigation() {
  // These links persist across pages, so their relative URLs are made absolute.
  const persistentLinks = document.querySelectorAll<HTMLAnchorElement>(
    "header a[href], link[rel=icon]",
  );
  for (const link of persistentLinks) link.setAttribute("href", link.href);
  document.addEventListener("click", handleLinkClick);
  addEventListener("popstate", handlePopState);
  // If `sessionStorage` is blocked, a reload scrolls to the fragment instead.
  addEventListener("pagehide", () => {
    leaveHistoryEntry();
    writeSessionValue(SCROLL_POSITIONS_KEY, scrollPositions);
  });
  scrollPositions = { ...readSessionValue<typeof scrollPositions>(SCROLL_POSITIONS_KEY) };
  enterHistoryEntry({ isInitialLoad: true });
}
