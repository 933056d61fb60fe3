// Merges all stacks into one tree: host frames from the outermost in, and under each process's most
// telling thread, the frames of its waves.

/**
 * A stack that some processes share. It ends in a group of waves or of threads.
 * @typedef {object} Path
 * @property {Step[]} steps
 * @property {Map<Process, number>} waves by process; 0 for threads
 * @property {WaveGroup} [group]
 * @property {ThreadGroup} [threads]
 *
 * @typedef {object} Step
 * @property {"host" | "python" | "gpu"} side
 * @property {string} key equal for steps that merge, whatever their lines
 * @property {string} name
 * @property {string} where
 * @property {string | null} args
 * @property {boolean} isEntry
 *
 * A run of steps without a fork.
 * @typedef {object} Branch
 * @property {Step[]} steps
 * @property {Path[]} paths all that pass through it
 * @property {Path[]} ends those that end with it
 * @property {Branch[]} children
 */

/**
 * @param {Step["side"]} side
 * @param {Frame[]} frames innermost first
 * @param {number | null} entryDepth
 * @param {boolean} hasLines
 * @returns {Step[]}
 */
function stepsOf(side, frames, entryDepth, hasLines) {
  const steps = frames.map((frame) => {
    const name = frame.function ?? `?? ${frame.offset ?? ""}`;
    const line = hasLines && frame.line ? `:${frame.line}` : "";
    const where = frame.file ? frame.file.replace(/.*\//, "") + line : (frame.module ?? "");
    const args = frame.arguments ?? null;
    return { side, key: `${side} ${name}`, name, where, args, isEntry: frame.depth === entryDepth };
  });
  return steps.reverse();
}

/** @param {ThreadGroup} threads */
function hostSteps(threads) {
  return [
    ...stepsOf("python", threads.python_frames, null, true),
    // Threads of a group share their functions, but not always their lines.
    ...stepsOf("host", threads.frames, threads.call_depth, threads.thread_count === 1),
  ];
}

/**
 * @param {JobReport} report
 * @returns {Path[]}
 */
function pathsOf(report) {
  const byId = new Map(report.processes.map((process) => [process.id, process]));
  /** @param {string | null} ids */
  const processesIn = (ids) => parseRanges(ids).flatMap((id) => byId.get(id) ?? []);
  /** @type {Map<Process, Step[]>} */
  const above = new Map();
  const threadPaths = report.thread_groups.map((threads) => {
    const steps = hostSteps(threads);
    for (const process of processesIn(threads.telling_ids)) above.set(process, steps);
    return {
      steps,
      threads,
      waves: new Map(processesIn(threads.process_ids).map((process) => [process, 0])),
    };
  });

  /** @type {Map<number, Map<Step[] | undefined, Map<Process, number>>>} */
  const places = new Map(report.groups.map((group) => [group.id, new Map()]));
  for (const process of report.processes) {
    for (const workgroups of process.workgroups) {
      for (const [id, count] of parseMix(workgroups)) {
        const waves = places.get(id)?.get(above.get(process)) ?? new Map();
        waves.set(process, (waves.get(process) ?? 0) + count * workgroups.count);
        places.get(id)?.set(above.get(process), waves);
      }
    }
  }
  const wavePaths = report.groups.flatMap((group) => {
    const steps = stepsOf("gpu", group.frames, group.entry_depth, true);
    return [...(places.get(group.id) ?? [])].map(([host = [], waves]) => ({
      steps: [...host, ...steps],
      group,
      waves,
    }));
  });
  return [...wavePaths, ...threadPaths];
}

/**
 * The step that PATHS have at DEPTH, with only the line and arguments that they all share.
 * @param {Path[]} paths
 * @param {number} depth
 * @returns {Step}
 */
function sharedStep(paths, depth) {
  const steps = paths.map((path) => path.steps[depth]);
  const wheres = [...new Set(steps.map((step) => step.where))].sort();
  const lists = steps.map((step) => step.args?.split(", ") ?? []);
  const args = lists[0].filter((argument) => lists.every((list) => list.includes(argument)));
  return {
    ...steps[0],
    where: wheres.length > 3 ? "several lines" : wheres.join(", "),
    args: args.join(", "),
  };
}

/**
 * The lines that tell a path from others through the same functions.
 * @param {Path} path
 * @param {Path[]} others
 */
function ownLines(path, others) {
  const differing = path.steps.filter((step, i) =>
    others.some((other) => other.steps[i].where !== step.where),
  );
  return differing.map((step) => step.where).join(", ");
}

/**
 * @param {Path[]} paths
 * @param {number} depth how many steps they are known to share
 * @returns {Branch[]}
 */
function branchesOf(paths, depth) {
  /** @type {Map<string, Path[]>} */
  const forks = new Map();
  for (const path of paths) {
    const key = path.steps[depth]?.key ?? "";
    if (!forks.get(key)?.push(path)) forks.set(key, [path]);
  }
  return [...forks.values()].map((fork) => {
    const first = fork[0].steps;
    const isOnGpu = first[depth]?.side === "gpu";
    const steps = [];
    let end = depth;
    while (
      first[end] &&
      (first[end].side === "gpu") === isOnGpu &&
      fork.every((path) => path.steps[end]?.key === first[end].key)
    ) {
      steps.push(sharedStep(fork, end++));
    }
    const ends = fork.filter((path) => path.steps.length === end);
    const children = branchesOf(
      fork.filter((path) => path.steps.length > end),
      end,
    );
    return { steps, paths: fork, ends, children };
  });
}

/**
 * The paths that have every word of QUERY. `pe:2`, `pid:77` and `group:3` match exactly.
 * @param {Path[]} paths
 * @param {string[]} words
 * @returns {Path[]}
 */
function filterPaths(paths, words) {
  /** @type {(path: Path, word: string) => Path[]} */
  const narrow = (path, word) => {
    const [, name, digits] = word.match(/^(pe|pid|group):(\d+)$/) ?? [];
    if (name === "group") return path.group?.id === Number(digits) ? [path] : [];
    if (name === "pe" || name === "pid") {
      const waves = new Map(
        [...path.waves].filter(([process]) => process[name] === Number(digits)),
      );
      return waves.size ? [{ ...path, waves }] : [];
    }
    const texts = [
      ...path.steps.map(stepText),
      ...(path.group?.waits.map((wait) => wait.name ?? wait.address) ?? []),
      path.threads?.names ?? "",
    ];
    return texts.some((text) => text.toLowerCase().includes(word)) ? [path] : [];
  };
  return words.reduce((kept, word) => kept.flatMap((path) => narrow(path, word)), paths);
}

/** @param {Step} step */
function stepText(step) {
  return `${step.name} ${step.args ?? ""} ${step.where}`;
}
