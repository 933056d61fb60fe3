// The words that waves poll, and the source lines that they are at.

const WORDS = { limit: 8, neighbourReach: 4 };

/**
 * Such as "heap+0x28 >= 7".
 * @param {Wait} wait
 */
function conditionOf(wait) {
  const parts = [wait.is_lock && "lock", wait.name ?? wait.address, wait.condition];
  return parts.filter(Boolean).join(" ");
}

/** @param {Wait} wait */
function describeValue(wait) {
  const others = wait.word_count > 1 ? ` and ${wait.word_count - 1} more like it` : "";
  return `${others}, holds ${wait.value}`;
}

/**
 * @param {Wait} wait
 * @param {Process} process
 */
function neighbourStrip(wait, process) {
  const pairs = (wait.neighbours ?? "").split(" ").map((pair) => pair.split(":"));
  const values = new Map(pairs.map(([distance, value]) => [Number(distance), value]));
  const strip = make("span", "words");
  for (let distance = -WORDS.neighbourReach; distance <= WORDS.neighbourReach; distance++) {
    const cell = distance
      ? make("span", "", values.get(distance) ?? "?")
      : make("b", "", wait.value, wait.word_count > 1 && " …");
    strip.append(" ", cell);
  }
  strip.title = `The word and its neighbours in ${process.label}`;
  return strip;
}

/**
 * The words that PROCESSES poll, in one group or in all. Equal waits share a line.
 * @param {Process[]} processes
 * @param {number | null} group
 */
function waitLines(processes, group) {
  /** @type {Map<string, {wait: Wait, owners: Set<Process>}>} */
  const merged = new Map();
  let isSample = false;
  for (const process of processes) {
    for (const wait of process.waits) {
      if (group !== null && wait.group_id !== group) continue;
      const key = `${conditionOf(wait)}${describeValue(wait)} ${wait.is_satisfied}`;
      const entry = merged.get(key) ?? { wait, owners: new Set() };
      merged.set(key, entry);
      entry.owners.add(process);
      isSample = isSample || wait.is_sample;
    }
  }
  const entries = [...merged.values()].sort((a, b) => b.owners.size - a.owners.size);
  const lines = entries.slice(0, WORDS.limit).map(({ wait, owners }) => {
    const [first] = owners;
    return make(
      "div",
      "wait",
      make("code", "", conditionOf(wait)),
      `${describeValue(wait)} in ${nameProcesses([...owners])}`,
      wait.is_impossible && ", and no value can end the wait",
      wait.is_satisfied && ", which already ends the wait",
      " ",
      wait.neighbours && neighbourStrip(wait, first),
    );
  });
  const rest = entries.length - lines.length;
  const advice = processes.length > 1 ? " Choose a PE on the map to see its own." : "";
  const count = isSample ? "more words" : counted(rest, "more word");
  if (rest > 0 || isSample) lines.push(make("div", "note", `And ${count}.${advice}`));
  return lines;
}

/**
 * What the threads of PROCESSES wait for.
 * @param {ThreadGroup} threads
 * @param {Process[]} processes
 */
function threadWaitLines({ waits }, processes) {
  const lines = waits.flatMap(({ who, process_ids, description }) => {
    const ids = new Set(parseRanges(process_ids));
    const owners = processes.filter((process) => ids.has(process.id));
    const name = owners.length < ids.size && owners.length > 0 ? nameProcesses(owners) : who;
    return owners.length ? make("div", "wait", `${name}: ${description}`) : [];
  });
  const isSample = waits.length > 0 && waits[0].total > waits.length;
  if (isSample) lines.push(make("div", "note", "Choose a PE on the map to see its own wait."));
  return lines;
}

/** @param {Excerpt | null | undefined} source */
function sourceExcerpt(source) {
  if (!source?.lines.length) return null;
  const lines = source.lines.map(({ line, text }) =>
    make(line === source.line ? "b" : "span", "", `${String(line).padStart(5)}  ${text}\n`),
  );
  return make("pre", "source", make("span", "note", `${source.file}\n`), ...lines);
}
