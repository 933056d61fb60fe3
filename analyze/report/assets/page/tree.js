// Shows the tree of stacks.js, and searches it.

const TREE = { openLimit: 12, neighbourReach: 4 };

/** @param {Path[]} paths */
function wavesIn(paths) {
  return paths.flatMap((path) => [...path.waves.values()]).reduce((sum, count) => sum + count, 0);
}

/** @param {Wait} wait */
function waitLine(wait) {
  const cells = [];
  for (let distance = -TREE.neighbourReach; distance <= TREE.neighbourReach; distance++) {
    const neighbour = wait.neighbours.find((candidate) => candidate.distance === distance);
    cells.push(
      distance
        ? make("span", "", neighbour?.value ?? "?")
        : make("b", "", wait.value, wait.word_count > 1 && " …"),
    );
  }
  const condition = [wait.is_lock && "lock", wait.name ?? wait.address, wait.op, wait.awaited];
  const strip = make("span", "words", ...cells);
  strip.title = `The word and its neighbours in ${wait.first_process}`;
  return make(
    "div",
    "wait",
    make("code", "", condition.filter(Boolean).join(" ")),
    make(
      "span",
      "",
      wait.word_count > 1 && `and ${wait.word_count - 1} more like it, `,
      `holds ${wait.value} in ${wait.who}`,
      wait.is_satisfied && ", which already ends the wait",
    ),
    wait.neighbours.length > 0 && strip,
  );
}

/**
 * @param {Path} path
 * @param {string} lines
 * @param {Palette} colorOf
 */
function endPanel(path, lines, colorOf) {
  const { group, threads, waves } = path;
  const who = nameProcesses([...waves.keys()]);
  const early = (group ?? threads)?.end_reason;
  const hint = (group ?? threads)?.hint;
  const title = group
    ? `Group ${group.id}`
    : `Host thread${threads?.thread_count === 1 ? "" : "s"}`;
  const facts = group
    ? [
        `${describeStates(group)}${wavesIn([path]) < group.wave_count ? " in the whole job" : ""}`,
        group.reason,
      ]
    : [threads?.names, threads?.signal && `signal ${threads.signal}`];
  const panel = make(
    "div",
    "end",
    make(
      "header",
      "",
      make("b", "", title),
      group?.spread && make("em", "badge", group.spread),
      make("span", "note", [who, ...facts, lines && `at ${lines}`].filter(Boolean).join(" · ")),
    ),
    ...(group?.waits.map(waitLine) ?? []),
    group?.waits[0]?.is_sample && make("p", "note", "The waits table has every word."),
    early && make("p", "note", `The stack ends early: ${early}`),
    hint && make("p", "", hint),
  );
  panel.style.borderLeftColor = colorOf(group?.id ?? null);
  return panel;
}

/**
 * @param {Step} step
 * @param {string[]} words
 */
function matches(step, words) {
  return words.some((word) => stepText(step).toLowerCase().includes(word));
}

/**
 * @param {"li" | "code"} tag
 * @param {Step} step
 * @param {string[]} words
 */
function frameLine(tag, step, words) {
  return make(
    tag,
    matches(step, words) ? "match" : "",
    make("span", step.isEntry ? "entry" : "", step.name),
    step.args && make("span", "arguments", ` (${step.args})`),
    make("span", "where", step.where),
    step.side === "python" && make("em", "badge", "Python"),
    step.side === "gpu" && step.isEntry && make("em", "badge", "API entry"),
  );
}

/**
 * Several steps are named by the first and the most telling.
 * @param {Step[]} steps
 * @param {string[]} words
 */
function branchName(steps, words) {
  if (steps.length === 1) return frameLine("code", steps[0], words);
  const first = steps.find((step) => step.name === "main") ?? steps[0];
  const telling = steps.find((step) => step.isEntry) ?? steps[steps.length - 1];
  return make(
    "code",
    "",
    [...new Set([first, telling])].map((step) => step?.name ?? "no frames").join(" … "),
  );
}

/**
 * @param {Branch} branch
 * @param {Palette} colorOf
 * @param {string[]} words
 */
function branchSummary({ steps, paths, ends }, colorOf, words) {
  const processes = new Set(paths.flatMap((path) => [...path.waves.keys()]));
  const waves = wavesIn(paths);
  return make(
    "summary",
    "",
    make("em", "badge", paths[0].group && (steps[0]?.side ?? "gpu") === "gpu" ? "GPU" : "host"),
    branchName(steps, words),
    ...ends.slice(0, TREE.openLimit).map(({ group }) => group && swatch(colorOf(group.id))),
    make("span", "who", nameProcesses([...processes]), waves > 0 && ` · ${counted(waves, "wave")}`),
  );
}

/**
 * A branch's frames are built when it is first opened.
 * @param {Branch[]} branches
 * @param {Palette} colorOf
 * @param {string[]} words
 * @param {(branch: Branch) => boolean} startsOpen
 * @returns {HTMLElement}
 */
function branchList(branches, colorOf, words, startsOpen) {
  const items = branches.map((branch) => {
    const details = make("details", "", branchSummary(branch, colorOf, words));
    const build = () => {
      if (!details.open || details.children.length > 1) return;
      const steps = branch.steps.length > 1 ? branch.steps : [];
      details.append(
        fill(
          make("ol", "frames"),
          steps.map((step) => frameLine("li", step, words)),
        ),
      );
      fill(
        details,
        branch.ends.map((path) => endPanel(path, ownLines(path, branch.ends), colorOf)),
      );
    };
    details.addEventListener("toggle", build);
    details.open = startsOpen(branch);
    build();
    const hasChildren = branch.children.length > 0;
    return make(
      "li",
      "",
      details,
      hasChildren && branchList(branch.children, colorOf, words, startsOpen),
    );
  });
  return fill(make("ul", ""), items);
}

/**
 * Up and down move between branches; right and left open and close one.
 * @param {HTMLElement} tree
 * @param {KeyboardEvent} event
 */
function moveInTree(tree, event) {
  const summaries = [...tree.querySelectorAll("summary")];
  const index = summaries.indexOf(/** @type {HTMLElement} */ (event.target));
  if (index < 0 || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    summaries[index].parentElement?.toggleAttribute("open", event.key === "ArrowRight");
  } else {
    summaries[index + (event.key === "ArrowUp" ? -1 : 1)]?.focus();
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
    placeholder: "Function, file, pe:2 or group:1   ( / )",
    "aria-label": "Search the stacks",
    spellcheck: "false",
  });

  function update() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = filterPaths(paths, words);
    const opened = new Set(found.filter((path) => path.group).slice(0, TREE.openLimit));
    /** @param {Branch} branch */
    const startsOpen = ({ steps, paths: through }) =>
      steps[0]?.side === "gpu"
        ? through.some((path) => opened.has(path))
        : (found.length <= TREE.openLimit && !opened.size) ||
          steps.some((step) => matches(step, words));
    status.textContent = `${words.length ? `${found.length} of ` : ""}${counted(paths.length, "stack")}`;
    tree.replaceChildren(
      found.length
        ? branchList(branchesOf(found, 0), colorOf, words, startsOpen)
        : make("p", "note", "No stack matches."),
    );
  }

  input.addEventListener("input", update);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    tree.querySelector("summary")?.focus();
  });
  tree.addEventListener("keydown", (event) => moveInTree(tree, event));
  update();

  const element = card("Stacks, from host to wave", make("div", "search", status, input), tree);
  return {
    element,
    /** @param {string} query */
    search(query) {
      input.value = query;
      update();
      input.focus({ preventScroll: true });
      element.scrollIntoView({ block: "start" });
    },
  };
}
