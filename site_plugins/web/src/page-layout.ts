// Keeps the header and the sidebar in sync with the current page and scroll position.
import { getElement } from "./dom";

/** A section becomes active when its heading is above this fraction of the viewport's height. */
const ACTIVE_HEADING_FRACTION = 0.25;

const getTop = (element: Element | null) => element?.getBoundingClientRect().top ?? 0;

function highlightActiveSection() {
  const links = [...document.querySelectorAll<HTMLAnchorElement>(".md-nav--secondary a")];
  const activeLink = links.findLast(
    ({ hash }) =>
      getTop(document.getElementById(hash.slice(1))) < ACTIVE_HEADING_FRACTION * innerHeight,
  );
  const isTitleAboveViewport = getTop(document.querySelector("h1")) < 0;
  for (const link of links) link.classList.toggle("md-nav__link--active", link === activeLink);
  const headerTitle = getElement(document, ".md-header__title");
  headerTitle.classList.toggle("md-header__title--active", isTitleAboveViewport);
}

/** Closes the drawer and the search box, and scrolls a long sidebar to the current page's link. */
export function resetPageLayout() {
  for (const selector of ["#__drawer", "#__search"]) {
    getElement<HTMLInputElement>(document, selector).checked = false;
  }
  const sidebar = getElement(document, ".md-sidebar__scrollwrap");
  const link = sidebar.querySelector<HTMLElement>("a.md-nav__link--active");
  if (link && link.offsetTop > sidebar.clientHeight) sidebar.scrollTop = link.offsetTop;
}

export function initPageLayout() {
  addEventListener("scroll", highlightActiveSection, { passive: true });
  // The drawer's sections are <label> elements, which are focusable but ignore the Enter key.
  addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target instanceof HTMLLabelElement) target.click();
  });
}
