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
 * A frame, or a run of library frames.
 * @typedef {object} Step
 * @property {"host" | "python" | "gpu"} side
 * @property {string} key equal for steps that merge, whatever their lines
 * @property {string} name
 * @property {string} where such as "at solver.hip:88", or "" if unknown
 * @property {string | null} args
 * @property {boolean} isEntry
 * @property {Step[]} [folded] the frames of a run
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
 * @param {Frame} frame
 * @param {boolean} isEntry
 * @param {boolean} hasLine
 * @returns {Step}
 */
function frameStep(side, frame, isEntry, hasLine) {
  const name = frame.function ?? `?? ${frame.offset ?? ""}`;
  const line = hasLine && frame.line ? `:${frame.line}` : "";
  const where = frame.file
    ? `at ${frame.file.replace(/.*\//, "")}${line}`
    : frame.module && `from ${frame.module}`;
  const args = frame.arguments ?? null;
  return { side, key: `${side} ${name}`, name, where: where ?? "", args, isEntry };
}

/**
 * Outermost first, with each run of folded frames as one step.
 * @param {Step["side"]} side
 * @param {Frame[]} frames innermost first
 * @param {number | null} entryDepth
 * @param {number} linesFrom the depth from which all that share the stack share its lines
 * @returns {Step[]}
 */
function stepsOf(side, frames, entryDepth, linesFrom) {
  /** @type {Frame[][]} */
  const runs = [];
  for (const frame of [...frames].reverse()) {
    const last = runs[runs.length - 1];
    if (frame.folded_into && last?.[0].folded_into) last.push(frame);
    else runs.push([frame]);
  }
  return runs.map((run) => {
    const folded = run.map((frame) =>
      frameStep(side, frame, frame.depth === entryDepth, frame.depth >= linesFrom),
    );
    if (run.length === 1) return folded[0];
    const owners = [...new Set(run.map((frame) => frame.folded_into))];
    const name = `${run.length} frames in ${owners.join(", ")}`;
    const key = folded.map((step) => step.key).join();
    return { side, key, name, where: "", args: null, isEntry: false, folded };
  });
}

/** @param {ThreadGroup} threads */
function hostSteps(threads) {
  const linesFrom = threads.thread_count === 1 ? 0 : threads.shared_depth + 1;
  return [
    ...stepsOf("python", threads.python_frames, null, 0),
    ...stepsOf("host", threads.frames, threads.shared_depth || threads.call_depth, linesFrom),
  ];
}

/** @param {Path} path */
function isCulprit({ group, threads, waves }) {
  return Boolean(
    (group ?? threads)?.is_culprit && [...waves.keys()].some((process) => process.is_culprit),
  );
}

/**
 * The culprit's first.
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
    const steps = stepsOf("gpu", group.frames, group.entry_depth, 0);
    return [...(places.get(group.id) ?? [])].map(([host = [], waves]) => ({
      steps: [...host, ...steps],
      group,
      waves,
    }));
  });
  const paths = [...wavePaths, ...threadPaths];
  return [...paths.filter(isCulprit), ...paths.filter((path) => !isCulprit(path))];
}

/** @param {Path[]} paths */
function processesOf(paths) {
  return [...new Set(paths.flatMap((path) => [...path.waves.keys()]))];
}

/**
 * The step that PATHS have at DEPTH. It has only the arguments that they all share, and says whose
 * each line is.
 * @param {Path[]} paths
 * @param {number} depth
 * @returns {Step}
 */
function sharedStep(paths, depth) {
  const steps = paths.map((path) => path.steps[depth]);
  const wheres = [...new Set(steps.map((step) => step.where))];
  const lists = steps.map((step) => step.args?.split(", ") ?? []);
  const args = lists[0].filter((argument) => lists.every((list) => list.includes(argument)));
  const shared = { ...steps[0], args: args.join(", ") };
  if (shared.folded) {
    const inner = paths.map((path) => ({ ...path, steps: path.steps[depth].folded ?? [] }));
    return { ...shared, folded: shared.folded.map((_, i) => sharedStep(inner, i)) };
  }
  if (wheres.length === 1) return shared;
  if (wheres.length > 3) return { ...shared, where: `at ${wheres.length} different lines` };
  const owners = wheres.map((where) =>
    nameProcesses(processesOf(paths.filter((_, i) => steps[i].where === where))),
  );
  const differ = new Set(owners).size > 1;
  return {
    ...shared,
    where: wheres.map((w, i) => (differ ? `${w} in ${owners[i]}` : w)).join("; "),
  };
}

/**
 * The source lines in which a path differs from others through the same functions.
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

/** @param {Step} step */
function stepText(step) {
  return [step.name, step.args && `(${step.args})`, step.where].filter(Boolean).join(" ");
}
