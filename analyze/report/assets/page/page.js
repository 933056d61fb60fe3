// Puts the page together: the verdict, the graph, the map, the stacks and the tables.

/** @type {Record<string, string | undefined>} */
const OUTCOMES = {
  shown: "Shown by the dumps",
  suspected: "Suspected",
  "cannot tell": "Cannot tell",
  none: "No hang shown",
};

/** @type {Record<string, string | undefined>} */
const NO_COUNTERS = {
  present: "all are zero",
  "no profile": "built without PROFILE",
  "no debug info": "built without debug info",
  "no library": "no rocSHMEM library was found",
};

const ROW_LIMIT = 1000;
const FINDING_LIMIT = 100;

/**
 * @param {JobReport} report
 * @param {ReportDocument} whole
 */
function verdictCard(report, whole) {
  const { verdict } = report;
  const outcome = verdict.outcome.replace(" ", "-");
  const gaps = [
    report.missing_pes && `No dump of ${report.missing_pes}.`,
    report.repeated_pes && `Several processes claim to be ${report.repeated_pes}.`,
    whole.failed_inputs.length > 0 &&
      `${counted(whole.failed_inputs.length, "input")} could not be loaded.`,
    report.problems.length > 0 &&
      `The dumps have ${counted(report.problems.length, "problem")}, listed below.`,
    ...whole.notes.map((note) => note.message),
  ].filter(Boolean);
  const signature = withAttributes(make("code", "", verdict.signature), {
    title: verdict.signed ?? "",
  });
  return make(
    "section",
    `card verdict ${outcome}`,
    make(
      "header",
      "",
      make("em", `badge ${outcome}`, OUTCOMES[verdict.outcome] ?? verdict.outcome),
      verdict.signature && make("span", "aside", "signature ", signature),
    ),
    make("h1", "", verdict.summary),
    make("p", "detail", verdict.detail),
    ...[...report.groups, ...report.thread_groups].map((group) => sourceExcerpt(group.source)),
    verdict.advice && make("p", "", make("b", "", "Next: "), verdict.advice),
    gaps.length > 0 && make("p", "gaps", gaps.join(" ")),
  );
}

/**
 * @param {JobReport} report
 * @param {string} certainty
 */
function findingsCard(report, certainty) {
  const findings = report.findings.filter(
    (finding) => !finding.is_verdict && finding.certainty === certainty,
  );
  const items = findings
    .slice(0, FINDING_LIMIT)
    .map(({ message, evidence, advice }) =>
      make("li", "", make("b", "", message), make("p", "", evidence), make("p", "note", advice)),
    );
  const aside = findings.length > items.length && `the first ${items.length} of ${findings.length}`;
  return (
    items.length > 0 &&
    card(`Also ${certainty}`, aside, make("ul", `findings ${certainty}`, ...items))
  );
}

/**
 * Columns are named by their fields, and one that is empty in every row is left out.
 * @param {TableRow[]} rows
 * @param {string} fields
 */
function table(rows, fields) {
  const shown = rows.slice(0, ROW_LIMIT);
  const columns = fields
    .split(" ")
    .filter((name) => shown.some((row) => (row[name] ?? null) !== null));
  /** @param {TableRow[string] | undefined} value */
  const cell = (value) =>
    make("td", "", value === true ? "yes" : value === false ? "no" : String(value ?? ""));
  const titles = columns.map((name) => name.replace(/^(is|has)_/, "").replace(/_/g, " "));
  const element = make(
    "table",
    "",
    columns.length > 1 && make("tr", "", ...titles.map((title) => make("th", "", title))),
    ...shown.map((row) => make("tr", "", ...columns.map((name) => cell(row[name])))),
  );
  return withAttributes(make("div", "table", element), { tabindex: 0 });
}

/**
 * @param {string} title
 * @param {TableRow[]} rows
 * @param {string} fields
 */
function tableCard(title, rows, fields) {
  const shown = Math.min(rows.length, ROW_LIMIT);
  const total = Number(rows[0]?.total ?? rows.length);
  const aside = total > shown && `the first ${shown} of ${total}`;
  return rows.length > 0 && card(title, aside, table(rows, fields));
}

/**
 * A line for each thing that moved, and one for all that did not in the same processes.
 * @param {TableRow[]} movements
 */
function movementsCard(movements) {
  const still = movements.filter((row) => !row.has_moved);
  const lines = [
    ...movements
      .filter((row) => row.has_moved)
      .map(({ who, subject, example }) => [`Moved in ${who}: ${subject}`, example && `(${example})`]),
    ...[...new Set(still.map((row) => row.who))].map((who) => [
      `Unchanged in ${who}:`,
      still.flatMap((row) => (row.who === who ? row.subject : [])).join(", "),
    ]),
  ];
  const interval = movements[0]?.interval_ms;
  return (
    lines.length > 0 &&
    card(
      "Since the earlier sample",
      typeof interval === "number" && `${interval} ms before`,
      ...lines.map((parts) => make("div", "", parts.filter(Boolean).join(" "))),
    )
  );
}

