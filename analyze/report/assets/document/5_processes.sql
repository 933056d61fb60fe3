-- Counters, trouble with the inputs, and each process by itself.

-- Processes whose counters are all equal share an item.
-- @list reports.stats if _wants_stats
SELECT process_list(a.snapshot_id, a.pe, a.label) AS who, min(a.snapshot_id) AS _first,
  coalesce(r.counters, 'no library') AS status
FROM activities a LEFT JOIN runtimes r USING (snapshot_id) WHERE a.round_id = :_round
GROUP BY r.counters, (
  SELECT group_concat(printf('%s %d %d %Q %d', side, position, value, default_value, complete))
  FROM counters c WHERE c.snapshot_id = a.snapshot_id)
ORDER BY _first;

-- @list reports.stats.counters
SELECT side, name, value, default_value, complete AS is_complete FROM counters WHERE snapshot_id = :_first
ORDER BY side, position;

-- One that the later look has too is listed once.
-- @list reports.problems if _has_problems
SELECT process_list(m.snapshot_id, m.pe, m.label) AS who,
  p.part, p.message, m.round_id <> :_round AS is_earlier, min(p.snapshot_id) AS _first
FROM problems p CROSS JOIN round_members m USING (snapshot_id) CROSS JOIN rounds r USING (round_id)
WHERE m.round_id = :_round OR NOT r.is_latest AND r.job IS (SELECT job FROM rounds WHERE round_id = :_round)
  AND p.snapshot_id || p.message NOT IN (
    SELECT earlier_id || message FROM problems CROSS JOIN round_members USING (snapshot_id) WHERE earlier_id)
GROUP BY 4, p.part, p.message
ORDER BY 4, row_number() OVER (PARTITION BY min(p.snapshot_id) ORDER BY p.part, p.message), _first;

-- @list reports.processes if _wants_processes
SELECT a.snapshot_id AS id, a.label, a.pe, CASE WHEN r.is_helper THEN r.pe END AS helped_pe, s.pid, s.host, m.node_id, a.state, a.group_id, s.wave_count,
  a.snapshot_id IN report_blamed AS is_blamed,
  a.snapshot_id IN (SELECT snapshot_id FROM report_culprits) AS is_culprit,
  a.description, s.wave_count > 0 AND :_wants_workgroups AS _has_workgroups
FROM activities a CROSS JOIN report_ranks r USING (snapshot_id) CROSS JOIN snapshots s USING (snapshot_id)
LEFT JOIN graph_members m USING (snapshot_id)
WHERE a.round_id = :_round ORDER BY a.pe IS NULL, r.pe, a.snapshot_id;

-- The first runs of words that each group of the process polls. `neighbours` is such as `-1:0 1:7`.
-- @list reports.processes.waits if _has_workgroups
SELECT x.group_id, w.name, hex64(r.address) AS address, r.word_count, w.holds AS value, w.condition,
  r.is_impossible, r.is_lock, x.state = 'running' AS is_satisfied,
  x.total > :_word_limit OR EXISTS (
    SELECT 1 FROM wave_classes k WHERE k.snapshot_id = :id AND k.group_id = x.group_id
    LIMIT 1 OFFSET 2 * :_word_limit) AS is_sample,
  (SELECT group_concat(distance || ':'
     || CASE WHEN w.holds GLOB '0x*' THEN hex64(n.value) ELSE word_text(n.value, r.is_signed) END, ' ')
   FROM neighbours n WHERE n.wait_set_id = r.wait_set_id AND n.run = r.run) AS neighbours
FROM (
  SELECT *, row_number() OVER (PARTITION BY group_id ORDER BY class_id, run) AS position,
    count(*) OVER (PARTITION BY group_id) AS total
  FROM (
    SELECT c.group_id, c.state, min(c.class_id) AS class_id, r.wait_set_id, r.run
    FROM snapshot_groups sg CROSS JOIN wave_classes c ON c.class_id IN (
      SELECT class_id FROM wave_classes k WHERE k.snapshot_id = :id AND k.group_id = sg.group_id
      ORDER BY class_id LIMIT 2 * :_word_limit)
    CROSS JOIN wait_runs r ON r.wait_set_id = c.wait_set_id AND r.run <= :_word_limit
    WHERE sg.snapshot_id = :id GROUP BY c.group_id, c.state, r.address, r.in_lds, r.word_count, r.op, r.awaited,
      r.field_awaited)) x
CROSS JOIN wait_runs r USING (wait_set_id, run)
CROSS JOIN wait_words w ON w.wait_set_id = r.wait_set_id AND w.run = r.run AND w.address = r.address
WHERE x.position <= :_word_limit GROUP BY x.group_id, x.position
ORDER BY x.group_id <> :group_id, x.group_id, x.position;

-- Workgroups whose waves are in the same groups share an item. `positions` count along x, y, z.
-- @list reports.processes.workgroups if _has_workgroups
SELECT h.dispatch_id, x.kernel,
  CASE h.group_count
    WHEN 1 THEN (
      SELECT c.group_id || ':' || h.wave_count
      FROM shape_members m CROSS JOIN wave_classes c USING (class_id) WHERE m.shape_id = h.shape_id LIMIT 1)
    ELSE (
      SELECT group_concat(c.group_id || ':' || m.wave_count, ' ')
      FROM shape_members m CROSS JOIN wave_classes c USING (class_id) WHERE m.shape_id = h.shape_id)
  END AS mix,
  sum(h.workgroup_count) AS count, x.width, x.height, group_concat(x.positions) AS positions
FROM (
  SELECT shape_id, kernel, width, height, ranges(wg_x + width * (wg_y + height * wg_z)) AS positions FROM (
    SELECT w.*, d.kernel, (d.grid_x + d.workgroup_x - 1) / d.workgroup_x AS width,
      (d.grid_y + d.workgroup_y - 1) / d.workgroup_y AS height
    FROM process_workgroups w LEFT JOIN dispatches d ON d.dispatch_id = w.dispatch_id
    WHERE w.process = :id)
  GROUP BY shape_id) x
CROSS JOIN shapes h USING (shape_id)
GROUP BY h.dispatch_id, mix;

-- @list failed_inputs
SELECT source, message FROM failed_inputs ORDER BY source, message;
