// Builds elements. Text from a dump only ever becomes a text node.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Child} children
 */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  return fill(element, children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
function fill(parent, children) {
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Record<string, string | number>} attributes
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {...Child} children
 */
function button(classes, action, ...children) {
  const element = make("button", classes, ...children);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {...Child} children
 */
function card(title, aside, ...children) {
  const heading = make("header", "", make("h2", "", title), aside && make("div", "aside", aside));
  return withAttributes(make("section", "card", heading, ...children), { "aria-label": title });
}

/**
 * Lets a long list of numbers wrap between them.
 * @param {string} text
 */
function breakAtCommas(text) {
  return text.split(",").flatMap((part, i) => (i ? [",", make("wbr", ""), part] : [part]));
}

/** @param {string} color */
function swatch(color) {
  const element = make("i", "swatch");
  element.style.background = color;
  return element;
}