/**
 * @param {JobReport} report
 * @param {ReportDocument} whole
 */
function tableCards(report, whole) {
  const counters = report.stats.flatMap(({ who, status, counters: rows }) =>
    rows.length
      ? rows.map((row) => ({ who, ...row }))
      : [{ who, note: NO_COUNTERS[status] ?? status }],
  );
  return [
    tableCard(
      "Unfinished queue pairs, by peer",
      report.stalled_links,
      "who peers count nic operation is_locked error",
    ),
    tableCard(
      "Unfinished queue pairs",
      report.queue_pairs,
      "process pair_id nic peer posted doorbell completed is_locked operation target error",
    ),
    tableCard(
      "Pending host commands",
      report.commands,
      "process ring_id position command target_pe size stage",
    ),
    tableCard("MPI message queues", report.messages, "who count direction peer tag communicator"),
    tableCard(
      "Running and queued dispatches",
      report.dispatches,
      "who queues count type kernel grid workgroup grid_workgroups resident_workgroups signals",
    ),
    tableCard(
      "rocSHMEM's counters",
      counters,
      "who side name value default_value is_complete note",
    ),
    tableCard("Checks not made", report.unmade_checks, "message"),
    tableCard("Problems", report.problems, "who part message is_earlier"),
    tableCard("Failed inputs", whole.failed_inputs, "message"),
  ];
}

/** @param {JobReport} report */
function describeJob(report) {
  const facts = [
    report.job && `job ${report.job}`,
    counted(report.process_count, "process"),
    report.host_count > 1 && counted(report.host_count, "host"),
    report.has_gpu && counted(report.wave_count, nounOf(report)),
    report.time?.replace("T", " ").replace("Z", " UTC"),
  ];
  return facts.filter(Boolean).join(" · ");
}

/**
 * @param {HTMLElement} main
 * @param {JobReport} report
 * @param {ReportDocument} whole
 */
function showReport(main, report, whole) {
  waveNoun = nounOf(report);
  const colorOf = paletteOf(report);
  const tree = treeCard(report, colorOf);
  const map = mapCard(report, colorOf, tree.search);
  document.title = report.verdict.summary;
  main.replaceChildren();
  fill(main, [
    verdictCard(report, whole),
    make("div", "pair", graphCard(report, colorOf, map.show), map.element),
    tableCard(
      "Operations by communicator",
      report.operations.map((row) => ({
        ...row,
        operation: row.operation ?? (row.has_dump ? "no kernel is running" : "no dump"),
      })),
      "communicator size ranks who operation",
    ),
    tree.element,
    report.totals.thread_groups > report.thread_groups.length &&
      tableCard("Where the host threads are", report.thread_places, "place thread_count who"),
    findingsCard(report, "shown"),
    findingsCard(report, "suspected"),
    movementsCard(report.movements),
    ...tableCards(report, whole),
  ]);
}

function themeButton() {
  const root = document.documentElement;
  const flip = () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark");
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => (root.dataset.theme = preference.matches ? "dark" : "light");
  preference.addEventListener("change", follow);
  follow();
  return button("link", flip, "Light or dark");
}

/** Opens every closed branch while the page prints. */
function unfoldForPrinting() {
  /** @type {Element[]} */
  let closed = [];
  addEventListener("beforeprint", () => {
    document.body.dataset.printing = "";
    closed = [...document.querySelectorAll("details.branch:not([open])")];
    for (const details of closed) details.toggleAttribute("open", true);
  });
  addEventListener("afterprint", () => {
    for (const details of closed) details.toggleAttribute("open", false);
    delete document.body.dataset.printing;
  });
}

function showPage() {
  /** @type {ReportDocument} */
  const whole = JSON.parse(document.getElementById("document")?.textContent ?? "");
  const { reports } = whole;
  const main = make("main", "");
  const options = reports.map((report, i) =>
    make("option", "", `${i + 1} of ${reports.length}: ${describeJob(report)}`),
  );
  const chooser = withAttributes(make("select", "", ...options), { "aria-label": "Report" });
  const show = () => {
    const index = Number(viewValue("report")) - 1;
    chooser.selectedIndex = reports[index] ? index : 0;
    showReport(main, reports[chooser.selectedIndex], whole);
  };
  chooser.addEventListener("change", () => {
    changeView({ report: chooser.selectedIndex + 1, pe: "", q: "", flip: "" });
    show();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  });

  const job = reports.length > 1 ? chooser : make("span", "note", describeJob(reports[0]));
  document.body.append(
    make("header", "top", make("b", "", "shmemanalyze"), job, themeButton()),
    main,
    make("footer", "note", whole.generator),
  );
  followView(show);
  unfoldForPrinting();
  if (viewValue("q")) document.getElementById("search")?.scrollIntoView({ block: "center" });
}
