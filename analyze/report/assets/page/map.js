// A tile for each PE, and a cell for each workgroup of the chosen one, coloured by group.

const MAP = { numberedLimit: 128, denseLimit: 1024, legendLimit: 12, dispatchLimit: 16 };

/**
 * One tab stop, within which the arrow keys choose a cell.
 * @param {string} classes
 * @param {string} label
 * @param {HTMLElement[]} cells
 * @param {(index: number, cause: string) => void} chosen CAUSE is "pointer", "keys" or "page"
 */
function cellGrid(classes, label, cells, chosen) {
  const element = withAttributes(make("div", `cells ${classes}`), {
    role: "listbox",
    "aria-label": label,
  });
  let current = 0;

  /**
   * @param {number} index
   * @param {string} cause
   */
  function choose(index, cause) {
    withAttributes(cells[current], { tabindex: -1, "aria-selected": "false" });
    current = Math.max(0, Math.min(cells.length - 1, index));
    withAttributes(cells[current], { tabindex: 0, "aria-selected": "true" });
    chosen(current, cause);
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    const columns = getComputedStyle(element).gridTemplateColumns.split(" ").length;
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: current >= columns ? -columns : 0,
      ArrowDown: columns,
      Home: -cells.length,
      End: cells.length,
    };
    const step = steps[event.key];
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    choose(current + step, "keys");
    cells[current].focus();
  }

  for (const cell of cells) element.append(withAttributes(cell, { role: "option", tabindex: -1 }));
  cells[0]?.setAttribute("tabindex", "0");
  element.addEventListener("keydown", move);
  element.addEventListener("focusin", (event) => {
    const index = cells.indexOf(/** @type {HTMLElement} */ (event.target));
    if (index >= 0 && cells[index].getAttribute("aria-selected") !== "true")
      choose(index, "pointer");
  });
  return { element, choose };
}

/**
 * @param {Workgroups} workgroups
 * @param {number | undefined} position
 */
function nameWorkgroup({ width, height }, position) {
  if (position === undefined || !width || !height)
    return "A workgroup with no recorded coordinates";
  const line = Math.floor(position / width);
  return `Workgroup (${position % width},${line % height},${Math.floor(line / height)})`;
}

/**
 * @param {Workgroups[]} sets those of one dispatch
 * @param {Palette} colorOf
 */
function dispatchMap(sets, colorOf) {
  const entries = sets.flatMap((set) => {
    const mix = parseMix(set);
    const color = stripes(mix, colorOf);
    const waves = mix
      .map(([group, count]) => `${counted(count, waveNoun)} in group ${group}`)
      .join(", ");
    const positions = parseRanges(set.positions);
    return Array.from({ length: Math.min(set.count, RANGE_LIMIT) }, (_, i) => ({
      position: positions[i] ?? Number.MAX_SAFE_INTEGER,
      text: `${nameWorkgroup(set, positions[i])}: ${waves}`,
      color,
    }));
  });
  entries.sort((a, b) => a.position - b.position);
  const cells = entries.map(({ text, color }) => {
    const cell = withAttributes(make("i", ""), { title: text });
    cell.style.background = color;
    return cell;
  });
  const summary = `${counted(entries.length, "workgroup")} of ${sets[0].kernel ?? "an unknown kernel"}`;
  const readout = make("p", "note", summary);
  const size = entries.length > 512 ? "dense" : entries.length <= 40 ? "few" : "";
  const grid = cellGrid(`workgroups ${size}`, summary, cells, (index) => {
    readout.textContent = entries[index].text;
  });
  return make("div", "", grid.element, readout);
}

/**
 * @param {Process} process
 * @param {Palette} colorOf
 * @param {(query: string) => void} search
 */
function processPanel(process, colorOf, search) {
  const dispatches = [...new Set(process.workgroups.map((set) => set.dispatch_id))];
  const helps = process.helped_pe !== null && `, a helper of PE ${process.helped_pe}`;
  const facts = [process.pid !== null && `pid ${process.pid}`, process.host]
    .filter(Boolean)
    .join(" on ");
  const query = process.pe === null ? `pid ${process.pid}` : `PE ${process.pe}`;
  return [
    make(
      "header",
      "",
      make("h3", "", process.label, helps),
      make("span", "note", facts),
      button("link", () => search(query), "Show its stacks"),
    ),
    make("p", "", `It ${process.description}`),
    ...waitLines([process], null),
    ...dispatches.slice(0, MAP.dispatchLimit).map((id) =>
      dispatchMap(
        process.workgroups.filter((set) => set.dispatch_id === id),
        colorOf,
      ),
    ),
    dispatches.length > MAP.dispatchLimit &&
      make("p", "note", counted(dispatches.length - MAP.dispatchLimit, "more kernel")),
  ];
}

/**
 * The processes in the order of the map, with the number of each PE that has no dump in its place.
 * @param {JobReport} report
 * @returns {(Process | number)[]}
 */
