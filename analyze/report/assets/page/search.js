// Finds stacks by anything that the page shows of them.

const SELECTOR =
  /\b(pe|rank|pid|process|host group|group)s?[\s:]*\[?(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\b\]?/g;

/**
 * Splits a query into its selectors, such as "PE 2", "pe:2" or "Group 5", and the other text.
 * @param {string} query
 */
function parseQuery(query) {
  /** @type {Map<string, Set<number>>} */
  const selectors = new Map();
  const rest = query.toLowerCase().replace(SELECTOR, (_, word, ranges) => {
    const name = word === "rank" ? "pe" : word === "process" ? "pid" : word;
    selectors.set(name, new Set([...(selectors.get(name) ?? []), ...parseRanges(ranges)]));
    return " ";
  });
  return { selectors, words: rest.split(/\s+/).filter(Boolean) };
}

/**
 * PATH with only the processes that pass TEST, or nothing if none does.
 * @param {Path} path
 * @param {(process: Process) => boolean} test
 * @returns {Path[]}
 */
function narrowPath(path, test) {
  const waves = new Map([...path.waves].filter(([process]) => test(process)));
  return waves.size ? [{ ...path, waves }] : [];
}

/**
 * @param {Path} path
 * @param {string} name
 * @param {Set<number>} numbers
 */
function selectPath(path, name, numbers) {
  if (name === "pid") return narrowPath(path, ({ pid }) => numbers.has(pid ?? NaN));
  if (name === "pe") return narrowPath(path, (p) => numbers.has(p.pe ?? p.helped_pe ?? NaN));
  return numbers.has((name === "group" ? path.group?.id : path.threads?.id) ?? NaN) ? [path] : [];
}

/**
 * @param {Step} step
 * @param {string[]} terms
 * @returns {boolean}
 */
function stepMatches(step, terms) {
  if (step.folded) return step.folded.some((inner) => stepMatches(inner, terms));
  const text = stepText(step).toLowerCase();
  return terms.some((term) => text.includes(term));
}

/**
 * @param {Path} path
 * @param {string} term
 */
function searchPath(path, term) {
  const { group, threads } = path;
  /** @param {string | null | undefined} text */
  const has = (text) => Boolean(text?.toLowerCase().includes(term));
  const end = group ?? threads;
  const texts = [end?.place, end?.hint, group?.reason, threads?.names];
  if (texts.some(has) || path.steps.some((step) => stepMatches(step, [term]))) return [path];
  if (threads?.waits.some((wait) => has(wait.description))) return [path];
  return narrowPath(
    path,
    (process) =>
      has(process.host) ||
      process.waits.some(
        (wait) => wait.group_id === group?.id && has(`${conditionOf(wait)} ${describeValue(wait)}`),
      ),
  );
}

/**
 * The paths that QUERY selects, and the terms that they were found by: its text as one phrase or,
 * if no path has that, each of its words.
 * @param {Path[]} paths
 * @param {string} query
 */
function filterPaths(paths, query) {
  const { selectors, words } = parseQuery(query);
  const selected = [...selectors].reduce(
    (kept, [name, numbers]) => kept.flatMap((path) => selectPath(path, name, numbers)),
    paths,
  );
  /** @param {string[]} terms */
  const search = (terms) => ({
    terms,
    found: terms.reduce((kept, term) => kept.flatMap((path) => searchPath(path, term)), selected),
  });
  const byPhrase = search(words.length ? [words.join(" ")] : []);
  return byPhrase.found.length ? byPhrase : search(words);
}
