// The colours of groups, which the graph, the map and the stacks share.

/** @typedef {(group: number | null) => string} Palette */

const COLOR_COUNT = 10;

/**
 * The colour of each group. Groups that stand for a PE on the map choose first.
 * @param {JobReport} report
 * @returns {Palette}
 */
function paletteOf(report) {
  const telling = new Set(report.processes.map((process) => process.group_id));
  const ids = report.groups.map((group) => group.id);
  const order = [...ids.filter((id) => telling.has(id)), ...ids.filter((id) => !telling.has(id))];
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
