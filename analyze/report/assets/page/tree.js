// Shows the tree of stacks.js, with its search box.

const TREE = { openLimit: 12, forkLimit: 40 };

/**
 * How to draw one result of a search.
 * @typedef {object} TreeStyle
 * @property {Palette} colorOf
 * @property {string[]} terms to highlight
 * @property {(branch: Branch) => boolean} startsOpen
 * @property {boolean} showsAllForks false if only forks that start open are shown unasked
 */

/** @param {Path[]} paths */
function wavesIn(paths) {
  return paths.flatMap((path) => [...path.waves.values()]).reduce((sum, count) => sum + count, 0);
}

/** @param {Path} path */
function describeEnd(path) {
  const { group, threads } = path;
  if (group) {
    const scope = wavesIn([path]) < group.wave_count ? " in the whole job" : "";
    return [describeStates(group) + scope, group.reason];
  }
  return [
    threads?.names,
    threads?.signal && `signal ${threads.signal}`,
    threads?.fault_address && `for the address ${threads.fault_address}`,
    threads?.is_unstoppable && "would not stop",
    threads?.kernel_wait && `asleep in ${threads.kernel_wait}`,
    threads?.python_frames[0]?.has_gil && "holds the GIL",
  ];
}

/**
 * @param {Path} path
 * @param {string} lines
 * @param {Palette} colorOf
 */
function endPanel(path, lines, colorOf) {
  const { group, threads } = path;
  const end = group ?? threads;
  const processes = processesOf([path]);
  const facts = [nameProcesses(processes), ...describeEnd(path), lines].filter(Boolean);
  const panel = make(
    "div",
    isCulprit(path) ? "end culprit" : "end",
    make(
      "header",
      "",
      make("b", "", `${group ? "Group" : "Host group"} ${end?.id}`),
      isCulprit(path) && make("em", "badge shown", "start here"),
      make("span", "note", facts.join(" · ")),
    ),
    ...(group ? waitLines(processes, group.id) : []),
    ...(threads ? threadWaitLines(threads, processes) : []),
    end?.end_reason && make("p", "note", `The stack ends early: ${end.end_reason}`),
    end?.hint && make("p", "", end.hint),
  );
  panel.style.borderLeftColor = colorOf(group?.id ?? null);
  return panel;
}

/**
 * The spaces are text, so that a copied stack can be read.
 * @param {"li" | "code"} tag
 * @param {Step} step
 * @param {string[]} terms
 * @returns {HTMLElement}
 */
function frameLine(tag, step, terms) {
  if (step.folded) {
    const fold = make(
      "details",
      "fold",
      make("summary", "", step.name),
      frameList(step.folded, terms),
    );
    fold.open = stepMatches(step, terms);
    return make(tag, "", fold);
  }
  return make(
    tag,
    stepMatches(step, terms) ? "match" : "",
    make("span", step.isEntry ? "entry" : "", step.name),
    step.args && make("span", "arguments", ` (${step.args})`),
    step.where && make("span", "where", ` ${step.where}`),
    step.side === "python" && make("em", "badge", "Python"),
    step.side === "gpu" && step.isEntry && make("em", "badge", "API entry"),
  );
}

/**
 * @param {Step[]} steps
 * @param {string[]} terms
 */
function frameList(steps, terms) {
  return fill(
    make("ol", "frames"),
    steps.map((step) => frameLine("li", step, terms)),
  );
}

/** @param {Step[]} steps */
function isOneFrame(steps) {
  return steps.length === 1 && !steps[0].folded;
}

/**
 * A branch of several steps is named by its first frame and its API entry, or else its last frame.
 * @param {Step[]} steps
 * @param {string[]} terms
 */
function branchName(steps, terms) {
  if (isOneFrame(steps)) return frameLine("code", steps[0], terms);
  const frames = steps.filter((step) => !step.folded);
  const first = frames.find((step) => step.name === "main") ?? frames[0] ?? steps[0];
  const telling = frames.find((step) => step.isEntry) ?? frames[frames.length - 1] ?? first;
  return make(
    "code",
    "",
    [...new Set([first, telling])].map((step) => step?.name ?? "no frames").join(" … "),
  );
}

/**
 * @param {Branch} branch
 * @param {TreeStyle} style
 */
function branchSummary({ steps, paths, ends }, { colorOf, terms }) {
  const waves = wavesIn(paths);
  const side = paths[0].group && (steps[0]?.side ?? "gpu") === "gpu" ? "GPU" : "host";
  return make(
    "summary",
    "",
    make("em", "badge", side),
    branchName(steps, terms),
    ...ends.slice(0, TREE.openLimit).map(({ group }) => group && swatch(colorOf(group.id))),
    make(
      "span",
      "who",
      ` ${nameProcesses(processesOf(paths))}`,
      waves > 0 && ` · ${counted(waves, waveNoun)}`,
    ),
  );
}

/** The branches that the reader has opened or closed, by their places in the tree. */
function flippedBranches() {
  return new Set(viewValue("flip")?.split("_"));
}

/**
 * @param {Branch} branch
 * @param {string} place such as "0.2", the third fork of the first branch
 * @param {TreeStyle} style
 * @returns {HTMLElement}
 */
