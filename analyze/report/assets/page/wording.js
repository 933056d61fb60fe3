// Phrases that several cards use.

/** What the GPUs of the report on show call a wave. */
let waveNoun = "wave";

/** @param {JobReport} report */
function nounOf(report) {
  return report.wave_name === "warp" ? "warp" : "wave";
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
  return `${count.toLocaleString("en")} ${noun}${ending}`;
}

/**
 * Such as "PEs 0-1,3".
 * @param {Process[]} processes
 */
function nameProcesses(processes) {
  if (processes.length === 1) return processes[0].label;
  const pes = processes.flatMap((process) => process.pe ?? []).sort((a, b) => a - b);
  const others = processes.length - pes.length;
  if (!pes.length) return counted(others, "process");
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
  const cut = spans.length > shown.length ? `,… (${pes.length} in all)` : "";
  const rest = others ? ` and ${counted(others, "other process")}` : "";
  return `PE${pes.length > 1 ? "s" : ""} ${shown.join(",")}${cut}${rest}`;
}

/** @param {WaveGroup} group */
function describeStates(group) {
  /** @type {[number, string][]} */
  const states = [
    [group.stopped, "stopped"],
    [group.waiting, "waiting"],
    [group.barrier, "at a barrier"],
    [group.running, "running"],
    [group.unknown, "unknown"],
  ];
  const present = states.filter(([count]) => count);
  return present.map(([count, state]) => `${count.toLocaleString("en")} ${state}`).join(", ");
}
