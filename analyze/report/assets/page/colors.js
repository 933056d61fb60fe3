// The colours of groups, which the graph, the map and the stacks share.

/** @typedef {(group: number | null) => string} Palette */

const COLOR_COUNT = 10;

/**
 * What decides the colour of a process: its most telling group or, without waves, minus its class.
 * @param {Process} process
 */
function tileKey(process) {
  return process.group_id ?? -(process.node_id ?? 0);
}

/**
 * The colour of each group and `tileKey`. Those on the map choose first.
 * @param {JobReport} report
 * @returns {Palette}
 */
function paletteOf(report) {
  const telling = new Set(report.processes.map(tileKey));
  const ids = report.groups.map((group) => group.id);
  const order = [
    ...ids.filter((id) => telling.has(id)),
    ...(ids.length ? [] : telling),
    ...ids.filter((id) => !telling.has(id)),
  ];
  const colors = new Map(order.map((id, index) => [id, `var(--group-${index % COLOR_COUNT})`]));
  return (group) => colors.get(group ?? NaN) ?? "var(--no-group)";
}

/**
 * @param {[number | null, number][]} mix groups and their weights
 * @param {Palette} colorOf
 */
function stripes(mix, colorOf) {
  const total = mix.reduce((sum, [, waves]) => sum + waves, 0);
  let done = 0;
  const stops = mix.map(([group, waves]) => {
    done += waves;
    return `${colorOf(group)} 0 ${(100 * done) / total}%`;
  });
  return `linear-gradient(${stops.join(",")})`;
}