function mapSlots(report) {
  const present = new Set(report.processes.map((process) => process.pe));
  const pes = parseRanges(
    report.missing_pes && report.pe_count ? `0-${report.pe_count - 1}` : null,
  );
  /** @param {Process | number} slot */
  const rank = (slot) => (typeof slot === "number" ? slot : (slot.pe ?? Number.MAX_SAFE_INTEGER));
  return [...report.processes, ...pes.filter((pe) => !present.has(pe))].sort(
    (a, b) => rank(a) - rank(b),
  );
}

/** @param {Process | number} slot */
function describeSlot(slot) {
  return typeof slot === "number" ? `PE ${slot} has no dump.` : `${slot.label} ${slot.description}`;
}

/**
 * How the URL names it.
 * @param {Process | number} slot
 */
function slotName(slot) {
  return String(typeof slot === "number" ? slot : (slot.pe ?? `process-${slot.id}`));
}

/** @param {WaveGroup} group */
function onlyWord({ waits, waiting, wave_count }) {
  const isOnly = waits.length === 1 && waits[0].word_count === 1 && !waits[0].is_sample;
  return isOnly && waiting === wave_count && waits[0].name && ` for ${waits[0].name}`;
}

/**
 * @param {JobReport} report
 * @param {Palette} colorOf
 * @param {(query: string) => void} search
 */
function legend(report, colorOf, search) {
  const entries = report.groups
    .slice(0, MAP.legendLimit)
    .map((group) =>
      button(
        "",
        () => search(`Group ${group.id}`),
        swatch(colorOf(group.id)),
        make("b", "", String(group.id)),
        make("span", "", group.place),
        make("small", "", describeStates(group), onlyWord(group)),
      ),
    );
  const { culled_groups: culled } = report.totals;
  const rest = report.groups.length - entries.length;
  return make(
    "div",
    "legend",
    ...entries,
    entries.length > 0 &&
      report.processes.some((process) => process.group_id === null) &&
      make("div", "", swatch(colorOf(null)), make("span", "", "no waves in the dump")),
    rest > 0 && make("p", "note", `${counted(rest, "other group")}, in the stacks below`),
    culled > 0 && make("p", "note", `${counted(culled, "culled group")}, in grey`),
  );
}

/**
 * Without waves, tiles are coloured by their class in the graph.
 * @param {JobReport} report
 * @param {Palette} colorOf
 */
function hostLegend(report, colorOf) {
  const classes = report.nodes.filter((node) => node.kind === "pes");
  const entries = classes
    .slice(0, classes.length > 1 ? MAP.legendLimit : 0)
    .map(({ id, place, label }) =>
      make(
        "div",
        "",
        swatch(colorOf(-id)),
        make("span", "", place),
        make("small", "", ...breakAtCommas(label)),
      ),
    );
  return make("div", "legend", ...entries);
}

/**
 * @param {JobReport} report
 * @param {Palette} colorOf
 * @param {(query: string) => void} search
 */
function mapCard(report, colorOf, search) {
  const slots = mapSlots(report);
  const isNumbered = slots.length <= MAP.numberedLimit;
  /** @param {Process | number} slot */
  const isRoot = (slot) => typeof slot !== "number" && slot.is_blamed;
  const tiles = slots.map((slot) => {
    const isMissing = typeof slot === "number";
    const number = String(
      isMissing ? slot : (slot.pe ?? (slot.helped_pe === null ? "·" : `+${slot.helped_pe}`)),
    );
    const tile = make(
      "i",
      isMissing ? "missing" : isRoot(slot) ? "root" : "",
      isNumbered && number,
    );
    if (!isMissing) tile.style.backgroundColor = colorOf(tileKey(slot));
    return withAttributes(tile, { title: describeSlot(slot), "aria-label": describeSlot(slot) });
  });

  const panel = make("div", "process");
  const size = isNumbered ? "" : slots.length <= MAP.denseLimit ? "dense" : "dense tiny";
  const grid = cellGrid(`tiles ${size}`, "PEs", tiles, (index, cause) => {
    const slot = slots[index];
    panel.replaceChildren();
    if (typeof slot === "number") panel.append(make("p", "", describeSlot(slot)));
    else fill(panel, processPanel(slot, colorOf, search));
    if (cause !== "page") changeView({ pe: slotName(slot) }, cause === "keys" ? "map" : "");
  });
  const start = [...report.groups, ...report.thread_groups].find((group) => group.is_culprit);
  const candidates = [
    slots.findIndex((slot) => slotName(slot) === viewValue("pe")),
    slots.findIndex((slot) => typeof slot !== "number" && slot.label === start?.first_process),
    slots.findIndex((slot) => typeof slot !== "number"),
  ];
  grid.choose(candidates.find((index) => index >= 0) ?? 0, "page");

  return {
    element: card(
      report.wave_count ? "PEs and workgroups" : "Processes",
      make("span", "on-screen", "arrow keys move"),
      grid.element,
      panel,
      report.wave_count ? legend(report, colorOf, search) : hostLegend(report, colorOf),
    ),
    /** @param {Process} process */
    show: (process) => tiles[slots.indexOf(process)]?.focus(),
  };
}
