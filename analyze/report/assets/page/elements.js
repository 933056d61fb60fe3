// Building elements, and reading and writing numbers. Text from a dump only ever becomes a text node.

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

/** @param {string} color */
function swatch(color) {
  const element = make("i", "swatch");
  element.style.background = color;
  return element;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
  return `${count.toLocaleString("en")} ${noun}${ending}`;
}

const RANGE_LIMIT = 65536;

/**
 * The numbers in a list such as "0-2,7", up to the limit.
 * @param {string | null} text
 */
function parseRanges(text) {
  const numbers = [];
  for (const span of text ? text.split(",") : []) {
    const [first, last] = span.split("-").map(Number);
    for (let n = first; n <= (last ?? first) && numbers.length < RANGE_LIMIT; n++) numbers.push(n);
  }
  return numbers;
}

/**
 * Such as "PEs 0-1,3".
 * @param {Process[]} processes
 */
function nameProcesses(processes) {
  if (processes.length === 1) return processes[0].label;
  const pes = processes.flatMap((process) => process.pe ?? []).sort((a, b) => a - b);
  if (pes.length < processes.length) return counted(processes.length, "process");
  /** @type {[number, number][]} */
  const spans = [];
  for (const pe of pes) {
    const last = spans[spans.length - 1];
    if (last && pe <= last[1] + 1) last[1] = pe;
    else spans.push([pe, pe]);
  }
  const shown = spans
    .slice(0, 6)
    .map(([first, last]) => (first < last ? `${first}-${last}` : first));
  return `PEs ${shown.join(",")}${spans.length > shown.length ? `,… (${pes.length} in all)` : ""}`;
}

/**
 * Pairs of a group's id and its waves in each of these workgroups.
 * @param {Workgroups} workgroups
 */
function parseMix(workgroups) {
  /** @type {Map<number, number>} */
  const waves = new Map();
  for (const part of workgroups.mix.split(" ")) {
    const [group, count] = part.split(":").map(Number);
    waves.set(group, (waves.get(group) ?? 0) + count);
  }
  return [...waves];
}

/** @typedef {(group: number | null) => string} Palette */

const COLOR_COUNT = 10;

/**
 * The colour of each group. Groups that stand for a PE on the map choose first.
 * @param {JobReport} report
 * @returns {Palette}
 */
function paletteOf(report) {
  const telling = new Set(report.processes.map((process) => process.group_id));
  const ids = report.groups.map((group) => group.id);
  const order = [...ids.filter((id) => telling.has(id)), ...ids.filter((id) => !telling.has(id))];
  const colors = new Map(order.map((id, index) => [id, `var(--group-${index % COLOR_COUNT})`]));
  return (group) => colors.get(group ?? NaN) ?? "var(--no-group)";
}

/**
 * @param {[number | null, number][]} mix groups and their weights
 * @param {Palette} colorOf
 */
function stripes(mix, colorOf) {
  const total = mix.reduce((sum, [, waves]) => sum + waves, 0);
  let done = 0;
  const stops = mix.map(([group, waves]) => {
    done += waves;
    return `${colorOf(group)} 0 ${(100 * done) / total}%`;
  });
  return `linear-gradient(${stops.join(",")})`;
}
