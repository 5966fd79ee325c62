// Finding elements, and changing them in place.

/** The elements that match. @param {string} selector @param {ParentNode} within */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** The first element that matches, if any. @param {string} selector @param {ParentNode} within */
export function first(selector, within = document) {
  return /** @type {HTMLElement | null} */ (within.querySelector(selector));
}

/** An element that must be there. @param {string} selector @param {ParentNode} within */
export function one(selector, within = document) {
  const found = first(selector, within);
  if (!found) throw new Error(`the page lacks ${selector}`);
  return found;
}

/** @param {EventTarget | null} target @param {string} selector */
export function around(target, selector) {
  return /** @type {HTMLElement | null} */ (
    target instanceof Element ? target.closest(selector) : null
  );
}

export function isTouch() {
  return matchMedia("(pointer: coarse)").matches;
}

/** Parses HTML from the server, which has escaped all text in it. @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Makes `parent`'s children like `model`'s. Nodes are kept wherever they can be, and with them
 * the focus, the selection, typed text and what the user has unfolded.
 * @param {Node} parent @param {Node} model
 */
export function morphChildren(parent, model) {
  const [present, wanted] = [[...parent.childNodes], [...model.childNodes]];
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (old) morph(old, node);
    else parent.appendChild(node);
  }
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/** @param {ChildNode} node @param {ChildNode} model */
export function morph(node, model) {
  if (node.isEqualNode(model)) return;
  if (node.nodeName !== model.nodeName) return node.replaceWith(model);
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  // Code has been given its colours since.
  if (model.matches("[data-language]") && node.textContent === model.textContent) return;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, model);
}

/**
 * Makes `parent` hold exactly these elements, and moves as few as it can.
 * @param {Element} parent @param {Element[]} wanted
 */
export function arrange(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let place = parent.firstElementChild;
  for (const element of wanted) {
    if (element === place) place = place.nextElementSibling;
    else parent.insertBefore(element, place);
  }
}

/** A plain message in a banner. @param {unknown} error */
export function complaint(error) {
  const banner = document.createElement("p");
  banner.className = "banner bad complaint";
  banner.role = "alert";
  banner.textContent = sentence(error);
  return banner;
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.startsWith("octo") ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

let toastTimer = 0;

/** @param {unknown} message */
export function toast(message) {
  const element = one("#toast");
  element.textContent = sentence(message);
  element.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => element.togglePopover(false), 5000);
}