function branchItem(branch, place, style) {
  const { steps, ends, children } = branch;
  const details = make(
    "details",
    "branch",
    branchSummary(branch, style),
    frameList(isOneFrame(steps) ? [] : steps, style.terms),
    ...ends.map((path) => endPanel(path, ownLines(path, ends), style.colorOf)),
  );
  const forks = children.length > 0 && branchList(children, `${place}.`, style);
  const startsOpen = style.startsOpen(branch);
  details.open = startsOpen !== flippedBranches().has(place);
  details.addEventListener("toggle", () => {
    const flipped = flippedBranches();
    if (!details.isConnected || "printing" in document.body.dataset) return;
    flipped[details.open === startsOpen ? "delete" : "add"](place);
    changeView({ flip: [...flipped].join("_") }, "none");
  });
  if (style.showsAllForks) return make("li", "", details, forks);
  return make("li", "", fill(details, [forks]));
}

/**
 * @param {Branch[]} branches
 * @param {string} prefix of their places
 * @param {TreeStyle} style
 */
function branchList(branches, prefix, style) {
  return fill(
    make("ul", ""),
    branches.map((branch, i) => branchItem(branch, prefix + i, style)),
  );
}

/**
 * The culprit's branches start open, as do the first groups of waves and what a search matches.
 * @param {Path[]} found
 * @param {string[]} terms
 * @param {Palette} colorOf
 * @returns {TreeStyle}
 */
function treeStyle(found, terms, colorOf) {
  const showsAllForks = found.length <= TREE.forkLimit;
  const groups = found.filter((path) => path.group).slice(0, TREE.openLimit);
  const culprits = found.filter(isCulprit).slice(0, TREE.openLimit);
  const own = found.length === 1 ? found : found.filter((path) => !path.threads?.is_background);
  const hosts = groups.length ? [] : own.slice(0, own.length > TREE.openLimit ? 1 : undefined);
  const opened = new Set([...culprits, ...groups, ...hosts]);
  /** @param {Branch} branch */
  const startsOpen = ({ steps, paths }) => {
    // Host frames that only lead to waves stay closed, unless that would hide the waves.
    const isOnlyHost = showsAllForks && steps[0]?.side !== "gpu";
    return (
      paths.some((path) => opened.has(path) && !(isOnlyHost && path.group)) ||
      steps.some((step) => stepMatches(step, terms))
    );
  };
  return { colorOf, terms, startsOpen, showsAllForks };
}

/**
 * Up and down move between branches; right and left open and close one.
 * @param {HTMLElement} tree
 * @param {KeyboardEvent} event
 */
function moveInTree(tree, event) {
  const summaries = [...tree.querySelectorAll(".branch > summary")].filter(
    (summary) => !summary.parentElement?.parentElement?.closest("details:not([open])"),
  );
  const index = summaries.indexOf(/** @type {HTMLElement} */ (event.target));
  if (index < 0 || !event.key.startsWith("Arrow") || event.altKey) return;
  event.preventDefault();
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    summaries[index].parentElement?.toggleAttribute("open", event.key === "ArrowRight");
  } else {
    const next = summaries[index + (event.key === "ArrowUp" ? -1 : 1)];
    if (next instanceof HTMLElement) next.focus();
  }
}

/**
 * @param {JobReport} report
 * @param {Palette} colorOf
 */
function treeCard(report, colorOf) {
  const paths = pathsOf(report);
  const tree = make("div", "tree");
  const status = withAttributes(make("span", "note"), { role: "status" });
  const input = withAttributes(make("input", ""), {
    type: "search",
    id: "search",
    placeholder: "Function, file, PE 2 or Group 1   ( / )",
    "aria-label": "Search the stacks",
    spellcheck: "false",
  });

  function update() {
    const query = input.value.trim();
    const { found, terms } = filterPaths(paths, query);
    const all = counted(paths.length, "stack");
    status.textContent = query ? `${found.length} of ${all} match “${query}”` : all;
    tree.replaceChildren(
      found.length
        ? branchList(branchesOf(found, 0), "", treeStyle(found, terms, colorOf))
        : make("p", "note", "No stack on this page matches."),
    );
  }

  input.addEventListener("input", () => {
    changeView({ q: input.value, flip: "" }, "search");
    update();
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    tree.querySelector("summary")?.focus();
  });
  tree.addEventListener("keydown", (event) => moveInTree(tree, event));
  input.value = viewValue("q") ?? "";
  update();

  const [kept, all] = [report.thread_groups.length, report.totals.thread_groups];
  const element = card(
    report.wave_count ? `Stacks, from host to ${waveNoun}` : "Stacks",
    make("div", "search", status, input),
    kept < all &&
      make("p", "note", `${kept} of the ${counted(all, "host stack")}. The next table counts all.`),
    tree,
  );
  return {
    element,
    /** @param {string} query */
    search(query) {
      input.value = query;
      changeView({ q: query, flip: "" });
      update();
      input.focus({ preventScroll: true });
      element.scrollIntoView({ block: "start" });
    },
  };
}
