// Small helpers for the page. Text from the daemon only ever goes in as text.

/** @typedef {{people: number, vest: number, no_vest: number, unknown: number}} Counts */

/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page lacks ${selector}`);
  return element;
}

/**
 * Leaves an element alone if its text is right, so that a selection or a screen reader is not disturbed.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Makes a container hold one child for each item.
 * @param {Element} container
 * @param {string} tag
 * @param {{text: string, className?: string}[]} items
 */
export function setItems(container, tag, items) {
  while (container.children.length > items.length) container.lastElementChild?.remove();
  items.forEach(({ text, className = "" }, i) => {
    const child = container.children[i] ?? container.appendChild(document.createElement(tag));
    child.className = className;
    setText(child, text);
  });
}

/**
 * @param {Element} list
 * @param {Counts | null} counts null when nothing is known, which is not the same as nobody
 */
export function showCounts(list, counts) {
  /** @type {[keyof Counts, string][]} */
  const kinds = [
    ["people", counts?.people === 1 ? "person" : "people"],
    ["vest", "vest"],
    ["no_vest", "no vest"],
    ["unknown", "unknown"],
  ];
  const items = kinds.map(([kind, word]) => ({
    text: `${counts?.[kind] ?? "–"} ${word}`,
    className: counts?.[kind] ? `some ${kind}` : kind,
  }));
  setItems(list, "li", items);
}
