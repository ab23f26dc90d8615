// The search box. The build writes the documents that it indexes to `search/search_index.json`.
import MiniSearch, { type SearchResult } from "minisearch";
import { createElement, getElement } from "./dom";
import { siteRoot } from "./site";

const MAX_RESULT_COUNT = 30;
/** The approximate length of a result's snippet, in characters. */
const SNIPPET_LENGTH = 220;
/** How many of those characters precede the first match. */
const SNIPPET_PREFIX_LENGTH = 60;
/** In code point order, starting at α. Sigma has two code points. */
const GREEK_LETTER_NAMES = `alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi
  omicron pi rho sigma sigma tau upsilon phi chi psi omega`.split(/\s+/);
/** Matches a Greek letter, a word, or a command-line option such as --delay. */
const TOKEN_PATTERN = /(\p{sc=Greek}|(?:--)?[\p{sc=Latin}\p{N}\p{M}]+)/gu;

/** Removes case and diacritics from `token`, and spells out a Greek letter: θ becomes "theta". */
function normaliseToken(token: string) {
  const folded = token.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return GREEK_LETTER_NAMES[folded.charCodeAt(0) - "α".charCodeAt(0)] ?? folded;
}

/** Returns `token` and its components, so "car" finds MountainCar and "delay" finds --delay. */
const getIndexTerms = (token: string) =>
  [...new Set([token, ...token.split(/--|(?<=[a-z])(?=[A-Z][a-z])/)])]
    .filter(Boolean)
    .map(normaliseToken);

async function loadIndex() {
  const index = new MiniSearch({
    idField: "location",
    fields: ["title", "text"],
    storeFields: ["page", "title", "text"],
    tokenize: (text) => text.match(TOKEN_PATTERN) ?? [],
    processTerm: getIndexTerms,
    searchOptions: {
      // Stems the query, so that a prefix search for "leakage" also finds "leak" and "leaking".
      processTerm: (token) => normaliseToken(token).replace(/(?<=\w{4})(age|ing|ed|s)$/, ""),
      prefix: (term) => term.length > 1,
      combineWith: "AND",
      boost: { title: 4 },
      // Lessons rank above reference pages, because they explain a term.
      boostDocument: (id: string) => (id.startsWith("reference/") ? 0.5 : 1),
    },
  });
  const response = await fetch(new URL("search/search_index.json", siteRoot), {
    cache: "no-cache",
  });
  index.addAll(await response.json());
  return index;
}

/** Returns the whole words of `text` around `matchIndex`, with an ellipsis at each truncation. */
function extractSnippet(text: string, matchIndex: number) {
  const start = text.lastIndexOf(" ", matchIndex - SNIPPET_PREFIX_LENGTH) + 1;
  const end = `${text} `.indexOf(" ", Math.min(start + SNIPPET_LENGTH, text.length));
  return `${start ? "… " : ""}${text.slice(start, end)}${end < text.length ? " …" : ""}`;
}

function renderResult({ id, page, title, text, terms: matchedTerms }: SearchResult) {
  const isMatch = (token: string) =>
    getIndexTerms(token).some((term) => matchedTerms.includes(term));
  // `split` puts the captured tokens at odd indices.
  const highlightMatches = (source: string) =>
    source
      .split(TOKEN_PATTERN)
      .map((segment, index) =>
        index % 2 && isMatch(segment) ? createElement("mark", {}, segment) : segment,
      );
  const firstMatch = [...(text as string).matchAll(TOKEN_PATTERN)].find(([token]) =>
    isMatch(token),
  );
  const article = createElement(
    "article",
    { class: "md-search-result__article md-typeset" },
    createElement("h2", {}, id.includes("#") && `${page} › `, ...highlightMatches(title)),
    createElement("p", {}, ...highlightMatches(extractSnippet(text, firstMatch?.index ?? 0))),
  );
  const link = createElement(
    "a",
    { class: "md-search-result__link", href: siteRoot.href + id },
    article,
  );
  return createElement("li", { class: "md-search-result__item" }, link);
}

function formatResultCount(count: number) {
  const prefix = count > MAX_RESULT_COUNT ? `The best ${MAX_RESULT_COUNT} of ` : "";
  return `${prefix}${count || "No"} result${count === 1 ? "" : "s"}`;
}

export function initSearch() {
  const container = getElement(document, ".md-search");
  const openToggle = getElement<HTMLInputElement>(document, "#__search");
  const input = getElement<HTMLInputElement>(container, "input");
  const statusLine = getElement(container, ".md-search-result__meta");
  const resultList = getElement(container, "ol");
  let indexPromise: Promise<MiniSearch> | undefined;

  async function updateResults() {
    openToggle.checked = true;
    indexPromise ??= loadIndex();
    const index = await indexPromise.catch(() => {
      indexPromise = undefined;
      statusLine.textContent = "Search could not load. Check the connection, and type again.";
    });
    if (!index) return;
    const query = input.value.trim();
    let results = index.search(query);
    if (!results.length) results = index.search(query, { fuzzy: 0.2 });
    resultList.replaceChildren(...results.slice(0, MAX_RESULT_COUNT).map(renderResult));
    statusLine.textContent = query ? formatResultCount(results.length) : "Type to search";
  }

  container.setAttribute("aria-label", "Search");
  statusLine.setAttribute("role", "status");
  input.addEventListener("focus", updateResults);
  input.addEventListener("input", updateResults);
  openToggle.addEventListener("change", () => openToggle.checked && input.focus());
  container.addEventListener("reset", () => setTimeout(() => input.focus()));
  container.addEventListener("submit", async (event) => {
    event.preventDefault();
    await updateResults();
    resultList.querySelector("a")?.click();
  });
  container.addEventListener("keydown", (event) => {
    const focusTargets = [input, ...resultList.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const focusedIndex = focusTargets.indexOf(event.target as HTMLInputElement);
      focusTargets.at((focusedIndex + step) % focusTargets.length)?.focus();
    } else if (event.key === "Escape" || event.key === "Tab") {
      input.focus({ preventScroll: true });
      openToggle.checked = false;
      if (event.key === "Escape") input.blur();
    }
  });
  addEventListener("keydown", (event) => {
    // `event.target` would be the shadow host of a code editor, not the focused element inside it.
    const focusedElement = event.composedPath()[0] as Element;
    const widget = focusedElement.closest(
      "input, select, button, [role=textbox], [role=application]",
    );
    if (event.key !== "/" || widget) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}
