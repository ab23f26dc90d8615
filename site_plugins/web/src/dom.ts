// Helpers that create, query and update DOM elements. They also run under Node at build time.
type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

/** Sets `attributes` on `element`, skipping false and undefined values, and returns `element`. */
export function setAttributes<E extends Element>(element: E, attributes: Attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return element;
}

function populateElement<E extends Element>(element: E, attributes: Attributes, children: Child[]) {
  element.append(...(children.filter(Boolean) as (Node | string)[]));
  return setAttributes(element, attributes);
}

/** Creates an HTML element. String children become text nodes, and falsy children are skipped. */
export const createElement = (tag: string, attributes: Attributes = {}, ...children: Child[]) =>
  populateElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag: string, attributes: Attributes = {}, ...children: Child[]) =>
  populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );

/** Creates a button whose click `addButtonHandlers` routes to the handler named `action`. */
export const createButton = (action: string, label: string, attributes: Attributes = {}) =>
  createElement("button", { type: "button", "data-do": action, ...attributes }, label);

/** Returns the first descendant of `parent` that matches `selector`, and throws if none does. */
export function getElement<E extends Element = HTMLElement>(
  parent: ParentNode,
  selector: string,
): E {
  const element = parent.querySelector<E>(selector);
  if (!element)
    throw new Error(`No element in <${parent.nodeName}> matches selector "${selector}"`);
  return element;
}

export const getButton = (parent: ParentNode, action: string) =>
  getElement<HTMLButtonElement>(parent, `[data-do=${action}]`);

/** Routes each click inside `parent` to the handler named by the button's `data-do` attribute. */
export function addButtonHandlers(
  parent: Element,
  handlers: Record<string, (button: HTMLElement) => void>,
) {
  parent.addEventListener("click", (event) => {
    const button = (event.target as Element).closest<HTMLElement>("[data-do]");
    if (button) handlers[button.dataset.do ?? ""]?.(button);
  });
}

/** Sets the text of `element` only if it differs, because any assignment triggers a layout. */
export function setText(element: Element, text: string) {
  if (element.textContent !== text) element.textContent = text;
}

/** Writes `text` to the `.bco-verdict` line in `parent`. CSS colours the line by `outcome`. */
export function setVerdict(parent: ParentNode, text: string, outcome = "") {
  const line = getElement(parent, ".bco-verdict");
  line.textContent = text;
  line.dataset.outcome = outcome;
}

/** Shows `message` beside the Retry button in `parent`, or hides both if `message` is empty. */
export function setFailureMessage(parent: ParentNode, message: string) {
  const container = getElement(parent, ".bco-failure");
  container.hidden = !message;
  setText(getElement(container, "p"), message);
}

/** Enables or disables the Stop button. If a disabled button would hold the focus, Run takes it. */
export function setStopEnabled(parent: Element, isEnabled: boolean) {
  const stopButton = getButton(parent, "stop");
  if (!isEnabled && document.activeElement === stopButton) getButton(parent, "run").focus();
  stopButton.disabled = !isEnabled;
}
