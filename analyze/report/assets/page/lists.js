// Reads the lists that the document packs into strings.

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
